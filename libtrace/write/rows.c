/* One row for each event, as CSV or JSON Lines. */
#include "write/chrome/json_args.h"
#include "write/escape.h"
#include "write/export.h"
#include "write/privacy/environment.h"

#define ROW_FACTS (FACT(DEVICE) | FACT(STREAM) | FACT(CORRELATION))

/* In the order in which add_row() fills them. */
static const char *const columns[] = {
	"rank",   "pid",      "tid",         "process",  "thread",      "kind",
	"phase",  "category", "name",        "start_ns", "duration_ns", "unix_ns",
	"device", "stream",   "correlation", "id",       "args",
};

struct style {
	const struct export *export;
	bool is_csv;
	unsigned cell_flags;
};

/* Those of one batch. */
struct lines {
	struct style style;
	struct buffer out;
	size_t column;
	struct json_args args;
	struct buffer scratch;
};

static void begin_cell(struct lines *lines)
{
	if (!lines->style.is_csv) {
		buffer_add_text(&lines->out, lines->column ? TEXT(",\"") : TEXT("{\""));
		buffer_add_string(&lines->out, columns[lines->column]);
		buffer_add_text(&lines->out, TEXT("\":"));
	} else if (lines->column) {
		buffer_add_byte(&lines->out, ',');
	}
	lines->column++;
}

static void add_null(struct lines *lines)
{
	begin_cell(lines);
	if (!lines->style.is_csv)
		buffer_add_text(&lines->out, TEXT("null"));
}

static void add_text(struct lines *lines, struct text text)
{
	begin_cell(lines);
	if (lines->style.is_csv)
		escape_cell(&lines->out, text, ',', lines->style.cell_flags);
	else
		escape_json(&lines->out, text);
}

static void add_number(struct lines *lines, wide_picos number)
{
	if (number <= NO_NUMBER || number > INT64_MAX) {
		add_null(lines);
		return;
	}
	begin_cell(lines);
	buffer_add_i64(&lines->out, (int64_t)number);
}

static void add_id(struct lines *lines, struct track_id id)
{
	if (id.number == NO_NUMBER)
		add_text(lines, id.word);
	else
		add_number(lines, id.number);
}

static void add_nanoseconds(struct lines *lines, wide_picos time)
{
	begin_cell(lines);
	/* A thousand times as much has as many microseconds. */
	picos_write_us(&lines->out, time * (PICOS_PER_US / PICOS_PER_NS));
}

static void add_times(struct lines *lines, const struct event *event)
{
	bool is_timed = !(event->flags & EVENT_UNTIMED);
	wide_picos unix_time;

	if (is_timed)
		add_nanoseconds(lines, event->start - lines->style.export->period.start);
	else
		add_null(lines);
	add_nanoseconds(lines, event->duration);
	if (is_timed && unix_time_of(event->trace->base_ns, event->start, &unix_time))
		add_number(lines, picos_round_ns(unix_time));
	else
		add_null(lines);
}

static int add_link_id(void *context, const struct arg *extra)
{
	struct text id = extra->text;

	if (!text_is(extra->key, "id") && !text_is(extra->key, "id2") &&
	    !text_is(extra->key, "bind_id"))
		return 0;
	add_text(context, text_starts(id, "\"") ? (struct text){ id.data + 1, id.size - 2 } : id);
	return 1;
}

static int add_args(struct lines *lines, const struct event *event)
{
	if (!lines->style.is_csv)
		begin_cell(lines);
	lines->scratch.size = 0;
	json_args_open(&lines->args);
	if (copied_each_arg(event, json_args_add, &lines->args) < 0)
		return -1;
	json_args_add_implied(&lines->args, event);
	json_args_close(&lines->args);
	if (lines->style.is_csv)
		add_text(lines, buffer_text(&lines->scratch));
	return lines->scratch.failed ? -1 : 0;
}

static int add_row(void *style, void *part, const struct event *event)
{
	struct lines *lines = part;
	const struct track *track = event->track;
	struct facts facts;

	if (event->kind == KIND_METADATA)
		return 0;
	if (facts_read(&facts, event, ROW_FACTS) < 0)
		return -1;
	lines->style = *(const struct style *)style;
	lines->args.out = lines->style.is_csv ? &lines->scratch : &lines->out;
	lines->column = 0;
	add_number(lines, trace_rank(event->trace, track->process));
	add_id(lines, track->process->pid);
	add_id(lines, track->tid);
	add_text(lines, track->process->name);
	add_text(lines, track->name);
	add_text(lines, text_of(kind_name(event->kind)));
	add_text(lines, (struct text){ &event->phase, event->phase != '\0' });
	add_text(lines, event->category);
	add_text(lines, event->name);
	add_times(lines, event);
	add_number(lines, facts_number(&facts, FACT_DEVICE));
	add_number(lines, facts_number(&facts, FACT_STREAM));
	add_number(lines, facts_number(&facts, FACT_CORRELATION));

	int has_id = event_each_extra(event, add_link_id, lines);

	if (!has_id)
		add_null(lines);
	if (has_id < 0 || add_args(lines, event) < 0)
		return fail_memory(event->trace->error);
	buffer_add_string(&lines->out, lines->style.is_csv ? "\n" : "}\n");
	return 0;
}

static int commit(void *style, void *part)
{
	const struct export *export = ((struct style *)style)->export;
	struct buffer *out = &((struct lines *)part)->out;
	int status = out->failed ? fail_memory(export->trace->error)
				 : output_write(export->output, buffer_text(out));

	out->size = 0;
	return status;
}

static void release(void *part)
{
	struct lines *lines = part;

	buffer_release(&lines->out);
	json_args_release(&lines->args);
	buffer_release(&lines->scratch);
}

static int write_rows(struct export *export, bool is_csv)
{
	struct style style = { export, is_csv,
			       (export->raw ? CELL_RAW : 0) |
				       (export->output->is_terminal ? CELL_SHOWN : 0) };

	for (size_t i = 0; i < COUNT_OF(columns) && is_csv; i++) {
		buffer_add_string(&export->output->buffer, columns[i]);
		buffer_add_byte(&export->output->buffer, i + 1 < COUNT_OF(columns) ? ',' : '\n');
	}
	return export_scan(export, &(struct sink){ .context = &style,
						   .facts = ROW_FACTS,
						   .take = add_row,
						   .commit = commit,
						   .release = release,
						   .part_size = sizeof(struct lines) });
}

int export_as_csv(struct export *export)
{
	return write_rows(export, true);
}

int export_as_jsonl(struct export *export)
{
	return write_rows(export, false);
}
