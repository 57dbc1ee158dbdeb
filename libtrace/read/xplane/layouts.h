/*
 * Events of one name nearly always have the same stats, of the same sizes. Comparing an event with
 * such a layout is quicker than going from each stat to the next.
 */
#ifndef READ_XPLANE_LAYOUTS_H
#define READ_XPLANE_LAYOUTS_H

#include "read/xplane/stats.h"

#define LAYOUT_VECTORS 10

typedef uint64_t layout_vector __attribute__((vector_size(WIRE_SLACK)));

/* What the keys of some stats say. */
struct stat_traits {
	unsigned marks;
	uint64_t facts;
};

struct layout {
	size_t size;
	struct stat_traits traits;
	struct {
		layout_vector mask; /* of the bytes that are no value */
		layout_vector bytes;
	} parts[LAYOUT_VECTORS];
};

/* Of one plane. All zeros is empty. */
struct layouts {
	struct layout by_hash[256];
};

/* Passes the small stats at the front of `wire`, by their keys alone. */
static inline void pass_small_stats(const struct plane *plane, struct wire *wire,
				    struct stat_traits *traits)
{
	const unsigned char *at = (const unsigned char *)wire->at;

	for (size_t size;
	     (size = small_stat_size(at, wire->end)) && plane->small_marks[at[3]] != MARK_EAGER;
	     at += size) {
		traits->marks |= plane->small_marks[at[3]];
		traits->facts |= plane->small_facts[at[3]];
	}
	wire->at = (const char *)at;
}

/* `stats` are all small. */
void layout_learn(struct layout *layout, struct text stats, struct stat_traits traits);

/* The same, for the first stats of an event. */
static inline struct stat_traits layouts_pass(struct layouts *layouts, const struct plane *plane,
					      uint64_t event_id, struct wire *wire)
{
	struct text stats = text_between(wire->at, wire->end);
	struct layout *layout =
		&layouts->by_hash[(event_id * 11 + stats.size * 37) % COUNT_OF(layouts->by_hash)];
	struct stat_traits traits = { 0 };

	if (stats.size && layout->size == stats.size) {
		layout_vector difference = { 0 };

		for (size_t i = 0; i * sizeof(difference) < stats.size; i++) {
			layout_vector bytes;

			memcpy(&bytes, stats.data + i * sizeof(bytes), sizeof(bytes));
			difference |= (bytes & layout->parts[i].mask) ^ layout->parts[i].bytes;
		}
		if (!(difference[0] | difference[1])) {
			wire->at = wire->end;
			return layout->traits;
		}
	}
	pass_small_stats(plane, wire, &traits);
	if (stats.size && wire->at == wire->end &&
	    stats.size <= LAYOUT_VECTORS * sizeof(layout_vector))
		layout_learn(layout, stats, traits);
	return traits;
}

#endif
