/* Kernels and their time, summed by how they ran. */
#ifndef ANALYSIS_MODE_TOTALS_H
#define ANALYSIS_MODE_TOTALS_H

#include "analysis/keys/keys.h"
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

struct mode_sums {
	uint64_t count[MODE_COUNT];
	wide_picos time[MODE_COUNT];
};

struct mode_row {
	struct mode_sums sums;
	uint64_t clocks; /* a bit for each enum mode_clock that its time is on; two are an error */
};

extern const struct row_type mode_row_type;

/* The work of one trace. All zeros may be released. */
struct mode_scan {
	struct keying keying;
	enum mode_clock wanted_clock;
	bool counts_launches;
	enum mode_clock clock; /* that of the work being added */
	struct groups rows;    /* with raw keys */
	struct mode_sums sums;
};

int mode_scan_add(struct mode_scan *scan, const int64_t *key, enum mode mode, picos time,
		  uint64_t count);
/* The two ways to add a trace. Paddle's launches say their own mode, so this one needs no links. */
int modes_add_launches(void *memory, const struct rows *rows);
/* This one judges any trace's work by the spans around its launch, and sets `clock`. */
int modes_add_linked(struct mode_scan *scan, const struct store *store);

#endif
