/* What one trace holds, from a pass that checks every byte. */
#ifndef ANALYSIS_CENSUS_H
#define ANALYSIS_CENSUS_H

#include "analysis/unpaired.h"
#include "base/map.h"
#include "spans/rows.h"
#include "trace/earliest.h"
#include "trace/facts.h"
#include "trace/trace.h"

struct census {
	struct trace *trace;
	int64_t counts[KIND_METADATA];
	int64_t events;
	int64_t steps;
	int64_t first_step; /* these three may be NO_NUMBER */
	int64_t last_step;
	int64_t world_size;
	struct map devices; /* those that did work */
	struct names device_names;
	bool has_span;
	wide_picos span;

	struct earliest earliest;
	wide_picos latest_end; /* of events that do not start at 0 */
	picos longest_from_zero;
	struct map step_numbers;
	struct map groups;           /* old TensorFlow's steps, if nothing else marks any */
	ARRAY(uint8_t) kernel_calls; /* by name: 1 more than whether such a call launches kernels */
	struct unpaired unpaired;
	struct map device_steps; /* by number: those on a device's own line of steps */
};

/* As in struct question_type. */
void census_begin(struct census *census, struct trace *trace, struct needs *needs);
int census_add_rows(void *memory, const struct rows *rows);
int census_add_header(void *memory, const struct arg *arg);
int census_end(struct census *census);
void census_release(void *memory);

#endif
