/* How far each op is from the hardware's limit. See roofstats(1). */
#ifndef MLTRACE_ROOFLINE_H
#define MLTRACE_ROOFLINE_H

#include <mltrace/table.h>

#ifdef __cplusplus
extern "C" {
#endif

struct mltrace_roofline_options {
	size_t size;
	const char *by;      /* keys between commas; NULL: name,shape,dtype; "": one row */
	const char *columns; /* further columns, between commas */
	double peak_tflops;  /* these two hold for every device and type; 0: the device's own */
	double peak_gb_per_s;
	size_t layer_depth; /* the most parts of a layer's path; 0: all */
	bool short_names;   /* of kernels */
};

/* Every column that the table can have; NULL past the last. */
const struct mltrace_column *mltrace_roofline_column(size_t index);

/* One row per key, largest possible gain first. */
int mltrace_roofline(struct mltrace *handle, const struct mltrace_roofline_options *options,
		     struct mltrace_table **table);

#ifdef __cplusplus
}
#endif

#endif
