/*
 * One trace on its way to another format. A survey learns what only the end of a file can tell;
 * a second pass then hands each selected event to a writer.
 */
#ifndef WRITE_EXPORT_H
#define WRITE_EXPORT_H

#include "spans/derived.h"
#include "spans/selector.h"
#include "trace/sink.h"
#include "write/lanes.h"
#include "write/output.h"
#include "write/period.h"

struct export
{
	struct trace *trace;
	struct output *output;
	struct selector selector;
	bool raw;             /* do not guard CSV cells */
	struct lanes *lanes;  /* or NULL */
	struct period period; /* of all events, selected or not */
	wide_picos shift;     /* what to add to a time; whole nanoseconds */
	/* By process: the device of its work, UNNUMBERED if that says none, or NO_NUMBER with no
	 * work. */
	ARRAY(int64_t) devices;
	size_t launchers;       /* processes that have launches */
	ARRAY(bool) launches;   /* by process: it is one of them */
	ARRAY(bool) is_stream;  /* by track: it has a GPU's work */
	struct derived derived; /* lines to add; may be empty */
};

/* Release the export even if this fails. */
int export_init(struct export *export, struct trace *trace, struct output *output);
void export_release(struct export *export);

/* The first pass. */
int export_survey(struct export *export, enum lanes_rule rule);
/* The last pass, for a sink that has only its callbacks and facts set. It warns if there is nothing
 * to write. */
int export_scan(struct export *export, const struct sink *sink);

/* Whether to draw flows from launches to their work, which a trace with flows has already. */
bool export_adds_flows(const struct export *export);
/* The device that a process stands for, or NO_NUMBER. */
int64_t export_device(const struct export *export, const struct process *process);
/* Whether a process has device work that does not say on which device. */
bool export_lacks_device(const struct export *export, const struct process *process);
/* Who recorded a process, for a copy that could not tell. */
const char *export_producer(const struct export *export, const struct process *process);
/* The Unix time of the output's zero, or NO_NUMBER. */
int64_t export_base_ns(const struct export *export);

/* Fails unless every time, once shifted, fits in 64 bits of nanoseconds. */
int export_check_nanoseconds(const struct export *export);

/* What to call a process or thread: its name, else its id. */
void export_add_label(struct buffer *out, struct text name, struct track_id id);
/* The same, with the labels that tell Kineto's processes apart. */
void export_add_process_label(struct buffer *out, const struct process *process);

/* Formats whose writer needs nothing else. Each runs the last pass. */
int export_as_chrome(struct export *export);
int export_as_perfetto(struct export *export);
int export_as_xplane(struct export *export);
int export_as_csv(struct export *export);
int export_as_jsonl(struct export *export);

#endif
