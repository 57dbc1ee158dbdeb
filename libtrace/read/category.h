/* The categories that dialect.c infers for events whose own says too little. */
#ifndef READ_CATEGORY_H
#define READ_CATEGORY_H

#include "read/dialect.h"

/* The first are numbered as enum kind, and named after it. */
enum inferred {
	XLA_KERNEL = KIND_METADATA,
	XLA_OP,
	XLA_MEMCPY,
	XLA_MEMSET,
	XLA_LAUNCH,
	XLA_ANNOTATION,
	XLA_PYTHON,
	XLA_STEP,
	XLA_DERIVED,
	XLA_OTHER,
	TF_KERNEL,
	TF_EAGER_KERNEL,
	TF_OP,
	XLA_GRAPH,
	TF1_KERNEL,
	TF1_MEMCPY,
	LEGACY_KERNEL,
	HCCL_COLLECTIVE,
	/* What a vendor's profiler recorded: exact, and free to overlap in a stream. */
	DEVICE_KERNEL,
	DEVICE_XLA_KERNEL,
	DEVICE_MEMCPY,
	DEVICE_MEMSET,
	DEVICE_GRAPH,
	INFERRED_COUNT,
};

extern const struct category inferred_categories[INFERRED_COUNT];

#endif
