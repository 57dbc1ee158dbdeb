/* One event, as every reader presents it. All its text is borrowed for the length of one call. */
#ifndef TRACE_EVENT_H
#define TRACE_EVENT_H

#include "base/picos.h"
#include "trace/kind.h"

struct trace;
struct track;

enum event_flags {
	/* It has no start, or one that its producer never set. Count it, but do not place it. */
	EVENT_UNTIMED = 1 << 0,
	/* A kernel that may enclose others on its track (TPU, CPU XLA): it costs its self time. */
	EVENT_NESTS = 1 << 1,
	/* A launch that is the kernel if the trace has no device work. See event_kernel_name(). */
	EVENT_STAND_IN = 1 << 2,
	/* The producer says how this kernel or launch ran: op by op, or in a compiled graph. */
	EVENT_EAGER = 1 << 3,
	EVENT_STATIC = 1 << 4,
	/* Its category is one that only PyTorch writes. */
	EVENT_PYTORCH = 1 << 5,
	/* Classified by XLA's conventions, whether read from an XPlane or from JSON. */
	EVENT_XLA = 1 << 6,
	/* Of kind `other`, but a host call that PyTorch's tables list (Kineto's overhead). */
	EVENT_OVERHEAD = 1 << 7,
	/* A kernel that was a stand-in until its trace was merged with others. */
	EVENT_ON_HOST = 1 << 8,
	/* Its raw JSON is two records: a B and its E. */
	EVENT_PAIRED = 1 << 9,
	/* Its times were false, and are no longer those in `raw`. See spans/audit/. */
	EVENT_RETIMED = 1 << 10,
	/* A kernel whose arguments give its grid in threads, not blocks. */
	EVENT_GRID_IN_THREADS = 1 << 11,
	/* Device work on a track that is not one stream, where it may overlap in any way. */
	EVENT_UNQUEUED = 1 << 12,
	/* Derived spans that say more: one run of an XLA program, and a step as a device ran it. */
	EVENT_PROGRAM_RUN = 1 << 13,
	EVENT_DEVICE_STEP = 1 << 14,
	/* A kernel that communicates, whatever its name. */
	EVENT_COLLECTIVE = 1 << 15,
	/* Its raw JSON has bytes that are not UTF-8. A span keeps only the flags above this. */
	EVENT_BAD_UTF8 = 1 << 16,
	/* event_each_extra() is known to find nothing. */
	EVENT_NO_EXTRAS = 1 << 17,
	/* No reader made it, so it has no arguments. */
	EVENT_MADE_UP = 1 << 18,
};

/* Where a text that recurs keeps its number in trace->names, plus 1. */
typedef _Atomic uint32_t name_number;

struct event {
	wide_picos start; /* on the file's clock */
	picos duration;
	enum kind kind;
	unsigned flags;
	/* Chrome's letter. 'X' is any span with a length, a B/E pair or XPlane event included. */
	char phase;
	struct text name;
	struct text category;          /* the producer's; may be empty */
	struct text portable_category; /* see event_portable_category() */
	struct trace *trace;
	/* Where it belongs. For a slice that we once moved to a lane, its first track. */
	struct track *track;
	uint64_t occurrences; /* above 1 for an aggregate, whose duration is their sum */
	uint64_t offset;      /* in the unpacked file: unique, and the same in every pass */

	/*
	 * The record in the trace's own format. Chrome: the object, mended to valid JSON if the
	 * sink reads args; for a B/E pair, "B,E". XPlane: the payload of the XEvent.
	 */
	struct text raw;
	/* The rest is for the functions here and in facts.h. */
	struct text args;
	const void *source;
	uint64_t lacks;           /* facts that it is known not to have */
	name_number *name_number; /* optional, and shared by the events of one name */
	unsigned thread;          /* that is delivering it */
};

enum arg_type {
	ARG_STRING, /* text: unescaped */
	ARG_INT,    /* integer */
	ARG_UINT,   /* natural */
	ARG_DOUBLE, /* real */
	ARG_BYTES,  /* text: opaque */
	ARG_JSON,   /* text: a number, array, object, true, false or null, as written */
};

struct arg {
	struct text key;
	enum arg_type type;
	bool shared; /* it comes from XPlane metadata, not from the event itself */
	union {
		struct text text;
		int64_t integer;
		uint64_t natural;
		double real;
	};
	name_number *text_number; /* optional */
};

/* 0 goes on. Anything else stops the visit and becomes its result. `arg` lasts for the call. */
typedef int arg_visitor(void *context, const struct arg *arg);

/*
 * Parses the arguments, in file order. Of a repeated key the last counts. For an XPlane they are
 * "long_name" where the event is shown under another, the metadata's stats, then its own.
 * Last come those that the rest of the file implies. Unless the sink has set `reads_args`, they
 * may stop early at damage. -1 may also mean that memory is short.
 */
int event_each_arg(const struct event *event, arg_visitor *visit, void *context);

/* The members of a Chrome event that the model lacks, such as id, bp and s, all as ARG_JSON. */
int event_each_extra(const struct event *event, arg_visitor *visit, void *context);

/* An integer however it is spelt: JAX's JSON has only strings. Negative ones wrap in the first. */
bool arg_to_u64(const struct arg *arg, uint64_t *value);
bool arg_to_i64(const struct arg *arg, int64_t *value);

/* The name as a kernel: for a stand-in, "matmul" of "matmul kernel launch". */
struct text event_kernel_name(const struct event *event);

/*
 * A category under which any reader classifies the event as it is now, with no help from its
 * track or the rest of the file. Writers store it: as "cat" in JSON, and in an XPlane as the
 * metadata's stat "cat". It is the producer's own where that is enough.
 */
struct text event_portable_category(const struct event *event);

/* Device work in a stream, unlike the kernels of a TPU or a CPU. */
static inline bool event_is_on_gpu(const struct event *event)
{
	return (KIND_BIT(event->kind) & KINDS_DEVICE) &&
	       !(event->flags & (EVENT_NESTS | EVENT_ON_HOST));
}

/* A CUDA graph that was recorded in one piece: it keeps a device busy, but is no kernel. */
static inline bool event_is_whole_graph(const struct event *event)
{
	return event->kind == KIND_OTHER && (event->flags & EVENT_STATIC);
}

/* Whether a sink that asked for these kinds gets it. */
static inline bool event_is_wanted(const struct event *event, unsigned kinds)
{
	return (kinds & KIND_BIT(event->kind)) ||
	       ((event->flags & EVENT_STAND_IN) && (kinds & KIND_BIT(KIND_KERNEL))) ||
	       (event_is_whole_graph(event) && (kinds & KINDS_GRAPHS));
}

static inline wide_picos event_end(const struct event *event)
{
	return event->start + event->duration;
}

#endif
