/* One file: its tracks, what its header says, and what is wrong with it. */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include "base/bulk.h"
#include "base/dictionary.h"
#include "base/names.h"
#include "trace/amendments.h"
#include "trace/event.h"
#include "trace/format.h"
#include "trace/origin.h"
#include "trace/setting.h"

#define NO_NUMBER INT64_MIN
/* A device or stream that a copy says is unknown, so that no id may stand in for it. */
#define UNNUMBERED (-1)
#define TRACKS_LIMIT 1000000
#define ARG_KEYS_MAX 4

/* A Chrome pid or tid. "42" and 42 are the same id. */
struct track_id {
	int64_t number;   /* NO_NUMBER for a word */
	struct text word; /* otherwise empty */
};

static inline bool track_id_equal(struct track_id a, struct track_id b)
{
	return a.number == b.number && text_equal(a.word, b.word);
}

/*
 * A Chrome process or an XPlane plane. Planes and lines have the pids, tids, names and sort indexes
 * that jax.profiler's JSON gives them, and planes that it leaves out get pids that it does not use.
 * A Chrome trace may name a process or thread after its events, so read names when a pass is over.
 */
struct process {
	uint32_t index;
	struct track_id pid;
	struct text name;
	struct text labels;
	int64_t sort_index;   /* each of these may be NO_NUMBER */
	int64_t device;       /* from its name, or "device" in process_name's args */
	int64_t stream;       /* from its name: TensorFlow 1 has a process for each */
	int64_t rank;         /* in a merged trace: "rank" in process_name's args */
	const char *producer; /* of its first file, if a copy records that; else NULL */
	unsigned role;        /* the readers' own */
};

/* A thread or a stream. */
struct track {
	uint32_t index;
	struct process *process;
	struct track_id tid;
	struct text name;
	int64_t sort_index; /* or NO_NUMBER */
	int64_t stream;     /* from its name, or NO_NUMBER */
	/* The track whose overlaps this one holds: "lane_of" in thread_name's args. Else NULL. */
	struct track *lane_of;
	unsigned role; /* the readers' own */
};

enum severity {
	SEVERITY_NOTICE,  /* nothing is wrong with the file */
	SEVERITY_FLAW,    /* mended, or lost by the producer; a strict run fails */
	SEVERITY_PARTIAL, /* part of the input could not be read; a strict run fails */
};

/* A reason to warn. Define each as a static constant: its address is its identity. */
struct cause {
	enum severity severity;
	const char *message;
};

/* The profiler lost device events. On a TPU, a span of this name marks the hole. */
extern const struct cause cause_dropped_events;
#define DROPPED_EVENTS_MARKER "Trace Buffers Dropped"

#define NO_OFFSET UINT64_MAX

struct note {
	const struct cause *cause;
	uint64_t count; /* the most that one pass met */
	uint64_t count_in_pass;
	uint64_t first_offset;
	char detail[400]; /* of the first */
};

/* What one thread of a pass keeps for itself. */
struct thread_memory {
	struct name_cache names;
	struct buffer scratch[8]; /* the readers' own */
};

struct parts;

struct trace {
	struct mltrace *session;
	struct error *error;
	struct bulk bulk;
	unsigned threads;
	size_t grain;          /* how many spans make one thread's job */
	struct stream *stream; /* borrowed */
	/* Where a reader keeps what another program has made of the file, for as long as it is
	 * listed. */
	struct stream **exported;
	const struct parts *parts; /* its other files, or NULL */
	const char *file_name;     /* the last part of the path */
	const char *path;          /* for people: "run.tar:host.xplane.pb", "standard input" */
	size_t places; /* how many it takes among the inputs: 1, but a saved state stands for its
			  traces */
	const struct format *format;
	/* "gzip", "xz" and so on, or NULL. */
	const char *compression;
	int64_t file_step; /* the step that its file name gives, or NO_NUMBER */
	/* It begins as Kineto's and Paddle's files do, whose flows only restate correlation ids. */
	bool has_schema_version;
	struct origin origin;

