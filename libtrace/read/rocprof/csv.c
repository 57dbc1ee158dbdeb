/* rocprofv3's CSV files: one alone, a set, or several that were joined with cat. */
#include <stdio.h>

#include "base/platform.h"
#include "input/parts.h"
#include "read/facts/decoding.h"
#include "read/format.h"
#include "read/rocprof/csv_table.h"
#include "read/rocprof/rocprof.h"

enum {
	READ_SIZE = 256 << 10,
	LINE_LIMIT = 16 << 20,
	/* The most lines that one marker's text may take. */
	MARKER_LINES_MAX = 64,
};

struct csv {
	struct rocprof rocprof;
	struct names runs;
	struct buffer bytes;
	struct buffer name;
	struct buffer marker; /* the lines so far of a record that goes on */
	size_t marker_lines;
	/* Of the file at hand. */
	const char *path;      /* NULL for the trace's own */
	uint64_t first_offset; /* of its events, which then count its lines */
	uint64_t line;
	struct csv_table table;
};

static int64_t number_in(const struct csv_row *row, enum column column)
{
	int64_t number;

	return text_to_i64(text_trim_zero_fraction(row->cells[column]), &number) ? number
										 : NO_NUMBER;
}

/* "2", "Agent 2", or with rocprofv3's --agent-index, "GPU 0". */
static int64_t agent_in(const struct csv_row *row, enum column column)
{
	struct text cell = row->cells[column];
	const char *space = text_find(cell, " ");
	int64_t number;

	if (!space)
		return number_in(row, column);
	if (!text_to_i64(text_between(space + 1, text_end(cell)), &number) || number < 0 ||
	    number >= AGENT_OF_DEVICE)
		return NO_NUMBER;
	return text_starts(cell, "GPU") ? AGENT_OF_DEVICE + number : number;
}

static struct device_task task_in(const struct csv_row *row, enum column agent)
{
	return (struct device_task){ agent_in(row, agent), number_in(row, COLUMN_STREAM),
				     number_in(row, COLUMN_QUEUE),
				     number_in(row, COLUMN_CORRELATION) };
}

static int add_dispatch(struct csv *csv, struct item *item, const struct csv_row *row)
{
	struct dispatch dispatch = { .task = task_in(row, COLUMN_AGENT),
				     .shared_memory = number_in(row, COLUMN_SHARED_MEMORY),
				     .registers = number_in(row, COLUMN_REGISTERS) };

	for (int i = 0; i < 3; i++) {
		dispatch.grid[i] = number_in(row, COLUMN_GRID + i);
		dispatch.block[i] = number_in(row, COLUMN_BLOCK + i);
	}
	return rocprof_add_dispatch(&csv->rocprof, item, &dispatch);
}

static struct text free_text(struct csv *csv, const struct csv_row *row, enum column column)
{
	struct text text = row->cells[column];

	if (!row->has_doubled_quotes)
		return text;
	csv->name.size = 0;
	for (size_t i = 0; i < text.size; i += text.data[i] == '"' ? 2 : 1)
		buffer_add_byte(&csv->name, text.data[i]);
	return buffer_text(&csv->name);
}

