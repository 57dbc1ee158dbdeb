/* A change to a job, as a user spells it: "comm=0", "name:gemm=0.5", "sync:item". */
#ifndef ANALYSIS_PATH_WHAT_IF_H
#define ANALYSIS_PATH_WHAT_IF_H

#include "analysis/path/graph.h"
#include "base/pattern.h"

/* Factors are in millionths. */
#define UNCHANGED ((int64_t)1000000)

enum what_if_kind {
	IF_HOST,     /* all of the host's time */
	IF_OVERHEAD, /* the same but for its input pipeline */
	IF_COMPUTE,
	IF_COMM,
	IF_COPY,
	IF_INPUT,
	IF_NAME, /* work of a name; in a trace with none, the host's spans */
	IF_ROOF, /* ops run at their floor */
	IF_SYNC, /* the calls of an op no longer block */
	IF_RANK, /* no other waits for it */
	WHAT_IF_KINDS,
};

struct what_if {
	enum what_if_kind kind;
	int64_t factor;
	struct pattern *pattern; /* or NULL */
	int64_t rank;
};

/* Free the pattern even if this fails. */
int what_if_parse(struct what_if *change, const char *spelt, struct error *error);
/* The reverse, for a factor of 0 or 0.5. A `name` is matched whole. */
void what_if_spell(struct buffer *out, const struct what_if *change, struct text name);

#endif
