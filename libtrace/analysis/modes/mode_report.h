/* The text that Paddle's own step profiler prints. */
#ifndef ANALYSIS_MODE_REPORT_H
#define ANALYSIS_MODE_REPORT_H

#include "analysis/modes/mode_totals.h"

struct reported_step {
	size_t files; /* that claim to be this step; the last one stands */
	int64_t number;
	struct mode_sums sums;
};

/* All zeros has seen no trace. */
struct mode_report {
	bool is_foreign; /* a trace is not Paddle's, or not on the host's clock */
	bool has_plain_file;
	struct reported_step cold;
	struct reported_step warm;
};

void mode_report_see(struct mode_report *report, const struct mode_scan *scan);
void mode_report_save(const struct mode_report *report, struct buffer *out);
void mode_report_add_state(struct mode_report *report, struct state_reader *reader);
/* `all` is the sum of every trace. It writes nothing if Paddle has no text for these traces. */
int mode_report_write(const struct mode_report *report, const struct mode_sums *all,
		      struct mltrace *session, struct buffer *out);

#endif
