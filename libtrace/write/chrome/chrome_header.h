/* The top-level members of Chrome JSON, kept until there is a place for them among the events. */
#ifndef WRITE_CHROME_HEADER_H
#define WRITE_CHROME_HEADER_H

#include "base/spool.h"
#include "trace/trace.h"
#include "write/output.h"

/* All zeros is empty. */
struct chrome_header {
	struct spool members; /* each with a comma before it */
	struct buffer lists[3];
	struct buffer member;
	bool has_rank; /* among the members of the trace at hand */
};

void chrome_header_release(struct chrome_header *header);

/* A member of JSON, or one of an XPlane's host names, errors or warnings. */
int chrome_header_add(struct chrome_header *header, const struct arg *arg, struct error *error);

/* For merged traces: the members that follow go in the next object of "mergedTraces". */
int chrome_header_nest(struct chrome_header *header, const struct trace *trace, bool is_first,
		       struct error *error);
/* Adds what a trace has said by the end of its pass, and closes its object if it is nested. */
int chrome_header_end_trace(struct chrome_header *header, const struct trace *trace, bool is_nested,
			    struct error *error);

/* Writes and forgets the members so far. */
int chrome_header_write(struct chrome_header *header, struct output *output, struct error *error);

#endif
