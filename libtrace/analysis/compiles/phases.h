/* The phases of compilation in a trace, whichever way its producer wrote them. */
#ifndef ANALYSIS_PHASES_H
#define ANALYSIS_PHASES_H

#include "base/pattern.h"
#include "trace/trace.h"

#define NO_TAG UINT32_MAX

enum fact {
	FACT_IS_SOURCE,
	FACT_IS_RECOMPILE,
	FACT_IS_GRAPH_BREAK,
	FACT_IS_CACHE_HIT,
	FACT_IS_CACHE_MISS,
	/* The outcomes, from best to worst. */
	FACT_IS_COMPILED,
	FACT_IS_SKIPPED,
	FACT_IS_FAILED,
	FACT_COUNT,
};

/* Whether a phase is a whole compile, of the sort that Strobelight would start sampling for. */
enum compile_role {
	COMPILE_PART,
	COMPILE_WHOLE,
	COMPILE_NESTED, /* one, but inside another */
};

/* Names and frames are numbers in the sink's `names`. A frame that is not known is "". */
struct phase {
	wide_picos start;
	picos duration;
	uint32_t name;
	uint32_t frame;
	const struct track *track;
	/* For the work of XLA's helper threads, the thread that waits for it; else `track`. */
	const struct track *home;
	uint32_t parent; /* the tag of the innermost phase around it, or NO_TAG */
	picos taken;     /* from that one's self time, or without one, from the time outside */
	enum compile_role role;
	bool is_xla;
	/* The run of XLA's compiler that it is in, from 1; 0 if tracing set that run off. */
	uint32_t xla_run;
	bool is_unfinished;
	bool is_selected;  /* by the session's selection */
	bool frame_passes; /* the pattern for frames */
};

/* They come by process, then in order of time, parents first. */
struct phase_sink {
	void *context;
	struct names *names;
	struct pattern *frames; /* NULL: all pass */
	/* `tag` starts as NO_TAG. */
	int (*phase)(void *context, const struct phase *phase, uint32_t *tag);
	/* Optional. Only for frames that pass. `detail` lasts for the call. */
	int (*fact)(void *context, const struct track *track, uint32_t frame, enum fact fact,
		    struct text detail);
};

/* By Strobelight's rule: it must match at the start of an id. NULL gives NULL. */
int phases_frame_pattern(struct pattern **pattern, const char *source, struct error *error);

/* One pass, in bounded memory. */
int phases_scan(struct trace *trace, const struct phase_sink *sink);

#endif
