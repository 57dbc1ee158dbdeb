/*
 * What is known of an event besides its name and times, whichever producer spelt it. Facts are the
 * only way in which analyses learn of arguments; read/facts/ has the spellings.
 */
#ifndef TRACE_FACTS_H
#define TRACE_FACTS_H

#include "trace/trace.h"

enum fact {
	FACT_CORRELATION, /* shared by a launch and its device work, within one rank */
	FACT_DEVICE, /* this and the next fall back on the track, for work that lies on a device */
	FACT_STREAM,
	FACT_STEP,     /* on a step: its number */
	FACT_GROUP,    /* old TensorFlow's index of the step */
	FACT_PRODUCER, /* XLA's flows: an event with this id and type ... */
	FACT_PRODUCER_TYPE,
	FACT_CONSUMER, /* ... causes those with this id and type */
	FACT_CONSUMER_TYPE,
	FACT_RUN,        /* shared by the call that runs an XLA program and by its work */
	FACT_RUN_DEVICE, /* which such a call is for, since each TPU numbers its own runs */
	FACT_ARROW_TAIL, /* the id of a flow from an op to its work, where nothing else links them
			  */
	FACT_ARROW_HEAD,
	FACT_BINDS_NEXT,  /* the end of a flow that means the next slice, not the one around it */
	FACT_CLOCK_START, /* a TPU op on the device's own clock, in ps */
	FACT_CLOCK_DURATION,
	FACT_FINE_START, /* Paddle's JSON: in ps from its first event, where ts has whole us */
	FACT_FINE_END,
	FACT_REGISTERS,
	FACT_SHARED_MEMORY,
	FACT_OCCUPANCY, /* in millionths of a percent */
	FACT_BYTES,
	FACT_CALLER,           /* of a Python frame: the id of the frame that called it */
	FACT_PROGRAM,          /* tells XLA programs of one name apart */
	FACT_RANGE,            /* tells one run of an XLA op from the next */
	FACT_SCOPE_IS_CERTAIN, /* FACT_SCOPE is from the program, and not from the event */
	FACT_SEQUENCE,    /* shared by a PyTorch op and the task that runs its backward function */
	FACT_IS_BACKWARD, /* an op that names the thread of its forward op */
	FACT_PASS,        /* an enum pass, on a span that says so of all within it */
	FACT_FLOPS,       /* PyTorch's estimate */
	FACT_HOST_BYTES,  /* allocated; freed if negative */
	FACT_DEVICE_BYTES,
	FACT_COMM_SEQUENCE, /* the number of a collective within its group */
	FACT_COMPILE_MARK,  /* an enum compile_mark */
	FACT_UNFINISHED,    /* a phase of a compile that was still running when its log ended */

	FACT_LEVEL, /* these three go with FACT_MEMORY_CHANGE: the pool's bytes in use after it, */
	FACT_RESERVED, /* those that the pool holds, */
	FACT_ADDRESS,  /* and the block */
	/* Texts, as their numbers in trace->names. None is empty. */
	FACT_GRID, /* "8x4x1" */
	FACT_BLOCK,
	FACT_MODULE, /* the XLA program */
	FACT_HLO_OP,
	FACT_SCOPE,      /* the framework's path to the op: "jit(f)/layer/dot_general" */
	FACT_CATEGORY,   /* XLA's word for what an op does: "all-reduce", "loop fusion" */
	FACT_SHAPE,      /* of an op's inputs: "[[8, 16], []]" */
	FACT_CALL_STACK, /* innermost first, between semicolons */
	FACT_LAYER,      /* on the span of a model's layer: its name */
	FACT_COMM_GROUP, /* this and the next are the same on each member of a collective */
	FACT_COMM_SIZE,
	FACT_COMPILE_ID, /* "0/1" of PyTorch, or XLA's module */
	FACT_COMPILE_DETAIL,
	/* Records; see trace/records.h. */
	FACT_COST,
	FACT_TRANSFER,
	FACT_MEMORY_CHANGE,
	FACT_AWAITED,
	FACT_ARG, /* the first of ARG_KEYS_MAX: the arguments that trace->arg_keys names */

	/* No reader gives these; see spans/span.h. */
	FACT_OCCURRENCES = FACT_ARG + ARG_KEYS_MAX,
	FACT_OTHER_NAME,
	FACT_SELF_TIME,
	FACT_COUNT,
};

_Static_assert(FACT_COUNT < 64, "a set of facts is one word");

enum pass {
	PASS_FORWARD,
	PASS_BACKWARD,
	PASS_OPTIMIZER,
};

enum compile_mark {
	COMPILE_MARK_PHASE,
	COMPILE_MARK_REMARK,
};

/* Sets of facts are bit masks: FACT(DEVICE) | FACT(STREAM). */
#define FACT_BIT(fact) ((uint64_t)1 << (fact))
#define FACT(name) FACT_BIT(FACT_##name)

#define FACTS_ARGS (FACT(OCCURRENCES) - FACT(ARG))
#define FACTS_ARROW (FACT(ARROW_TAIL) | FACT(ARROW_HEAD))
#define FACTS_CLOCK (FACT(CLOCK_START) | FACT(CLOCK_DURATION))
#define FACTS_FINE (FACT(FINE_START) | FACT(FINE_END))
#define FACTS_COMM (FACT(COMM_GROUP) | FACT(COMM_SIZE) | FACT(COMM_SEQUENCE))
#define FACTS_MEMORY (FACT(HOST_BYTES) | FACT(DEVICE_BYTES))
#define FACTS_CHANGE (FACT(MEMORY_CHANGE) | FACT(LEVEL) | FACT(RESERVED) | FACT(ADDRESS))
#define FACTS_RESOURCES (FACT(REGISTERS) | FACT(SHARED_MEMORY) | FACT(OCCUPANCY) | FACT(BYTES))
#define FACTS_COMPILE                                                                              \
	(FACT(COMPILE_MARK) | FACT(UNFINISHED) | FACT(COMPILE_ID) | FACT(COMPILE_DETAIL))

struct facts {
	uint64_t found; /* a value holds nothing without its bit */
	int64_t values[FACT_COUNT];
};

/* Looks for the `wanted` facts. Call it on the thread that was given the event. */
static inline int facts_read(struct facts *facts, const struct event *event, uint64_t wanted)
{
	facts->found = 0;
	wanted &= ~event->lacks;
	return wanted ? event->trace->format->read_facts(facts, event, wanted) : 0;
}

static inline bool facts_have(const struct facts *facts, enum fact fact)
{
	return facts->found & FACT_BIT(fact);
}

/* NO_NUMBER if it was not found. */
static inline int64_t facts_number(const struct facts *facts, enum fact fact)
{
	return facts_have(facts, fact) ? facts->values[fact] : NO_NUMBER;
}

/* Empty if it was not found. */
static inline struct text facts_text(const struct facts *facts, const struct event *event,
				     enum fact fact)
{
	return facts_have(facts, fact)
		       ? dictionary_text(&event->trace->names, (uint32_t)facts->values[fact])
		       : TEXT("");
}

static inline void facts_set(struct facts *facts, enum fact fact, int64_t value)
{
	facts->values[fact] = value;
	facts->found |= FACT_BIT(fact);
}

#endif
