/* What the arguments of a GPU kernel say of the program, op and scope that it belongs to. */
#ifndef SPANS_DERIVED_LABELS_H
#define SPANS_DERIVED_LABELS_H

#include "base/map.h"
#include "trace/details.h"
#include "trace/trace.h"

/* The texts are numbers in `texts`, where 0 is the empty one. */
struct label {
	uint32_t module; /* "jit_f(12)" */
	uint32_t hlo_op; /* "while::fusion.1" */
	uint32_t path;   /* "jit(f)/layer/dot_general" */
	uint64_t range;  /* tells one run of an op from the next; 0 if the profiler does not */
};

struct labels {
	ARRAY(struct label) by_tag; /* the first is empty */
	struct names texts;
	struct map drawn; /* the indexes of the processes that have derived lines already */
	struct error *error;
	struct details details;
	struct buffer scratch;
};

/* Release the labels even if this fails. */
int labels_init(struct labels *labels, struct error *error);
void labels_release(struct labels *labels);

/* For store_options, with the labels as its context. */
int labels_inspect(void *context, const struct event *event, uint32_t *tag);
#endif
