/* The parts of edges that a change could remove. They outlast their traces, as ranks are replayed
 * together. */
#ifndef ANALYSIS_PATH_SAVINGS_H
#define ANALYSIS_PATH_SAVINGS_H

#include "analysis/path/builder.h"
#include "analysis/path/what_if.h"
#include "analysis/roof/peaks.h"

/* What some savings are of. */
struct lever {
	enum what_if_kind kind; /* IF_INPUT, IF_NAME, IF_ROOF or IF_SYNC */
	struct text name;   /* an op's; for IF_NAME, the bytes of the change's place in its list */
	wide_picos on_path; /* how much of them lies on the paths of the selected steps */
};

struct saving {
	uint32_t edge;
	uint32_t lever;
	picos amount; /* for a sync, the whole edge goes, and this is the device's idle time */
};

/* All zeros is empty. */
struct savings {
	struct names keys;
	ARRAY(struct lever) levers;
	ARRAY(struct saving) list;
};

/* Which to look for. */
struct saving_search {
	unsigned kinds; /* a bit for each enum what_if_kind */
	const struct what_if *changes;
	size_t change_count;
	struct given_peaks peaks;
};

void savings_add_needs(const struct saving_search *search, struct needs *needs);
/* Once the trace's steps have been walked. */
int savings_add(struct savings *savings, const struct saving_search *search,
		const struct builder *builder);
void savings_release(struct savings *savings);

/* The outermost op around a call that blocks, else the call: what names its site. */
const struct span *site_of(const struct store *store, uint32_t call);

#endif
