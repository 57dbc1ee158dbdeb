/*
 * What a writer's packets take from its earlier ones: interned text, defaults and clocks.
 * That state begins anew in each generation. The first pass keeps the text of all generations,
 * so that the second can put events off.
 */
#ifndef READ_PERFETTO_SEQUENCES_H
#define READ_PERFETTO_SEQUENCES_H

#include "read/dialect.h"
#include "read/perfetto/clocks.h"
#include "read/perfetto/packets.h"

enum interned_table {
	TABLE_OF_CATEGORIES,
	TABLE_OF_NAMES,
	TABLE_OF_KEYS,
	TABLE_OF_VALUES,
	TABLE_OF_GPU_NAMES,
	TABLE_OF_KERNELS,
	TABLE_OF_LAUNCH_KEYS,
	INTERNED_TABLES,
};

/* One for each distinct text. It never moves. */
struct interned {
	struct text text;
	name_number number;
	bool has_meaning; /* the next two are set: it has been used as a category */
	const struct category *category;
	const struct amd_category *amd;
};

/* A clock of one sequence. */
struct local_clock {
	uint32_t id;
	bool is_incremental;
	uint64_t unit;
	uint64_t count;        /* the last that was read */
	uint64_t anchor_count; /* at its snapshot */
	struct reading anchor;
};

struct sequence {
	uint32_t generation;
	bool is_lost; /* its state, until the next generation */
	uint32_t default_clock;
	uint64_t default_track;
	ARRAY(struct local_clock) clocks;
};

/* Set `trace`, and zero the rest. */
struct sequences {
	struct trace *trace;
	bool is_second_pass;
	struct clocks clocks;
	struct map places; /* by id, plus 1 */
	ARRAY(struct sequence) list;
	uint32_t last_id;
	struct sequence *last;
	uint32_t generations;
	struct map by_iid;    /* numbers in `texts` */
	struct map wide_iids; /* stand-ins for those that are too large for a key */
	struct names texts;
	ARRAY(struct interned *) interned;
	struct arena arena;
};

/* Where a packet stands. */
struct footing {
	uint32_t generation;
	uint64_t default_track;
	bool has_time;
	struct reading time;
};

/* Takes in a packet's state. 1, or 0 if the packet depends on state that was lost; or -1. */
int sequences_advance(struct sequences *sequences, const struct packet *packet,
		      struct footing *footing);
/* Between the passes. */
int sequences_restart(struct sequences *sequences);
void sequences_release(struct sequences *sequences);

/* NULL if there is none. */
struct interned *sequences_find(const struct sequences *sequences, uint32_t generation,
				enum interned_table table, uint64_t iid);
/* For text that was not interned. NULL is a failure. */
struct interned *sequences_intern(struct sequences *sequences, struct text text);

extern const struct cause cause_lost_packets;

#endif