static int add_record(struct csv *csv, const struct csv_row *row)
{
	struct error *error = csv->rocprof.relay->trace->error;
	enum table_kind kind = csv->table.kind;
	uint32_t run = 0;
	struct item item;

	if (row->cells[COLUMN_RUN].size &&
	    names_intern(&csv->runs, row->cells[COLUMN_RUN], &run, error) < 0)
		return -1;
	csv->rocprof.run = run;
	if (kind == TABLE_AGENTS)
		return rocprof_add_agent(
			&csv->rocprof,
			&(struct agent){ number_in(row, COLUMN_NODE),
					 text_is(row->cells[COLUMN_AGENT_TYPE], "GPU"), NO_NUMBER,
					 row->cells[COLUMN_PRODUCT],
					 number_in(row, COLUMN_CORES) });
	item_begin(&item, NULL, csv->first_offset + csv->line);
	item.name = kind == TABLE_COPIES
			    ? row->cells[COLUMN_DIRECTION]
			    : free_text(csv, row,
					kind == TABLE_KERNELS ? COLUMN_KERNEL : COLUMN_FUNCTION);
	item.start_ns = number_in(row, COLUMN_START);
	item.end_ns = number_in(row, COLUMN_END);
	if (csv->name.failed)
		return fail_memory(error);
	if (kind == TABLE_KERNELS)
		return add_dispatch(csv, &item, row);
	if (kind == TABLE_CALLS)
		return rocprof_add_call(&csv->rocprof, &item,
					&(struct host_call){ row->cells[COLUMN_DOMAIN],
							     number_in(row, COLUMN_PID),
							     number_in(row, COLUMN_TID),
							     number_in(row, COLUMN_CORRELATION) });

	struct device_task task = task_in(row, COLUMN_DESTINATION);

	return rocprof_add_copy(&csv->rocprof, &item, &task, agent_in(row, COLUMN_SOURCE),
				NO_NUMBER);
}

static bool read_record(const struct csv *csv, struct text line, struct csv_row *row)
{
	if (!csv_read_row(&csv->table, line, row))
		return false;
	if (csv->table.kind == TABLE_AGENTS)
		return number_in(row, COLUMN_NODE) != NO_NUMBER;
	return number_in(row, COLUMN_START) != NO_NUMBER &&
	       number_in(row, COLUMN_END) != NO_NUMBER &&
	       (!row->has_stray_quotes || rocprof_is_marker(row->cells[COLUMN_DOMAIN]));
}

static void note_bad_line(struct csv *csv)
{
	char place[300];

	snprintf(place, sizeof(place), "line %llu%s%s",
		 (unsigned long long)(csv->line - csv->marker_lines), csv->path ? " of " : "",
		 csv->path ? csv->path : "");
	trace_note(csv->rocprof.relay->trace, &cause_bad_record, NO_OFFSET, text_of(place));
	csv->marker.size = csv->marker_lines = 0;
}

/* For a line that is no record by itself. A marker's text can have line breaks. */
static int take_odd_line(struct csv *csv, struct text line, bool begins_marker)
{
	struct csv_row row;

	if (begins_marker && csv->marker_lines)
		note_bad_line(csv);
	if (!begins_marker && (!csv->marker_lines || csv->marker_lines == MARKER_LINES_MAX)) {
		note_bad_line(csv);
		return 0;
	}
	if (csv->marker_lines++)
		buffer_add_byte(&csv->marker, '\n');
	buffer_add_text(&csv->marker, line);
	if (csv->marker.failed)
		return fail_memory(csv->rocprof.relay->trace->error);
	if (!read_record(csv, buffer_text(&csv->marker), &row))
		return 0;
	csv->marker.size = csv->marker_lines = 0;
	return add_record(csv, &row);
}

static bool is_wanted(const struct csv *csv)
{
	return csv->table.kind == TABLE_CALLS ? relay_wants(csv->rocprof.relay, ROCPROF_HOST_KINDS)
					      : csv->table.kind != TABLE_OTHER;
}

static int take_line(struct csv *csv, struct text line)
{
	struct csv_row row;

	csv->line++;
	line.size -= text_ends(line, "\r");
	if (!is_wanted(csv)) {
		csv_read_header(&csv->table, line);
		return 0;
	}
	if (!line.size && !csv->marker_lines)
		return 0;

	bool is_record = read_record(csv, line, &row);

	if (!is_record && (csv->marker_lines || !csv_read_header(&csv->table, line)))
		return take_odd_line(csv, line, rocprof_is_marker(row.cells[COLUMN_DOMAIN]));
	if (csv->marker_lines)
		note_bad_line(csv);
	return is_record ? add_record(csv, &row) : 0;
}

