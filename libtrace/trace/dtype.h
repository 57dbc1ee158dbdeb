/* The types of tensors' elements, as far as they differ in size or speed. */
#ifndef TRACE_DTYPE_H
#define TRACE_DTYPE_H

#include "base/text.h"

enum dtype {
	DTYPE_UNKNOWN,
	DTYPE_FP64,
	DTYPE_FP32,
	DTYPE_TF32, /* fp32 that a device may round for its matrix units */
	DTYPE_BF16,
	DTYPE_FP16,
	DTYPE_FP8,
	DTYPE_FP4,
	DTYPE_INT64,
	DTYPE_INT32,
	DTYPE_INT16,
	DTYPE_INT8,
	DTYPE_INT4,
	DTYPE_BOOL,
	DTYPE_COMPLEX64,
	DTYPE_COMPLEX128,
	DTYPES,
};

/* Empty for DTYPE_UNKNOWN. */
struct text dtype_name(enum dtype dtype);
/* By our name, or that of any producer. */
enum dtype dtype_named(struct text name);

/* These three give -1 for what is unknown or too large, and take it too. */
int64_t size_times(int64_t a, int64_t b);
int64_t size_plus(int64_t a, int64_t b);
int64_t dtype_bytes(enum dtype dtype, int64_t elements);

#endif
