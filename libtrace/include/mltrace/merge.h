/* Many ranks or hosts on one clock. See mltrace-merge(1). */
#ifndef MLTRACE_MERGE_H
#define MLTRACE_MERGE_H

#include <mltrace/handle.h>

#ifdef __cplusplus
extern "C" {
#endif

struct mltrace_merge_options {
	size_t size;
	const char *path;   /* NULL or "-": standard output. Its suffix may ask for compression. */
	const char *offset; /* corrections to the clocks of ranks: "1=-250us,2=3ms"; may be NULL */
	bool no_lanes;      /* leave slices that partly overlap on one track */
};

/* Writes the selected events of all the handle's traces as one trace in Chrome JSON. */
int mltrace_merge(struct mltrace *handle, const struct mltrace_merge_options *options);

#ifdef __cplusplus
}
#endif

#endif