static int read_lines(struct csv *csv, struct stream *stream)
{
	struct error *error = csv->rocprof.relay->trace->error;
	struct buffer *bytes = &csv->bytes;

	bytes->size = 0;
	for (ssize_t got = READ_SIZE; got == READ_SIZE;) {
		char *room = buffer_room(bytes, READ_SIZE);

		got = room ? stream_read(stream, room, READ_SIZE, error) : fail_memory(error);
		if (got < 0)
			return -1;

		const char *last_break = find_last_byte(room, '\n', (size_t)got);
		const char *end = got < READ_SIZE ? room + got
				  : last_break    ? last_break + 1
						  : bytes->data;
		struct text line;

		for (struct text rest = text_between(bytes->data, end);
		     text_split(&rest, '\n', &line);)
			if (take_line(csv, line) < 0)
				return -1;
		bytes->size = (size_t)(room + got - end);
		memmove(bytes->data, end, bytes->size);
		if (bytes->size > LINE_LIMIT)
			return fail(error, "a line is longer than 16 MiB, which is the limit");
	}
	if (csv->marker_lines)
		note_bad_line(csv);
	return 0;
}

static struct csv_table first_table(struct text head)
{
	struct csv_table table = { 0 };
	struct text line;

	if (text_split(&head, '\n', &line))
		csv_read_header(&table,
				(struct text){ line.data, line.size - text_ends(line, "\r") });
	return table;
}

/* `path` is NULL for the trace's own stream. */
static int read_file(struct csv *csv, struct stream *stream, const char *path)
{
	struct trace *trace = csv->rocprof.relay->trace;

	csv->path = path;
	csv->line = 0;
	csv->table = (struct csv_table){ 0 };
	if (read_lines(csv, stream) < 0)
		return -1;
	if (!path)
		return trace_check_ending(trace, stream_extent(stream));
	if (stream_ending(stream) != STREAM_WHOLE)
		trace_note(trace, &cause_bad_record, NO_OFFSET, text_of(path));
	return 0;
}

static int read_parts(struct csv *csv, bool reads_agents)
{
	struct trace *trace = csv->rocprof.relay->trace;
	int status = 0;

	for (size_t i = 0; i < trace->parts->list.count && !status; i++) {
		const struct part *part = &trace->parts->list.items[i];
		struct stream *stream = parts_open(trace->parts, part, trace->error);

		if (!stream)
			return -1;
		csv->table = first_table(stream_head(stream));
		csv->first_offset = (uint64_t)(i + 1) << 44;
		if (csv->table.kind == TABLE_OTHER && !reads_agents)
			trace_note(trace, &cause_bad_record, NO_OFFSET, text_of(part->path));
		else if ((csv->table.kind == TABLE_AGENTS) == reads_agents && is_wanted(csv))
			status = read_file(csv, stream, part->path);
		stream_close(stream);
	}
	csv->first_offset = 0;
	return status;
}

static int csv_scan(struct trace *trace, struct stream *stream, const struct sink *sink)
{
	struct relay relay = { .trace = trace, .feed.sink = sink };
	struct csv csv = { .rocprof.relay = &relay };

	trace->producer = "rocprofv3";

	bool failed = read_parts(&csv, true) < 0 || read_file(&csv, stream, NULL) < 0 ||
		      read_parts(&csv, false) < 0 || relay_finish(&relay) < 0;

	rocprof_release(&csv.rocprof);
	relay_release(&relay);
	names_release(&csv.runs);
	buffer_release(&csv.bytes);
	buffer_release(&csv.name);
	buffer_release(&csv.marker);
	return -failed;
}

static int csv_bid(struct text head)
{
	return first_table(head).kind == TABLE_OTHER ? 0 : 90;
}

const struct format format_rocprof_csv = {
	.name = "rocprof-csv",
	.traits = FORMAT_HAS_ROWS | FORMAT_STARTS_SLOWLY,
	.bid = csv_bid,
	.scan = csv_scan,
	.read_facts = facts_from_args,
	.each_arg = item_each_arg,
};
