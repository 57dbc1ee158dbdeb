/*
 * What producers mean by their events. An event is first given a category: its own if that says
 * enough, else one that follows from its track and its arguments. The category gives its kind.
 */
#ifndef READ_DIALECT_H
#define READ_DIALECT_H

#include "trace/trace.h"

struct category {
	struct text name;
	enum kind kind;
	unsigned flags;       /* enum event_flags */
	const char *producer; /* NULL if several use it */
	/* Where the event's name decides: what else it can be, and the function that tells. */
	unsigned other_kinds;
	void (*refine)(struct event *event);
};

/* Whose conventions a process follows, told by its name. */
enum process_role {
	PROCESS_UNNAMED,
	PROCESS_PLAIN,
	PROCESS_XLA_CPU,
	PROCESS_XLA_HOST, /* any other host plane */
	PROCESS_XLA_GPU,
	PROCESS_XLA_TPU,
	PROCESS_XLA_DEVICE, /* any other device plane */
	PROCESS_STREAMS, /* device work: Ascend's, TensorFlow 1's, the legacy PyTorch profiler's */
	PROCESS_CALLS,   /* Ascend's runtime, or HIP */
	PROCESS_NESTED_CALLS, /* HSA */
	PROCESS_MARKERS,      /* ROCTx */
	PROCESS_COLLECTIVES,  /* Ascend's: a row of collectives, over rows that restate their tasks
			       */
	PROCESS_LABELLED_DEVICE, /* Kineto's, whose events all have a category */
	PROCESS_COPY,            /* restates another process's time */
};

enum track_role {
	TRACK_UNNAMED,
	TRACK_PLAIN,
	TRACK_STREAM,
	TRACK_XLA_OPS,
	TRACK_COLLECTIVES,
	/* From here on they restate the time of other tracks. */
	TRACK_DERIVED,
	TRACK_PROGRAMS,
	TRACK_STEPS,
};

/* The arguments whose presence tells XLA's events apart. */
enum mark {
	MARK_KERNEL = 1 << 0,
	MARK_MEMCPY = 1 << 1,
	MARK_MEMSET = 1 << 2,
	MARK_NOT_KERNEL = 1 << 3,
	MARK_CORRELATION = 1 << 4,
	MARK_HLO_OP = 1 << 5,
	MARK_STEP = 1 << 6,
	MARK_FRAMEWORK_OP = 1 << 7,
	MARK_EAGER = 1 << 8,     /* only with a value other than 0 */
	MARK_AGGREGATE = 1 << 9, /* our JSON's "num_occurrences" */
	/* Not an argument: JAX's JSON lacked kernel_details until late 2025. */
	MARK_DETAILS_OPTIONAL = 1 << 10,
	MARK_GRAPH = 1 << 11,
	MARK_ROCPROF = 1 << 12, /* its true times are arguments */
};

/* NULL if the name alone does not say what an event is; dialect_infer() then does. */
const struct category *dialect_category(struct text name);

/* The kinds that a span of this category can turn out to have. */
static inline unsigned category_kinds(const struct category *category)
{
	return KIND_BIT(category->kind) | category->other_kinds;
}

/* The mark that an argument of this name sets, or 0. */
unsigned dialect_mark(struct text key);

/* These keep the name, and work out the role, and the device or stream. */
int dialect_name_process(struct trace *trace, struct process *process, struct text name);
int dialect_name_track(struct trace *trace, struct track *track, struct text name);

/* For a copy's record of who made a process. An empty name is none. */
int dialect_name_producer(struct trace *trace, struct process *process, struct text name);

/* Kineto tells a device by a label such as "GPU 0", and Ascend numbers it so. */
int dialect_label_process(struct trace *trace, struct process *process, struct text labels);
bool dialect_is_device(const struct process *process);

static inline bool dialect_may_be_collective_task(struct text name)
{
	return text_starts(name, "hcom_");
}

/* Whether classifying a span would be guessing until more of the file's tracks are named. */
bool dialect_needs_names(const struct trace *trace, const struct track *track,
			 const struct category *known, struct text name);

/* A collective's task on a stream is no more work if the collective has a row of its own. */
const struct category *dialect_settle(const struct trace *trace, const struct track *track,
				      const struct category *inferred, struct text name);

/* Safe on many threads. */
const struct category *dialect_infer(const struct track *track, struct text name, unsigned marks);
/* The enum inferred of device work that ROCm's tracer has named. */
unsigned dialect_rocprof_task(struct text name, bool is_copy);
/* The kinds that dialect_infer() can give on a track, if no event has other marks than these. */
unsigned dialect_track_kinds(const struct track *track, unsigned possible_marks);
unsigned dialect_process_kinds(const struct process *process, unsigned possible_marks);

/* Sets a span's kind, flags and portable category. Safe on many threads. */
void dialect_apply(struct event *event, const struct category *category);
/* Tells the trace what a span of this category shows about it. Call it in order. */
void dialect_reveal(struct trace *trace, const struct category *category);

static inline bool dialect_tells_producer(const struct trace *trace,
					  const struct category *category)
{
	return !trace->producer && category->producer;
}

/* What readers of more than one format report. */
extern const struct cause cause_impossible_duration;
extern const struct cause cause_bad_utf8;
extern const struct cause cause_never_ended;
extern const struct cause cause_never_begun;

#endif
