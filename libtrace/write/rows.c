/* One row for each event, as CSV or JSON Lines. */
#include "write/chrome/json_args.h"
#include "write/escape.h"
#include "write/export.h"
#include "write/privacy/environment.h"

#define ROW_DETAILS                                                                                \
	(DETAIL_BIT(DETAIL_DEVICE) | DETAIL_BIT(DETAIL_STREAM) | DETAIL_BIT(DETAIL_CORRELATION))

/* In the order in which add_row() fills them. */
static const char *const columns[] = {
	"rank",   "pid",      "tid",         "process",  "thread",      "kind",
	"phase",  "category", "name",        "start_ns", "duration_ns", "unix_ns",
	"device", "stream",   "correlation", "id",       "args",
};

struct rows {
	struct export *export;
	struct buffer *out;
	bool is_csv;
	unsigned cell_flags;
	size_t column;
	struct details details;
	struct json_args args;
	struct buffer scratch;
};

static void begin_cell(struct rows *rows)
{
	if (!rows->is_csv) {
		buffer_add_text(rows->out, rows->column ? TEXT(",\"") : TEXT("{\""));
		buffer_add_string(rows->out, columns[rows->column]);
		buffer_add_text(rows->out, TEXT("\":"));
	} else if (rows->column) {
		buffer_add_byte(rows->out, ',');
	}
	rows->column++;
}

static void add_null(struct rows *rows)
{
	begin_cell(rows);
	if (!rows->is_csv)
		buffer_add_text(rows->out, TEXT("null"));
}

static void add_text(struct rows *rows, struct text text)
{
	begin_cell(rows);
	if (rows->is_csv)
		escape_cell(rows->out, text, ',', rows->cell_flags);
	else
		escape_json(rows->out, text);
}

static void add_number(struct rows *rows, wide_picos number)
{
	if (number <= NO_NUMBER || number > INT64_MAX) {
		add_null(rows);
		return;
	}
	begin_cell(rows);
	buffer_add_i64(rows->out, (int64_t)number);
}

static void add_id(struct rows *rows, struct track_id id)
{
	if (id.number == NO_NUMBER)
		add_text(rows, id.word);
	else
		add_number(rows, id.number);
}

static void add_nanoseconds(struct rows *rows, wide_picos time)
{
	begin_cell(rows);
	/* A thousand times as much has as many microseconds. */
	picos_write_us(rows->out, time * (PICOS_PER_US / PICOS_PER_NS));
}

static void add_times(struct rows *rows, const struct event *event)
{
	bool is_timed = !(event->flags & EVENT_UNTIMED);
	wide_picos unix_time;

	if (is_timed)
		add_nanoseconds(rows, event->start - rows->export->period.start);
	else
		add_null(rows);
	add_nanoseconds(rows, event->duration);
	if (is_timed && unix_time_of(event->trace->base_ns, event->start, &unix_time))
		add_number(rows, picos_round_ns(unix_time));
	else
		add_null(rows);
}

static void add_detail(struct rows *rows, enum detail detail)
{
	add_number(rows,
		   details_have(&rows->details, detail) ? rows->details.number[detail] : NO_NUMBER);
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

static int add_args(struct rows *rows, const struct event *event)
{
	if (!rows->is_csv)
		begin_cell(rows);
	rows->scratch.size = 0;
	json_args_open(&rows->args);
	if (copied_each_arg(event, json_args_add, &rows->args) < 0)
		return -1;
	json_args_add_implied(&rows->args, event);
	json_args_close(&rows->args);
	if (rows->is_csv)
		add_text(rows, buffer_text(&rows->scratch));
	return rows->scratch.failed ? -1 : 0;
}

static int add_row(void *context, const struct event *event, const struct seat *seat)
{
	struct rows *rows = context;
	const struct track *track = event->track;

	(void)seat;
	if (event->kind == KIND_METADATA)
		return 0;
	if (details_read(&rows->details, event, ROW_DETAILS) < 0)
		return -1;
	rows->column = 0;
	add_number(rows, trace_rank(event->trace, track->process));
	add_id(rows, track->process->pid);
	add_id(rows, track->tid);
	add_text(rows, track->process->name);
	add_text(rows, track->name);
	add_text(rows, text_of(kind_name(event->kind)));
	add_text(rows, (struct text){ &event->phase, event->phase != '\0' });
	add_text(rows, event->category);
	add_text(rows, event->name);
	add_times(rows, event);
	add_detail(rows, DETAIL_DEVICE);
	add_detail(rows, DETAIL_STREAM);
	add_detail(rows, DETAIL_CORRELATION);

	int has_id = event_each_extra(event, add_link_id, rows);

	if (!has_id)
		add_null(rows);
	if (has_id < 0 || add_args(rows, event) < 0)
		return fail_memory(event->trace->error);
	buffer_add_string(rows->out, rows->is_csv ? "\n" : "}\n");
	return output_flush_if_full(rows->export->output);
}

static int write_rows(struct export *export, bool is_csv)
{
	struct rows rows = { .export = export, .out = &export->output->buffer, .is_csv = is_csv };

	rows.cell_flags =
		(export->raw ? CELL_RAW : 0) | (export->output->is_terminal ? CELL_SHOWN : 0);
	rows.args.out = is_csv ? &rows.scratch : rows.out;
	for (size_t i = 0; i < COUNT_OF(columns) && is_csv; i++) {
		buffer_add_string(rows.out, columns[i]);
		buffer_add_byte(rows.out, i + 1 < COUNT_OF(columns) ? ',' : '\n');
	}

	int status = export_scan(export, &(struct export_sink){ &rows, add_row, NULL });

	details_release(&rows.details);
	json_args_release(&rows.args);
	buffer_release(&rows.scratch);
	return status;
}

int export_as_csv(struct export *export)
{
	return write_rows(export, true);
}

int export_as_jsonl(struct export *export)
{
	return write_rows(export, false);
}
