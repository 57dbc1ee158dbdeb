/* Keeps the ids that link events within one trace apart from those of the traces before it. */
#ifndef WRITE_CHROME_RENUMBER_H
#define WRITE_CHROME_RENUMBER_H

#include "trace/event.h"

/* All zeros is the first trace, whose ids stay as they are. */
struct renumbering {
	uint64_t offset;  /* added to ids that look like counters */
	uint64_t highest; /* of the counters given out */
	/* The rest are scrambled with a key made of those so far, as they may be from a merge too.
	 */
	uint64_t key;
	uint64_t digest;
};

void renumber_next_trace(struct renumbering *ids);

/* Takes in what a copy has seen, in any order of copies. */
void renumber_absorb(struct renumbering *ids, struct renumbering *copy);

/* An id for a flow of our own, once all the ids of the trace have been seen. */
uint64_t renumber_fresh(struct renumbering *ids);

/* Changes an argument if it is such an id. It stays a string if it was one, held in `scratch`. */
void renumber_arg(struct renumbering *ids, struct arg *arg, struct buffer *scratch);

/* Appends the value of an event's extra member, changed if it names a flow or an async span. */
void renumber_extra(struct renumbering *ids, const struct arg *extra, struct buffer *out);

#endif
