/*
 * Turning an event's arguments into facts. A reader that knows where the telling arguments are
 * shows only those:
 *
 * 	if (decoding_begin(&decoding, facts, event, wanted))
 * 		for (each argument that has a spelling)
 * 			decoding_see(&decoding, spelling, &arg);
 * 	return decoding_end(&decoding);
 */
#ifndef READ_FACTS_DECODING_H
#define READ_FACTS_DECODING_H

#include "trace/facts.h"

/* These can follow from an event's name, category, track or other members, with no argument. */
#define FACTS_IMPLIED                                                                              \
	(FACT(DEVICE) | FACT(STREAM) | FACT(STEP) | FACTS_ARROW | FACT(BINDS_NEXT) | FACT(PASS) |  \
	 FACT(LAYER) | FACT(COMPILE_MARK))
/* An op's arguments give these only under a few names; see facts_of_op(). */
#define FACTS_OF_FEW_OPS (FACT(FLOPS) | FACT(COST) | FACTS_COMM | FACT(TRANSFER))
#define FACTS_RECORDS (FACT(COST) | FACT(TRANSFER) | FACT(MEMORY_CHANGE) | FACT(AWAITED))

/* The buffers of struct thread_memory. */
enum scratch {
	SCRATCH_DIMS,
	SCRATCH_VALUES,
	SCRATCH_GROUP,
	SCRATCH_SIZE,
	SCRATCH_TYPES,
	SCRATCH_STRIDES, /* or the name of a collective's group */
	SCRATCH_WORD,    /* the name of a collective, pool or category */
	SCRATCH_DETAIL,  /* a collective's type, an allocation's owner, or an instruction's text */
	SCRATCHES,
};

/* Numbers that go into a record. */
enum jotting {
	JOTTED_FLOPS,
	JOTTED_BYTES,
	JOTTED_INPUT,
	JOTTED_OUTPUT,
	JOTTED_RANKS,
	JOTTED_REQUESTED,
	JOTTED_AVAILABLE,
	JOTTED_DEVICE,
	JOTTED_AWAITED_STREAM,
	JOTTED_RECORD,
	JOTTINGS,
};

struct decoding {
	struct facts *facts;
	const struct event *event;
	uint64_t wanted;
	struct buffer *scratch;
	bool has_failed;
	bool is_done; /* no later argument can matter */
	bool grid_counts_threads;
	bool is_device_memory;
	unsigned jotted; /* a bit for each that is set */
	int64_t jottings[JOTTINGS];
	bool has_one_size;         /* all members of its collective bring the same */
	uint64_t dimensions[2][3]; /* the grid's and the block's, once their facts are found */
};

/* The key of an argument that tells something. */
struct spelling {
	struct text key;
	uint64_t facts; /* those that it bears on */
	void (*read)(struct decoding *decoding, const struct spelling *spelling,
		     const struct arg *arg);
	enum fact fact;
	unsigned place; /* a dimension, an enum jotting or an enum scratch */
};

/* NULL if the key tells nothing. */
const struct spelling *spelling_find(struct text key);
/* Those of the `wanted` FACTS_OF_FEW_OPS that an op of this name can have. */
uint64_t facts_of_op(struct text name, uint64_t wanted);

/* False if no argument is needed. */
bool decoding_begin(struct decoding *decoding, struct facts *facts, const struct event *event,
		    uint64_t wanted);
int decoding_end(struct decoding *decoding);

static inline void decoding_see(struct decoding *decoding, const struct spelling *spelling,
				const struct arg *arg)
{
	if (spelling->facts & decoding->wanted)
		spelling->read(decoding, spelling, arg);
}

static inline void decoding_jot(struct decoding *decoding, enum jotting jotting, int64_t number)
{
	decoding->jottings[jotting] = number;
	decoding->jotted |= 1U << jotting;
}

/* Makes the FACTS_RECORDS that are wanted out of the jottings and the scratch. */
void decoding_make_records(struct decoding *decoding);

/* Empty text sets nothing. `known` may be NULL. */
void decoding_set_text(struct decoding *decoding, enum fact fact, struct text text,
		       name_number *known);
/* For struct format: all three steps, over event_each_arg(). */
int facts_from_args(struct facts *facts, const struct event *event, uint64_t wanted);

/* Whether members of a collective of this name bring one size, unlike those of an all-to-all. */
bool collective_has_one_size(struct text name);

#endif
