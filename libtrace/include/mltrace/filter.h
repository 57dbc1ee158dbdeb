/* A smaller, mended or shareable copy of a trace. See mltrace-filter(1). */
#ifndef MLTRACE_FILTER_H
#define MLTRACE_FILTER_H

#include <mltrace/handle.h>

#ifdef __cplusplus
extern "C" {
#endif

struct mltrace_filter_options {
	size_t size;
	const char *path;  /* NULL or "-": standard output. Its suffix may ask for compression. */
	const char *drop;  /* kinds to leave out, between commas */
	uint64_t max_size; /* in bytes before compression; 0: no limit. A warning says what went. */
	bool repair;       /* check every byte, and mend what can be mended */
	bool scrub;        /* leave out unknown header keys, host names and directory names */
};

/*
 * Writes the selected events of the handle's one trace, its metadata, and the flows between those
 * events. An XPlane stays an XPlane; any other trace comes out as Chrome JSON.
 */
int mltrace_filter(struct mltrace *handle, const struct mltrace_filter_options *options);

#ifdef __cplusplus
}
#endif

#endif
