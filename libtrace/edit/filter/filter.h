/* One trace on its way through mltrace_filter(): which events stay, and the writers that ask. */
#ifndef EDIT_FILTER_FILTER_H
#define EDIT_FILTER_FILTER_H

#include <mltrace/filter.h>

#include "edit/filter/worth.h"
#include "spans/selector.h"
#include "trace/sink.h"
#include "write/output.h"
#include "write/privacy/scrub.h"

/* What --max-size takes out. All zeros takes nothing. */
struct cutoff {
	bool drops_python;
	bool drops_programs; /* the binary stats of an XPlane's planes and metadata */
	bool drops_short;
	picos worth;         /* events that are worth less go */
	uint64_t spare_cost; /* of those worth just this, the first go, up to this much cost */
};

/* Of one pass. */
struct tally {
	uint64_t kept;
	unsigned kept_kinds;
	bool kept_stand_in;
	uint64_t spared_cost;
	uint64_t cut_frames;
	uint64_t cut_events;
	picos longest_cut;
	uint64_t cut_device_work; /* among `cut_events` */
};

struct filter {
	struct mltrace_filter_options options;
	unsigned dropped_kinds;
	struct trace *trace;
	struct selector selector;
	struct scrubber scrubber;
	struct cutoff cutoff;
	struct worths worths;
	struct tally tally;
	bool is_trial; /* the output is only being measured, so another pass will follow */
	int (*write)(struct filter *filter, struct output *output);
};

/* Until a pass is over, it may be open whether a launch stands in for a kernel. */
enum verdict {
	VERDICT_DROP = 0,
	VERDICT_KEEP_IF_LAUNCH = 1,
	VERDICT_KEEP_IF_KERNEL = 2,
	VERDICT_KEEP = VERDICT_KEEP_IF_LAUNCH | VERDICT_KEEP_IF_KERNEL,
};

/* An enum verdict, or -1. Ask once for each event of a pass, in order. */
int filter_judge(struct filter *filter, const struct event *event);
/* Whether a verdict keeps its event, now that a pass is over. */
bool filter_settle(struct filter *filter, enum verdict verdict);

/* Whether flows go or stay with the spans that they join, rather than by filter_judge(). */
bool filter_follows_flows(const struct filter *filter);

/* A pass that learns what may follow the events: names of tracks, and names to scrub. */
int filter_preview(struct filter *filter);
/* Starts the tally anew, and runs a pass with `sink`, whose kinds and flags it fills in. */
int filter_scan(struct filter *filter, struct sink sink);

/* An event's bytes, near enough. */
static inline uint64_t filter_cost(const struct event *event)
{
	return event->raw.size + 2;
}

/* Finds the cutoff for --max-size. */
int filter_fit(struct filter *filter);
/* The LOSS_BIT()s of what the cutoff took out in the last pass. */
unsigned filter_losses(const struct filter *filter);
/* Says what the cutoff took out in the last pass. */
int filter_report_cutoff(const struct filter *filter);

/* The session's selection of an XPlane, with all else that the file holds. */
int filter_copy_xplane(struct trace *trace, struct output *output);

int filter_write_json(struct filter *filter, struct output *output);
int filter_write_xplane(struct filter *filter, struct output *output);
int filter_write_perfetto(struct filter *filter, struct output *output);
/* For formats that we only read. */
int filter_write_converted(struct filter *filter, struct output *output);

#endif
