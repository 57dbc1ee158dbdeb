/* The table of `mltrace-info`, and the same facts laid out for people. */
#include <mltrace/info.h>
#include <stdlib.h>

#include "analysis/ask.h"
#include "analysis/census.h"
#include "base/human.h"
#include "base/options.h"
#include "base/utf8.h"
#include "result/table.h"
#include "trace/session.h"

enum {
	PATH,
	FORMAT,
	COMPRESSION,
	PRODUCER,
	RANK,
	WORLD_SIZE,
	DEVICES,
	DEVICE_NAME,
	SPAN,
	STEPS,
	FIRST_STEP,
	LAST_STEP,
	EVENTS,
	KINDS, /* one column each, in the order of enum kind */
	STATUS = KINDS + KIND_METADATA,
	DAMAGE,
	COLUMN_COUNT,
};

#define COLUMN(name, type, help)                                                                   \
	{                                                                                          \
		name, MLTRACE_##type, 0, help, NULL, 0                                             \
	}
#define KIND(kind, name, help) [KINDS + KIND_##kind] = COLUMN(name "_count", INTEGER, help)

static const struct mltrace_column columns[COLUMN_COUNT] = {
	[PATH] = COLUMN("file", TEXT, "the trace"),
	[FORMAT] = COLUMN("format", TEXT, "chrome, xplane or paddle"),
	[COMPRESSION] = COLUMN("compression", TEXT, "gzip, xz, zstd, bzip2 or lz4, if any"),
	[PRODUCER] = COLUMN("producer", TEXT, "the profiler that wrote it, if that can be told"),
	[RANK] = COLUMN("rank", INTEGER, "the rank, if the file records one"),
	[WORLD_SIZE] = COLUMN("world_size", INTEGER, "the ranks in the job, if recorded"),
	[DEVICES] = COLUMN("devices", INTEGER, "how many devices did work"),
	[DEVICE_NAME] = COLUMN("device_name", TEXT, "their model, if recorded"),
	[SPAN] = COLUMN("span_ns", NANOSECONDS, "from the first start to the last end"),
	[STEPS] = COLUMN("steps", INTEGER, "how many different steps are marked"),
	[FIRST_STEP] = COLUMN("first_step", INTEGER, "the lowest step number"),
	[LAST_STEP] = COLUMN("last_step", INTEGER, "the highest"),
	[EVENTS] = COLUMN("events", INTEGER, "all events but metadata"),
	KIND(KERNEL, "kernel", "kernels"),
	KIND(MEMCPY, "memcpy", "copies to, from and between devices"),
	KIND(MEMSET, "memset", "fills of device memory"),
	KIND(LAUNCH, "launch", "runtime and driver calls"),
	KIND(OP, "op", "the framework's ops"),
	KIND(ANNOTATION, "annotation", "spans that the program named"),
	KIND(PYTHON, "python", "Python frames"),
	KIND(STEP, "step", "step markers"),
	KIND(DERIVED, "derived", "spans drawn over device work"),
	KIND(COUNTER, "counter", "samples of counters"),
	KIND(INSTANT, "instant", "events with no length"),
	KIND(FLOW, "flow", "ends of arrows"),
	KIND(OTHER, "other", "events of no known kind"),
	[STATUS] = COLUMN("status", TEXT, "whole, flawed (--strict would fail) or partial"),
	[DAMAGE] = COLUMN("damage", TEXT, "what is wrong, with semicolons between causes"),
};

static const char *const statuses[] = {
	[SEVERITY_NOTICE] = "whole",
	[SEVERITY_FLAW] = "flawed",
	[SEVERITY_PARTIAL] = "partial",
};

struct info {
	struct question question;
	struct mltrace_table *table;
	struct buffer report;
	/* Of the trace at hand. */
	const struct census *census;
	struct buffer device_name;
	struct buffer damage;
	enum severity severity;
};

static void summarize(struct info *info, const struct trace *trace)
{
	const struct names *names = &info->census->device_names;

	info->device_name.size = info->damage.size = 0;
	info->severity = SEVERITY_NOTICE;
	for (uint32_t i = 0; i < names_count(names); i++)
		buffer_printf(&info->device_name, "%s%.*s", i ? ", " : "",
			      TEXT_ARGS(names_text(names, i)));
	for (size_t i = 0; i < trace->notes.count; i++) {
		const struct note *note = &trace->notes.items[i];

		if (note->cause->severity == SEVERITY_NOTICE)
			continue;
		if (note->cause->severity > info->severity)
			info->severity = note->cause->severity;
		buffer_add_string(&info->damage, info->damage.size ? "; " : "");
		note_describe(note, &info->damage);
	}
}

static void set_string(struct mltrace_table *table, size_t column, const char *string)
{
	if (string && *string)
		table_set_text(table, column, text_of(string));
}

static void set_number(struct mltrace_table *table, size_t column, int64_t number)
{
	if (number != NO_NUMBER)
		table_set_integer(table, column, number);
}

static void add_row(struct info *info, const struct trace *trace)
{
	const struct census *census = info->census;
	struct mltrace_table *table = info->table;

	table_add_row(table);
	set_string(table, PATH, trace->path);
	set_string(table, FORMAT, trace->format->name);
	set_string(table, COMPRESSION, trace->compression);
	set_string(table, PRODUCER, trace->producer);
	set_number(table, RANK, trace->rank);
	set_number(table, WORLD_SIZE, census->world_size);
	set_number(table, DEVICES, (int64_t)census->devices.count);
	set_string(table, DEVICE_NAME, buffer_string(&info->device_name));
	if (census->has_span)
		table_set_time(table, SPAN, census->span);
	set_number(table, STEPS, census->steps);
	set_number(table, FIRST_STEP, census->first_step);
	set_number(table, LAST_STEP, census->last_step);
	set_number(table, EVENTS, census->events);
	for (size_t kind = 0; kind < KIND_METADATA; kind++)
		set_number(table, KINDS + kind, census->counts[kind]);
	set_string(table, STATUS, statuses[info->severity]);
	set_string(table, DAMAGE, buffer_string(&info->damage));
}

