/* A trace in another format. See mltrace-convert(1) and xplane2json(1). */
#ifndef MLTRACE_CONVERT_H
#define MLTRACE_CONVERT_H

#include <mltrace/handle.h>

#ifdef __cplusplus
extern "C" {
#endif

struct mltrace_convert_options {
	size_t size;
	const char *path; /* NULL or "-": standard output. Its suffix may ask for compression. */
	/* "chrome", "perfetto", "xplane", "csv" or "jsonl". NULL: by the suffix, else "chrome". */
	const char *format;
	bool no_lanes;   /* for "chrome": leave slices that partly overlap on one track */
	bool keep_times; /* for "chrome": do not move the clock's zero near the first event */
	bool raw;        /* for "csv": do not guard cells against being read as formulas */
	bool derived; /* for "chrome": add lines of steps, modules, ops and scopes to XLA's GPUs */
	size_t critical_path; /* for "chrome" and "perfetto": if not 0, add that of pathstats(1) as
				 a track */
};

/* Writes the selected events of the handle's one trace. */
int mltrace_convert(struct mltrace *handle, const struct mltrace_convert_options *options);

#ifdef __cplusplus
}
#endif

#endif
