/* The checks of an audit, each of which judges its log. */
#ifndef SPANS_AUDIT_CHECKS_H
#define SPANS_AUDIT_CHECKS_H

#include "spans/audit/audit.h"

struct early_work {
	struct log_entry work;
	wide_picos launch_start;
	wide_picos launch_end;
};

struct false_starts {
	ARRAY(struct early_work) list;
};

/* Lists the work whose start is false, and flags it in the amendments, as it does thread grids. */
int launches_check(struct audit *audit, struct false_starts *starts);

/* It passes over the work that is flagged so far. */
int overruns_cut(struct audit *audit);

/* Moves each to where its stream had room for it. Overruns must have been cut. */
int false_starts_place(struct audit *audit, struct false_starts *starts);

/* Frames that come in order of time are judged at once; frames_cut() sorts any others. */
int frames_see(struct audit *audit, const struct span *frame, int64_t caller);
int frames_cut(struct audit *audit);

static inline wide_picos entry_end(const struct log_entry *entry)
{
	return entry->start + entry->duration;
}

static inline bool entry_is_retimed(const struct audit *audit, const struct log_entry *entry)
{
	const struct amendment *amendment =
		amendments_find(&audit->trace->amendments, entry->offset);

	return amendment && (amendment->flags & EVENT_RETIMED);
}

/* The amendment of an entry whose time is false. NULL is a failure. */
struct amendment *audit_retime(struct audit *audit, const struct log_entry *entry);

#endif
