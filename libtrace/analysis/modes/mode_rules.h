/* How each framework shows, by the spans around some work, the mode that it ran in. */
#ifndef ANALYSIS_MODE_RULES_H
#define ANALYSIS_MODE_RULES_H

#include "analysis/modes/mode_totals.h"
#include "spans/inherited.h"
#include "spans/store.h"

struct mode_rules {
	const struct store *store;
	uint8_t *signs;             /* for each name */
	struct inherited compiling; /* MODE_COMPILE, or NO_SPAN */
	struct inherited running;   /* the mode of the nearest sign outward, or NO_SPAN */
	unsigned signs_seen;        /* a bit for each */
};

/* They must not move. Release them even if this fails. */
int mode_rules_init(struct mode_rules *rules, const struct store *store);
void mode_rules_release(struct mode_rules *rules);

enum mode mode_of_span(const struct mode_rules *rules, uint32_t span);
/* Its own, or that of the op that it stands for. */
struct text mode_rules_name(const struct mode_rules *rules, const struct span *span);
bool mode_rules_show_tensorflow(const struct mode_rules *rules);
/* Whether it is TensorFlow's, and does its work without XLA. */
bool mode_rules_is_plain_op(const struct mode_rules *rules, const struct span *span);

/*
 * For a trace that has no kernels to count: its outermost ops and compiled calls. Returns, for each
 * span, its cost if it is one of those and else -1. It is for bulk_free(). NULL is a failure.
 */
picos *mode_rules_host_work(const struct mode_rules *rules);

#endif
