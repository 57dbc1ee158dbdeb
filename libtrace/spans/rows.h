/* A pass in which threads turn events into spans, and hand them over a batch at a time. */
#ifndef SPANS_ROWS_H
#define SPANS_ROWS_H

#include "spans/span.h"
#include "trace/earliest.h"

/* What a pass is to find. Those of several questions add up. All zeros is nothing. */
struct needs {
	unsigned kinds; /* of the spans that are to stream by */
	uint64_t facts[KIND_COUNT];
	struct text arg_keys[ARG_KEYS_MAX]; /* see FACT_ARG */
	bool numbers_names;                 /* else a span's name is known only to rows_name() */
	bool self_times;                    /* kernels that nest get FACTS_CLOCK */
	bool selects;                       /* sets `selected` */
	bool checks_all;                    /* as in struct sink */
	bool orders_ties;                   /* likewise */
	bool reads_setting;                 /* likewise */
	bool again;                         /* likewise */
	unsigned audits;                    /* enum audit_checks */
	unsigned watched_kinds;             /* warn if one of these is listed twice */

	/* For a store; see store.h. */
	bool links;
	unsigned stored_kinds;   /* beyond KINDS_HOST and KINDS_DEVICE */
	bool finds_earliest;     /* look at events of every kind, for store->earliest */
	bool ignores_steps;      /* then only markers may know theirs */
	bool warns_of_no_launch; /* see cause_no_launch */
};

void needs_add_facts(struct needs *needs, unsigned kinds, uint64_t facts);

/* Spans in the order of the pass. There may be more than were asked for. */
struct rows {
	struct trace *trace;
	const struct span *spans;
	size_t count;
	const int64_t *facts;
	size_t fact_words;
	const char *names;   /* NULL if they are numbered */
	wide_picos earliest; /* known if the selection has a window */
	bool is_in_order;    /* they are known to be sorted as in a store */
};

/* It lasts as long as the rows. Unless names are numbered, a very long one is cut. */
struct text rows_name(const struct rows *rows, const struct span *span);

struct selector;

struct rows_sink {
	void *context;
	int (*add)(void *context, const struct rows *rows); /* one at a time; may be NULL */
	int (*header)(void *context, const struct process *process,
		      const struct arg *arg); /* as in struct sink */
	const struct selector *selector;      /* or NULL, and then all spans are selected */

	/* Results: of all events, and of those that no audit can move. */
	struct earliest earliest;
	struct earliest earliest_unmoved;
};

/* 1 if the audit then found that some times were false, so that another pass would differ; 0 or -1.
 */
int rows_scan(struct trace *trace, const struct needs *needs, struct rows_sink *sink);
/* Makes a pass for the checks that are still due, if any, and leaves the trace ready for more. */
int trace_audit(struct trace *trace, unsigned checks);

#endif
