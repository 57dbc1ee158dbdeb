/* What one trace holds, from a pass that checks every byte. */
#ifndef ANALYSIS_CENSUS_H
#define ANALYSIS_CENSUS_H

#include "analysis/unpaired.h"
#include "base/map.h"
#include "trace/details.h"
#include "trace/earliest.h"
#include "trace/repeats.h"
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
	struct map groups; /* old TensorFlow's steps, if nothing else marks any */
	struct details details;
	struct repeats repeats;
	struct unpaired unpaired;
	struct map device_steps; /* by number: those on a device's own line of steps */
};

/* Release the census even if this fails. */
int census_take(struct census *census, struct trace *trace);
void census_release(struct census *census);

#endif
