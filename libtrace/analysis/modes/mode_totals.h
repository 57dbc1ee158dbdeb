/* Kernels and their time, summed by how they ran. */
#ifndef ANALYSIS_MODE_TOTALS_H
#define ANALYSIS_MODE_TOTALS_H

#include "trace/trace.h"

enum mode {
	MODE_DYGRAPH,
	MODE_STATIC,
	MODE_COMPILE,
	MODE_COUNT,
};

enum mode_clock {
	MODE_CLOCK_ANY,
	MODE_CLOCK_HOST,
	MODE_CLOCK_DEVICE,
};

enum mode_key {
	MODE_KEY_NAME,
	MODE_KEY_OP,
	MODE_KEY_STEP,
	MODE_KEY_FILE,
	MODE_KEY_COUNT,
};

struct mode_sums {
	uint64_t count[MODE_COUNT];
	wide_picos time[MODE_COUNT];
};

/* It has no padding, so its bytes can be a key. What was not asked for is 0. */
struct mode_identity {
	int64_t step;  /* or NO_NUMBER */
	uint32_t name; /* these three are numbers in `texts` */
	uint32_t op;
	uint64_t file;
};

struct mode_row {
	struct mode_identity identity;
	struct mode_sums sums;
	enum mode_clock clock; /* MODE_CLOCK_ANY while it is empty */
};

/* Set `keys` and `wanted_clock`; zero the rest. */
struct mode_totals {
	unsigned keys; /* a bit for each enum mode_key */
	enum mode_clock wanted_clock;
	struct names texts;
	struct names identities;
	ARRAY(struct mode_row) rows;

	/* Of the trace that is being added. */
	struct trace *trace;
	uint32_t file;
	enum mode_clock clock;
	struct mode_sums sums;
};

static inline bool mode_totals_by(const struct mode_totals *totals, enum mode_key key)
{
	return totals->keys >> key & 1;
}

int mode_totals_begin(struct mode_totals *totals, struct trace *trace);
/* Finds or adds the row for work of the current trace. */
int mode_totals_row(struct mode_totals *totals, struct text name, struct text op, int64_t step,
		    uint32_t *row);
/* It fails if the row holds time from another clock. */
int mode_totals_add(struct mode_totals *totals, uint32_t row, enum mode mode, picos time,
		    uint64_t count);
void mode_totals_release(struct mode_totals *totals);

/* The two ways to add the current trace. Each sets `clock`. This one streams Paddle's launches. */
int modes_add_launches(struct mode_totals *totals);
/* This one judges any trace's work by the spans around its launch. */
int modes_add_linked(struct mode_totals *totals);

#endif