	/* These are complete once one pass is over. */
	const char *producer; /* "Kineto", "XLA", "Paddle", ..., or NULL */
	int64_t rank;         /* as recorded, or NO_NUMBER; see trace_rank() */
	int64_t base_ns;      /* the Unix time of the clock's zero, or NO_NUMBER */
	/* Those met, wanted or not. Of an XPlane's, only those on the lines that were read. */
	_Atomic unsigned kinds_seen;
	bool has_fine_origin; /* the readers' own, as are the next two */
	wide_picos fine_origin;
	bool has_collective_rows;
	ARRAY(struct process *) processes;
	ARRAY(struct track *) tracks;
	ARRAY(struct note) notes;
	struct amendments amendments;
	struct setting setting;
	struct dictionary names;     /* of events, and the texts of facts */
	const struct text *arg_keys; /* see FACT_ARG */
	unsigned passes;             /* finished so far */
	/* A reader sets this when it fails, having called no sink, on a file of some other kind. */
	bool not_a_trace;

	struct names process_keys;
	struct names track_keys;
	struct names texts;
	struct arena arena;
	struct thread_memory *thread_memory;
	size_t thread_memories;
	bool note_lost;
};

void trace_init(struct trace *trace, struct mltrace *session, const char *path);
void trace_release(struct trace *trace);

/* Makes trace->stream give its first byte next. With `again`, that can be done once more. */
int trace_rewind(struct trace *trace, bool again);
/* Notes or refuses a cut or corrupt compressed stream that ended after `size` bytes. */
int trace_check_ending(struct trace *trace, uint64_t size);

/* Fails in a strict session if the trace has shown a flaw. */
int trace_check_strictly(struct trace *trace);

/* The process's own rank, else the file's, else the file's place. `process` may be NULL. */
int64_t trace_rank(const struct trace *trace, const struct process *process);

/* Ranks that a reader has counted from the spare one move with it. */
void trace_set_spare_rank(struct trace *trace, int64_t rank);

/* A time on a clock whose zero is `base_ns`. False if the clock does not tell the date. */
bool unix_time_of(int64_t base_ns, wide_picos time, wide_picos *unix_time);

/* Whether launches with EVENT_STAND_IN are this trace's kernels. Known once a pass is over. */
static inline bool trace_uses_stand_ins(const struct trace *trace)
{
	return !(trace->kinds_seen & KINDS_DEVICE);
}

/* Who recorded a process, or NULL. */
static inline const char *process_producer(const struct trace *trace, const struct process *process)
{
	return process->producer ? process->producer : trace->producer;
}

#define LEGACY_PYTORCH "PyTorch legacy"

static inline bool producer_is_paddle(const char *producer)
{
	return producer && producer[0] == 'P' && !strcmp(producer, "Paddle");
}

/* A file as Paddle wrote it shows this by its first bytes; any other, by its events. */
static inline bool trace_is_paddle(const struct trace *trace)
{
	return producer_is_paddle(trace->producer);
}

static inline bool trace_format_is(const struct trace *trace, enum format_traits trait)
{
	return trace->format->traits & trait;
}

static inline void trace_see_kinds(struct trace *trace, unsigned kinds)
{
	if (kinds & ~trace->kinds_seen)
		trace->kinds_seen |= kinds;
}

/* The number in trace->names of some text of an event. `known` may be NULL. */
static inline int trace_number(const struct event *event, struct text text, name_number *known,
			       uint32_t *number)
{
	struct trace *trace = event->trace;

	*number = (known ? atomic_load_explicit(known, memory_order_acquire) : 0) - 1;
	if (*number != UINT32_MAX)
		return 0;
	if (dictionary_number(&trace->names, &trace->thread_memory[event->thread].names, text,
			      number, trace->error) < 0)
		return -1;
	if (known)
		atomic_store_explicit(known, *number + 1, memory_order_release);
	return 0;
}

/*
 * Counts one more case of a cause; the session warns of each cause once. `detail` may be empty.
 * During a pass, only a reader's ordered code may call it, or a sink's `event`.
 */
void trace_note(struct trace *trace, const struct cause *cause, uint64_t offset,
		struct text detail);
/* "message: detail (3 times, first at byte 120)" */
void note_describe(const struct note *note, struct buffer *out);

/* For readers. They find or add, the result never moves, and NULL is a failure. */
struct process *trace_process(struct trace *trace, struct track_id pid);
struct track *trace_track(struct trace *trace, struct process *process, struct track_id tid);
/* Sets `kept` to a copy that lasts as long as the trace. */
int trace_keep(struct trace *trace, struct text text, struct text *kept);

#endif