/* A name must not start a line of its own in the report. */
static void add_untrusted(struct buffer *out, const char *string)
{
	size_t start = out->size;

	buffer_add_string(out, string);
	buffer_string(out);
	if (!out->failed) {
		utf8_defuse(out->data + start);
		out->size = start + strlen(out->data + start);
	}
}

static void begin_line(struct buffer *out, const char *label)
{
	buffer_printf(out, "\n  %-10s", label);
}

static void report_origin(struct info *info, const struct trace *trace)
{
	const struct census *census = info->census;
	struct buffer *out = &info->report;

	begin_line(out, "format");
	buffer_add_string(out, trace->format->name);
	if (trace->compression)
		buffer_printf(out, ", compressed with %s", trace->compression);
	begin_line(out, "producer");
	buffer_add_string(out, trace->producer ? trace->producer : "unknown");
	if (trace->rank != NO_NUMBER) {
		begin_line(out, "rank");
		buffer_add_i64(out, trace->rank);
		if (census->world_size != NO_NUMBER)
			buffer_printf(out, " of %lld", (long long)census->world_size);
	}
	begin_line(out, "devices");
	buffer_add_u64(out, census->devices.count);
	if (census->devices.count && info->device_name.size) {
		buffer_add_string(out, " (");
		add_untrusted(out, buffer_string(&info->device_name));
		buffer_add_byte(out, ')');
	}
}

static void report_content(const struct census *census, struct buffer *out)
{
	struct buffer count = { 0 };

	if (census->has_span) {
		begin_line(out, "span");
		human_time(out, census->span);
	}
	begin_line(out, "steps");
	human_count(out, census->steps);
	if (census->first_step != census->last_step)
		buffer_printf(out, " (numbers %lld to %lld)", (long long)census->first_step,
			      (long long)census->last_step);
	else if (census->first_step != NO_NUMBER)
		buffer_printf(out, " (number %lld)", (long long)census->first_step);
	begin_line(out, "events");
	human_count(&count, census->events);
	buffer_add_text(out, buffer_text(&count));

	int width = (int)count.size;

	for (enum kind kind = 0; kind < KIND_METADATA; kind++) {
		if (!census->counts[kind])
			continue;
		count.size = 0;
		human_count(&count, census->counts[kind]);
		begin_line(out, "");
		buffer_printf(out, "%*s  %s", width, buffer_string(&count), kind_name(kind));
	}
	out->failed |= count.failed;
	buffer_release(&count);
}

static void add_report(struct info *info, const struct trace *trace)
{
	struct buffer *out = &info->report;

	buffer_add_string(out, out->size ? "\n" : "");
	add_untrusted(out, trace->path);
	report_origin(info, trace);
	report_content(info->census, out);
	begin_line(out, "status");
	buffer_add_string(out, statuses[info->severity]);
	if (info->damage.size) {
		begin_line(out, "damage");
		add_untrusted(out, buffer_string(&info->damage));
	}
	buffer_add_byte(out, '\n');
}

static int begin(const struct question *question, void *census, struct trace *trace,
		 struct needs *needs)
{
	(void)question;
	census_begin(census, trace, needs);
	return 0;
}

static int end(struct question *question, void *census, struct trace *trace,
	       const struct store *store)
{
	struct info *info = (struct info *)question;

	(void)store;
	if (census_end(census) < 0)
		return -1;
	info->census = census;
	summarize(info, trace);
	add_row(info, trace);
	add_report(info, trace);
	return info->report.failed || info->device_name.failed || info->damage.failed
		       ? fail_memory(trace->error)
		       : 0;
}

static int answer(struct question *question, struct mltrace_table **result)
{
	struct info *info = (struct info *)question;
	struct mltrace_table *table = info->table;

	info->table = NULL;
	table_set_report(table, buffer_text(&info->report));
	return table_finish(table, NULL, result, &question->session->error);
}

static void release(struct question *question)
{
	struct info *info = (struct info *)question;

	mltrace_table_free(info->table);
	buffer_release(&info->report);
	buffer_release(&info->device_name);
	buffer_release(&info->damage);
}

static const struct question_type type = {
	.tool = "mltrace-info",
	.scan_size = sizeof(struct census),
	.begin = begin,
	.add_rows = census_add_rows,
	.add_header = census_add_header,
	.end = end,
	.release_scan = census_release,
	.answer = answer,
	.release = release,
};

struct question *info_question(struct mltrace *session, const struct mltrace_info_options *options)
{
	struct info *info = question_new(&type, sizeof(*info), session);
	struct error *error = &session->error;
	struct mltrace_info_options given;
	struct column_choice choice;

	if (!info || options_copy(&given, sizeof(given), options, error) < 0 ||
	    columns_choose(&choice, columns, COLUMN_COUNT, NULL, given.columns, error) < 0 ||
	    (!(info->table = table_new(columns, &choice)) && fail_memory(error))) {
		free(info);
		return NULL;
	}
	return &info->question;
}

const struct mltrace_column *mltrace_info_column(size_t index)
{
	return index < COLUMN_COUNT ? &columns[index] : NULL;
}

int mltrace_info(struct mltrace *handle, const struct mltrace_info_options *options,
		 struct mltrace_table **table)
{
	return ask_for_table(handle, info_question(handle, options), table);
}
