/* The phases of compilation in a trace, whichever way its producer wrote them. */
#ifndef ANALYSIS_PHASES_H
#define ANALYSIS_PHASES_H

#include "base/pattern.h"
#include "trace/trace.h"

#define NO_TAG UINT32_MAX

enum remark {
	REMARK_IS_SOURCE,
	REMARK_IS_RECOMPILE,
	REMARK_IS_GRAPH_BREAK,
	REMARK_IS_CACHE_HIT,
	REMARK_IS_CACHE_MISS,
	/* The outcomes, from best to worst. */
	REMARK_IS_COMPILED,
	REMARK_IS_SKIPPED,
	REMARK_IS_FAILED,
	REMARK_COUNT,
};

/* Whether a phase is a whole compile, of the sort that Strobelight would start sampling for. */
enum compile_role {
	COMPILE_PART,
	COMPILE_WHOLE,
	COMPILE_NESTED, /* one, but inside another */
};

/* Names and frames are numbers in the clues' `names`. A frame that is not known is "". */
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
	struct pattern *frames; /* NULL: all pass */
	/* `tag` starts as NO_TAG. */
	int (*phase)(void *context, const struct phase *phase, uint32_t *tag);
	/* Optional. Only for frames that pass. `detail` lasts for the call. */
	int (*remark)(void *context, const struct track *track, uint32_t frame, enum remark remark,
		      struct text detail);
};

/* By Strobelight's rule: it must match at the start of an id. NULL gives NULL. */
int phases_frame_pattern(struct pattern **pattern, const char *source, struct error *error);

struct clues;

/* In bounded memory. It uses the clues up. */
int phases_find(struct trace *trace, struct clues *clues, const struct phase_sink *sink);

#endif
