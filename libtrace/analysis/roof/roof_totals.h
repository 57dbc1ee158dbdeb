/* What `roofstats` adds up. */
#ifndef ANALYSIS_ROOF_ROOF_TOTALS_H
#define ANALYSIS_ROOF_ROOF_TOTALS_H

#include "analysis/keys/keys.h"
#include "analysis/roof/costed_calls.h"

/* The columns that are given keys. */
enum {
	ROOF_NAME,
	ROOF_SHAPE,
	ROOF_DTYPE,
	ROOF_KERNEL,
	ROOF_KEYS,
};

/* Under this, launching a call costs more than running it. */
#define SHORT_CALL (5 * PICOS_PER_US)

struct roof_sums {
	uint64_t count;
	wide_picos time;
	wide_picos costed_time; /* of calls that have a formula, as are the next two */
	wide_picos flops;
	wide_picos bytes;
	wide_picos floored_time; /* of those whose device's peaks are known too */
	wide_picos floor;
	wide_picos compute_floor; /* the part where flops set it */
	wide_picos short_time;
	wide_picos matrix_time;      /* of matrix work in steps, were it at the peak */
	wide_picos lost_matrix_time; /* of kernels whose class is matrix work, but that have no
					formula */
	uint64_t peak_flops;         /* these two are the highest, per second */
	uint64_t peak_bytes;
	uint64_t traits;
};

enum roof_traits {
	ROOF_HAS_FORMULA = 1 << 0,
	ROOF_HAS_FLOOR = 1 << 1,
	ROOF_LACKS_PEAK = 1 << 2,
	ROOF_MATRIX_LACKS_PEAK = 1 << 3,
	ROOF_ON_HOST = 1 << 4,
};

extern const struct row_type roof_row_type;

/* Set the first three, the rows by grouping_groups(), and zero the rest. */
struct roof_totals {
	const struct grouping *grouping;
	struct given_peaks given;
	struct groups rows;
	wide_picos step_time; /* of each device in each selected step */
	struct names devices; /* each with its peaks, as a line for people */
};

void roof_totals_add_needs(const struct roof_totals *totals, const struct trace *trace,
			   struct needs *needs);
int roof_totals_add(struct roof_totals *totals, const struct store *store);
void roof_totals_save(const struct roof_totals *totals, struct buffer *out);
int roof_totals_add_state(struct roof_totals *totals, struct state_reader *reader);
void roof_totals_release(struct roof_totals *totals);

#endif
