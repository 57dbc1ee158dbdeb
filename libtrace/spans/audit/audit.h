/*
 * Finds what is wrong with an event but shows only beside others, in whatever order they come, and
 * leaves the cure in trace->amendments. Each check runs once for a trace.
 *
 * A pass that can correct its own results afterwards carries the audit along:
 *
 *	audit_begin(&audit, trace, AUDIT_OVERRUNS);
 *	audit_see() for each event, of a sink that takes audit_kinds() too
 *	audit_finish(&audit);
 *	audit_release(&audit);
 *
 * Any other calls trace_audit() first.
 */
#ifndef SPANS_AUDIT_AUDIT_H
#define SPANS_AUDIT_AUDIT_H

#include "spans/audit/log.h"
#include "trace/details.h"
#include "trace/trace.h"

enum audit_checks {
	AUDIT_OVERRUNS = 1 << 0, /* work that lasts over the later work of its stream */
	AUDIT_LAUNCHES = 1 << 1, /* work that starts long before its launch; grids in threads */
	AUDIT_FRAMES = 1 << 2,   /* Python frames that outlive their callers */
	AUDIT_DEVICE = AUDIT_OVERRUNS | AUDIT_LAUNCHES,
	AUDIT_ALL = AUDIT_DEVICE | AUDIT_FRAMES,
};

/* Devices overlap neighbouring kernels by some microseconds, and those times are true. */
#define OVERRUN_MIN (1000 * PICOS_PER_US)

/* The work of one stream on one track. */
struct queue {
	uint32_t track;
	uint64_t count;
	wide_picos latest_start;
	wide_picos reach;      /* the latest end */
	wide_picos long_reach; /* that of work that is long enough to overrun */
	bool is_tangled;       /* some of its work may lie inside other work */
};

struct open_frame {
	struct log_entry entry;
	picos recorded;   /* its duration before any cut */
	bool is_unclosed; /* it lasts as long as its caller, or did last longer */
};

struct track_watch {
	uint32_t queue; /* of its latest work, plus 1 */
	bool is_shared; /* by several streams */
	ARRAY(struct open_frame) frames;
};

struct audit {
	struct trace *trace;
	unsigned checks;
	bool keeps_log; /* else a second pass makes one, should it be needed */
	struct audit_log log;
	struct details details;
	ARRAY(struct track_watch) tracks;
	ARRAY(struct queue) queues;
	struct names queue_keys;
	struct names names; /* of long work */
	ARRAY(struct open_frame) cut_frames;
	bool has_unordered_frames;
};

/* Checks that the trace has had are left out. Release the audit in any case. */
void audit_begin(struct audit *audit, struct trace *trace, unsigned checks);
unsigned audit_kinds(const struct audit *audit);

int audit_take(struct audit *audit, const struct event *event, const struct details *known);

/* It ignores what it does not need. `known` is NULL, or has been read for DETAIL_CORRELATION. */
static inline int audit_see(struct audit *audit, const struct event *event,
			    const struct details *known)
{
	return audit->checks && event->phase == 'X' ? audit_take(audit, event, known) : 0;
}

/* After the pass. 1 if the times of some events that it saw were false, 0, or -1. */
int audit_finish(struct audit *audit);
void audit_release(struct audit *audit);

/* Makes a pass for the checks that are still due, if any, and leaves the trace ready for more. */
int trace_audit(struct trace *trace, unsigned checks);

/*
 * A pass that leaves the trace ready for another, and audits it on the way. If it gives 1, some
 * times that the sink saw were false, and the caller starts over.
 */
int trace_scan_audited(struct trace *trace, const struct sink *sink, unsigned checks);

#endif
