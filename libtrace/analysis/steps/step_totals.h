/*
 * Where the time of devices went, unrounded: what `stepstats` prints. Traces add to it in any
 * order and grouping, since each part is a list of integers that is only appended to or summed.
 */
#ifndef ANALYSIS_STEP_TOTALS_H
#define ANALYSIS_STEP_TOTALS_H

#include "analysis/steps/collectives.h"
#include "analysis/steps/device_work.h"

#define SHORT_GAP_DEFAULT (30 * PICOS_PER_US)
#define NOTHING_RECORDED "(nothing recorded)"

/* The first five are why a device ran nothing. Lost time is not idle time. */
enum step_time {
	TIME_IDLE_HOST,
	TIME_IDLE_WAIT,
	TIME_IDLE_SHORT,
	TIME_IDLE_UNKNOWN,
	TIME_LOST,
	GAP_CAUSES,
	TIME_BUSY = GAP_CAUSES,
	TIME_COMPUTE,
	TIME_COMM,
	TIME_COMPUTE_OR_COMM,
	TIME_IDLE_BEFORE,
	TIME_MARKER,
	TIME_KERNELS, /* sums, not unions; in the order of enum kind */
	TIME_MEMCPYS,
	TIME_MEMSETS,
	TIME_LAUNCH_DELAY,
	TIME_OTHER_STEPS, /* inside the row's span, only other rows' work ran */
	TIME_LENGTH,
	STEP_TIMES,
};

struct step_figures {
	wide_picos times[STEP_TIMES];
	wide_picos longest_launch_delay;
	uint64_t launches;
	uint64_t kernels;
	uint64_t steps;
};

/* One device of one file, in one step or in all. */
struct step_row {
	int64_t rank;
	int64_t device; /* or NO_NUMBER */
	int64_t step;   /* NO_NUMBER for work outside steps, and for the whole */
	uint32_t file;  /* these two are in `names` */
	uint32_t marker;
	bool is_whole;
	struct step_figures figures;
};

struct gap {
	int64_t rank;
	int64_t device;
	int64_t step;     /* of the work that ended it */
	wide_picos start; /* from its file's earliest event */
	wide_picos duration;
	wide_picos host_time; /* how much of it the host spent in `host` */
	uint32_t cause;       /* of most of it: an enum step_time */
	uint32_t host;        /* these three are in `names` */
	uint32_t previous;
	uint32_t next;
};

/* Idle time that the host caused, while it was in one op. */
struct host_wait {
	wide_picos time;
	uint64_t gaps;
};

struct step_settings {
	struct pattern *inside; /* ops that do not hide what the host does inside them */
	const char *inside_source;
	bool needs_markers;
	wide_picos short_gap;
	size_t gap_count;
	bool with_steps; /* else only the rows for whole devices */
	bool with_host_waits;
	bool with_collectives;
};

/* Set `settings`, and zero the rest. */
struct step_totals {
	struct step_settings settings;

	struct names names;
	ARRAY(struct step_row) rows;
	ARRAY(struct gap) gaps;             /* the longest are among them */
	wide_picos gap_floor;               /* no shorter gap can be one of those */
	ARRAY(struct host_wait) host_waits; /* by name */
	struct collectives collectives;
	unsigned kinds_seen;
	uint64_t lossy_files; /* in which the profiler says that it dropped device events */
};

void step_totals_add_needs(const struct step_totals *totals, struct needs *needs);
/* What step_totals_add() takes. Release the work even if this fails. */
int step_totals_list_work(const struct step_totals *totals, const struct store *store,
			  struct device_work *work);
int step_totals_add(struct step_totals *totals, const struct device_work *work);
void step_totals_release(struct step_totals *totals);

int step_totals_add_gap(struct step_totals *totals, const struct gap *gap, struct error *error);
int step_totals_add_host_wait(struct step_totals *totals, struct text host, struct host_wait wait,
			      struct error *error);
/* Keeps only the longest gaps, longest first. */
void step_totals_trim_gaps(struct step_totals *totals);

void step_figures_merge(struct step_figures *into, const struct step_figures *from);
wide_picos step_figures_idle(const struct step_figures *figures);
wide_picos step_figures_span(const struct step_figures *figures);

static inline wide_picos step_figures_exposed_comm(const struct step_figures *figures)
{
	return figures->times[TIME_COMPUTE_OR_COMM] - figures->times[TIME_COMPUTE];
}

static inline wide_picos step_figures_exposed_copy(const struct step_figures *figures)
{
	return figures->times[TIME_BUSY] - figures->times[TIME_COMPUTE_OR_COMM];
}

#endif
