/* A report: what its analysis hands to its writer. */
#ifndef RESULT_REPORT_H
#define RESULT_REPORT_H

#include <mltrace/report.h>

#include "result/stack_tree.h"
#include "result/table.h"

#define GAINS_SHOWN 8
#define FINDINGS_MAX 20
#define TIMELINE_LANES_MAX 64
#define TIMELINE_BINS 1000
/* For each bin: compute, then with communication, then with copies, then with lost time. */
#define TIMELINE_LAYERS 4

enum part_id {
	PART_FILES,
	PART_OVERALL,
	PART_STEPS,
	PART_DEVICES,
	PART_TIMELINE,
	PART_IDLE_BY_HOST,
	PART_GAPS,
	PART_STRAGGLERS,
	PART_CLASSES,
	PART_KERNELS,
	PART_OPS,
	PART_MODES,
	PART_EAGER_OPS,
	PART_COMPILE,
	PART_FRAMES,
	PART_GAINS,
	PART_PATH,
	PART_PIECES,
	PART_SYNCS,
	PART_ROOF,
	PART_COMMS,
	PART_POOLS,
	PART_LEVELS,
	PART_OWNERS,
	PART_LAYER_OWNERS,
	PART_LAYERS,
	PART_HOST_LAYERS,
	PART_WARNINGS,
	PART_COUNT,
};

struct part {
	struct mltrace_table *table; /* NULL if there is nothing to show */
	struct buffer command;       /* that prints it; may be empty */
};

struct flame {
	struct mltrace_stack_tree *tree; /* or NULL */
	struct buffer command;
};

/* A sentence, with at most one name from the trace in it. */
struct finding {
	struct buffer before;
	struct buffer name;
	struct buffer after;
	struct buffer detail;   /* a further sentence; may be empty */
	struct buffer commands; /* each with a NUL after it */
	double weight;          /* roughly the percentage of time at stake */
	bool is_problem;
	/* Of a change that would save time: how much, in words. Such findings come first. Else
	 * empty. */
	struct buffer saving;
};

struct mltrace_report {
	struct buffer title;
	struct finding findings[FINDINGS_MAX]; /* the gains, then the rest; heaviest first */
	size_t finding_count;
	bool is_unsound; /* so much was lost that the findings, which say so, precede the gains */
	struct part parts[PART_COUNT];
	struct flame flames[2]; /* the device's time, and the host's */
};

/* Whether memory ran short while any of its text was made. */
bool report_has_failed(struct mltrace_report *report);

#endif
