/*
 * Facts that have several parts. Most recur, so each is kept in trace->names like a text, and its
 * fact is the number there. None has padding, so equal ones share a number.
 */
#ifndef TRACE_RECORDS_H
#define TRACE_RECORDS_H

#include "trace/dtype.h"

#define NO_TEXT UINT32_MAX

/* What one call must do at least. A multiply-add is two flops. */
struct cost {
	int64_t flops;
	int64_t bytes;
	uint32_t shape; /* a text, or NO_TEXT */
	uint16_t dtype;
	uint16_t is_matrix; /* the flops are those of products, convolutions or attention */
};

enum collective {
	COLLECTIVE_UNKNOWN,
	COLLECTIVE_REDUCE_SCATTER,
	COLLECTIVE_ALL_REDUCE,
	COLLECTIVE_ALL_GATHER,
	COLLECTIVE_ALL_TO_ALL,
	COLLECTIVE_BROADCAST,
	COLLECTIVE_PERMUTE,
	COLLECTIVE_SEND_RECV,
	COLLECTIVE_BARRIER,
	COLLECTIVE_GATHER,
	COLLECTIVE_SCATTER,
	COLLECTIVE_REDUCE,
	COLLECTIVES,
};

/* Empty for COLLECTIVE_UNKNOWN. */
struct text collective_name(enum collective collective);
/* By the words in the name of a call, op or kernel. */
enum collective collective_named(struct text name);

struct transfer {
	int64_t bytes;  /* of the whole array, or -1 */
	int32_t ranks;  /* or 0 */
	uint32_t group; /* its name, as a text, or NO_TEXT */
	uint32_t collective;
	uint32_t is_one_share; /* `bytes` is still to be multiplied by the ranks */
};

enum change_flags {
	CHANGE_FREES = 1 << 0,
	CHANGE_FAILED = 1 << 1,       /* memory ran out */
	CHANGE_RESERVE_ADDS = 1 << 2, /* FACT_RESERVED lies beside FACT_LEVEL, and not around it */
	CHANGE_IS_EXACT = 1 << 3,     /* in order of time, each level follows from the one before */
};

/* An allocation or a free. Its numbers may be -1. */
struct memory_change {
	int64_t bytes;
	int64_t requested;
	int64_t capacity;
	uint32_t pool;  /* a text */
	uint32_t owner; /* the framework's path to an op, or NO_TEXT */
	int32_t device; /* -1 on the host */
	uint32_t flags;
};

/* What a call that synchronises waited for. Its numbers may be NO_NUMBER. */
struct awaited {
	int64_t stream;
	int64_t record;  /* the correlation of the call that marked the place in that stream */
	int64_t waiting; /* the stream that waits, if the host does not */
};

#endif
