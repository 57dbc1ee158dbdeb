/*
 * Finds what is wrong with an event but shows only beside others, in whatever order they come, and
 * leaves the cure in trace->amendments. Each check runs once for a trace, as part of rows_scan().
 */
#ifndef SPANS_AUDIT_AUDIT_H
#define SPANS_AUDIT_AUDIT_H

#include "spans/audit/leads.h"
#include "spans/audit/log.h"
#include "spans/rows.h"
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
	wide_picos reach;   /* the latest end */
	bool has_long_work; /* long enough to overrun */
	bool is_tangled;    /* some of its work may lie inside other work */
};

struct open_frame {
	struct log_entry entry;
	picos recorded;   /* its duration before any cut */
	bool is_unclosed; /* it lasts as long as its caller, or did last longer */
};

struct track_watch {
	/* Of its latest work. */
	uint32_t queue; /* plus 1 */
	int32_t device;
	int64_t stream;
	ARRAY(struct open_frame) frames;
};

struct audit {
	struct trace *trace;
	unsigned checks;
	bool logs_work;     /* else a second pass does, should that be needed */
	struct leads leads; /* whether launches must be checked at all */
	struct audit_log log;
	ARRAY(struct track_watch) tracks;
	ARRAY(struct queue) queues;
	struct names queue_keys;
	struct names names; /* of long work */
	ARRAY(struct open_frame) cut_frames;
	bool has_unordered_frames;
};

/* Checks that the trace has had are left out. Release the audit in any case. */
void audit_begin(struct audit *audit, struct trace *trace, unsigned checks, bool logs_work);
/* What it needs to be shown. */
unsigned audit_kinds(const struct audit *audit);
uint64_t audit_facts(const struct audit *audit, enum kind kind, bool is_xla);
int audit_add(struct audit *audit, const struct rows *rows);
/* After the pass. 1 if it takes an audit that logs work to judge, 0 or -1. */
int audit_finish(struct audit *audit);
void audit_release(struct audit *audit);

#endif
