/*
 * Two kinds of memo, which work a value out when it is first asked for. Threads may share one:
 * those that race for an entry all write the same value.
 */
#ifndef SPANS_INHERITED_H
#define SPANS_INHERITED_H

#include "spans/store.h"

/* From an `own` function: the span has no value of its own. */
#define INHERITS (UINT32_MAX - 1)

typedef uint32_t span_value(const void *context, const struct span *span, uint32_t index);

/* For each span, its own value; else that of the nearest span outward that has one; else NO_SPAN.
 */
struct inherited {
	const struct span *spans;
	span_value *own;
	const void *context;
	_Atomic uint32_t *known; /* 2 more than the value, so that INHERITS is 0 */
};

/* Release it even if this fails. All zeros may be released too. */
int inherited_init(struct inherited *inherited, const struct store *store, span_value *own,
		   const void *context);
void inherited_release(struct inherited *inherited);
/* All calls together take linear time, at any depth. `span` may be NO_SPAN. */
uint32_t inherited_of(const struct inherited *inherited, uint32_t span);

/* From 0 to 254, or -1 with the error set. */
typedef int name_judge(const void *context, struct text name, struct error *error);

/* For each of a store's names, a small verdict. */
struct verdicts {
	const struct store *store;
	name_judge *judge;
	const void *context;
	_Atomic uint8_t *known; /* plus 1 */
};

/* As for struct inherited. */
int verdicts_init(struct verdicts *verdicts, const struct store *store, name_judge *judge,
		  const void *context);
void verdicts_release(struct verdicts *verdicts);
int verdicts_judge(const struct verdicts *verdicts, uint32_t name);

static inline int verdict_of(const struct verdicts *verdicts, uint32_t name)
{
	int known = atomic_load_explicit(&verdicts->known[name], memory_order_relaxed);

	return known ? known - 1 : verdicts_judge(verdicts, name);
}

/* A name_judge whose context is a pattern: whether that matches. */
int judge_by_pattern(const void *pattern, struct text name, struct error *error);

/* For a loop that asks of span after span, up to `to`: their causes lie all over the memory. */
static inline void inherited_prefetch(const struct inherited *inherited, uint32_t span, uint32_t to)
{
	uint32_t cause = inherited->known && to - span > SPANS_AHEAD
				 ? inherited->spans[span + SPANS_AHEAD].cause
				 : NO_SPAN;

	if (cause != NO_SPAN) {
		__builtin_prefetch(&inherited->known[cause]);
		__builtin_prefetch(&inherited->spans[cause]);
	}
}

#endif
