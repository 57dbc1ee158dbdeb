/* A run of events with only commas between them. Any thread can read one, from any event on. */
#ifndef READ_CHROME_BATCH_H
#define READ_CHROME_BATCH_H

#include "read/chrome/repair.h"
#include "read/chrome/shapes.h"

/* A stretch of the file in memory, with JSON_PADDING zeros after it. */
struct piece {
	const char *begin;
	const char *end;
	uint64_t offset; /* of `begin` */
	bool is_last;
};

static inline uint64_t piece_offset(const struct piece *piece, const char *at)
{
	return piece->offset + (uint64_t)(at - piece->begin);
}

/* Why a run ended, and so what lies at the position returned. */
enum batch_end {
	BATCH_AFTER_EVENT, /* whatever follows an event, other than a comma and a brace */
	BATCH_AT_LIMIT,    /* the event that it was to stop at */
	BATCH_NEEDS_MORE,  /* an event that cannot be judged on this piece alone */
	BATCH_UNREADABLE,
	BATCH_TOO_DEEP,
	BATCH_NO_MEMORY,
};

enum {
	HEAD_WORDS = 6,
	HEADS_MAX = 8,
};

/* The bytes that showed an event to be unwanted, such as `{"ph": "X", "cat": "cpu_op",`. */
struct head {
	uint64_t words[HEAD_WORDS];
	uint64_t masks[HEAD_WORDS];
	size_t size;
};

/* All zeros to begin with. One serves for many runs. */
struct batch {
	ARRAY(struct record) records;
	ARRAY(struct telling_arg) tellings;
	enum batch_end end;
	uint64_t skipped;
	unsigned skipped_kinds;
	const char *skipped_producer;
	struct head heads[HEADS_MAX];
	size_t head_count;
	struct shapes shapes;
	size_t lessons; /* how many events of this run the shapes were shown */
	struct arena arena;
	struct mender mender;
};

/* Reads events from the brace at `at`, until one begins at or after `limit`. */
const char *batch_read(struct batch *batch, const struct piece *piece, const char *at,
		       const char *limit, const struct record_filter *filter);

/*
 * Whether a sound event begins at `at`, for finding a way back after damage: BATCH_AT_LIMIT if so,
 * BATCH_UNREADABLE if not, or another reason why that cannot be told.
 */
enum batch_end batch_probe(struct batch *batch, const struct piece *piece, const char *at);

/* The first place that looks like the start of an event in a list. It may be wrong, or NULL. */
const char *batch_guess_start(const struct piece *piece);

void batch_release(struct batch *batch);

#endif
