/* rocprofv3's JSON: for each process, tables of names and then its records. */
#include "base/utf8.h"
#include "read/facts/decoding.h"
#include "read/format.h"
#include "read/json/cursor.h"
#include "read/json/lex.h"
#include "read/rocprof/rocprof.h"

#define TOP_KEY "rocprofiler-sdk-tool"

static const struct cause cause_broken = {
	SEVERITY_PARTIAL,
	"the JSON is cut short or damaged, so results cover only the records before that"
};

/* What a name belongs to. */
enum naming {
	NAME_OF_KERNEL,
	NAME_OF_MARKER,
	NAME_OF_KIND,
	NAME_OF_OPERATION,
	NAMINGS
};

struct reader {
	struct rocprof rocprof;
	struct json_cursor cursor;
	struct buffer scratch;
	struct names texts;
	/* Of the process at hand. */
	struct map names[NAMINGS]; /* numbers in `texts` */
	struct map registers;
	int64_t kinds;
	int64_t pid;
};

/* It gets one valid value, and gives 0 or -1. */
typedef int value_reader(struct reader *reader, struct text value);

/* Sets the values of the members that `keys` names between spaces, in that order. */
static void pick(struct text object, const char *keys, struct text *values)
{
	const char *at = object.data;
	struct json_member member;
	struct text key;

	while (text_starts(object, "{") && json_next_member(&at, &member)) {
		size_t place = 0;

		for (struct text rest = text_of(keys); text_split(&rest, ' ', &key); place++)
			if (text_equal(key, member.key))
				values[place] = member.value;
	}
}

static int64_t number_of(struct text value)
{
	int64_t number = NO_NUMBER;

	json_to_i64(value, &number);
	return number;
}

static int64_t number_in(struct text object, const char *key)
{
	return number_of(json_find_member(object, key));
}

/* It lasts until the next call. */
static struct text string_of(struct reader *reader, struct text value)
{
	reader->scratch.size = 0;

	char *room = buffer_room(&reader->scratch, value.size);

	return room && text_starts(value, "\"") ? json_unescape(json_content(value), room)
						: TEXT("");
}

static int keep_name(struct reader *reader, enum naming naming, uint64_t id, struct text value)
{
	struct text name = string_of(reader, value);
	uint64_t *slot = map_insert(&reader->names[naming], id);
	uint32_t number;

	if (!slot || reader->scratch.failed)
		return fail_memory(reader->cursor.error);
	if (names_intern(&reader->texts, name, &number, reader->cursor.error) < 0)
		return -1;
	*slot = number;
	return 0;
}

/* Empty if there is none. */
static struct text find_name(const struct reader *reader, enum naming naming, uint64_t id)
{
	const uint64_t *number = map_find(&reader->names[naming], id);

	return number ? names_text(&reader->texts, (uint32_t)*number) : TEXT("");
}

static uint64_t operation_id(int64_t kind, int64_t operation)
{
	return (uint64_t)kind << 32 ^ (uint64_t)operation;
}

static int read_agent(struct reader *reader, struct text object)
{
	enum {
		ID,
		TYPE,
		DEVICE,
		PRODUCT,
		CORES,
		MEMBERS
	};
	enum {
		TYPE_GPU = 2
	};
	struct text values[MEMBERS] = { 0 };

	pick(object, "id type gpu_index product_name cu_count", values);
	return rocprof_add_agent(
		&reader->rocprof,
		&(struct agent){ number_in(values[ID], "handle"),
				 number_of(values[TYPE]) == TYPE_GPU, number_of(values[DEVICE]),
				 string_of(reader, values[PRODUCT]), number_of(values[CORES]) });
}

static int read_symbol(struct reader *reader, struct text object)
{
	enum {
		ID,
		NAME,
		REGISTERS,
		MEMBERS
	};
	struct text values[MEMBERS] = { 0 };

	pick(object, "kernel_id formatted_kernel_name arch_vgpr_count", values);

	uint64_t *registers = map_insert(&reader->registers, (uint64_t)number_of(values[ID]));

	if (!registers)
		return fail_memory(reader->cursor.error);
	*registers = (uint64_t)number_of(values[REGISTERS]);
	return keep_name(reader, NAME_OF_KERNEL, (uint64_t)number_of(values[ID]), values[NAME]);
}

static int read_marker_text(struct reader *reader, struct text object)
{
	return keep_name(reader, NAME_OF_MARKER, (uint64_t)number_in(object, "key"),
			 json_find_member(object, "value"));
}

/* Kinds and their operations are numbered by their places. */
static int read_kind(struct reader *reader, struct text object)
{
	struct text operations = json_find_member(object, "operations");
	const char *at = operations.data;
	int64_t kind = reader->kinds++;
	int status =
		keep_name(reader, NAME_OF_KIND, (uint64_t)kind, json_find_member(object, "kind"));
	struct text name;

	for (int64_t i = 0;
	     !status && text_starts(operations, "[") && json_next_element(&at, &name); i++)
		status = keep_name(reader, NAME_OF_OPERATION, operation_id(kind, i), name);
	return status;
}

#define RECORD_KEYS                                                                                \
	"start_timestamp end_timestamp correlation_id stream_id thread_id kind operation "

enum {
	START,
	END,
	CORRELATION,
	STREAM,
	THREAD,
	KIND,
	OPERATION,
	FIRST_OWN
};

static void begin_record(const struct reader *reader, struct item *item, const struct text *values)
{
	item_begin(item, NULL, reader->cursor.at);
	item->name = find_name(reader, NAME_OF_OPERATION,
			       operation_id(number_of(values[KIND]), number_of(values[OPERATION])));
	item->start_ns = number_of(values[START]);
	item->end_ns = number_of(values[END]);
}

static int read_dispatch(struct reader *reader, struct text object)
{
	enum {
		KERNEL,
		AGENT,
		QUEUE,
		GRID,
		BLOCK,
		SHARED_MEMORY,
		MEMBERS
	};
	static const char *const axes[] = { "x", "y", "z" };
	struct text values[FIRST_OWN + 1] = { 0 };
	struct text info[MEMBERS] = { 0 };
	struct item item;

	pick(object, RECORD_KEYS "dispatch_info", values);
	pick(values[FIRST_OWN],
	     "kernel_id agent_id queue_id grid_size workgroup_size group_segment_size", info);
	begin_record(reader, &item, values);
	item.name = find_name(reader, NAME_OF_KERNEL, (uint64_t)number_of(info[KERNEL]));

	const uint64_t *registers = map_find(&reader->registers, (uint64_t)number_of(info[KERNEL]));

	if (!registers) {
		trace_note(reader->rocprof.relay->trace, &cause_bad_record, item.offset, TEXT(""));
		return 0;
	}

	struct dispatch dispatch = { .task = { number_in(info[AGENT], "handle"),
					       number_in(values[STREAM], "handle"),
					       number_in(info[QUEUE], "handle"),
					       number_in(values[CORRELATION], "internal") },
				     .shared_memory = number_of(info[SHARED_MEMORY]),
				     .registers = (int64_t)*registers };

	for (size_t i = 0; i < COUNT_OF(axes); i++) {
		dispatch.grid[i] = number_in(info[GRID], axes[i]);
		dispatch.block[i] = number_in(info[BLOCK], axes[i]);
	}
	return rocprof_add_dispatch(&reader->rocprof, &item, &dispatch);
}

static int read_copy(struct reader *reader, struct text object)
{
	enum {
		SOURCE = FIRST_OWN,
		DESTINATION,
		BYTES,
		MEMBERS
	};
	struct text values[MEMBERS] = { 0 };
	struct item item;

	pick(object, RECORD_KEYS "src_agent_id dst_agent_id bytes", values);
	begin_record(reader, &item, values);

	struct device_task task = { number_in(values[DESTINATION], "handle"),
				    number_in(values[STREAM], "handle"), NO_NUMBER,
				    number_in(values[CORRELATION], "internal") };

	return rocprof_add_copy(&reader->rocprof, &item, &task, number_in(values[SOURCE], "handle"),
				number_of(values[BYTES]));
}

static int read_call(struct reader *reader, struct text object)
{
	struct text values[FIRST_OWN] = { 0 };
	struct item item;

	pick(object, RECORD_KEYS, values);
	begin_record(reader, &item, values);

	struct host_call call = {
		find_name(reader, NAME_OF_KIND, (uint64_t)number_of(values[KIND])), reader->pid,
		number_of(values[THREAD]), number_in(values[CORRELATION], "internal")
	};
	struct text text = find_name(reader, NAME_OF_MARKER, (uint64_t)call.correlation);

	if (text.size && rocprof_is_marker(call.domain))
		item.name = text;
	return rocprof_add_call(&reader->rocprof, &item, &call);
}

/* With no reader, it passes over the value. */
static void read_array(struct reader *reader, value_reader *read)
{
	struct json_cursor *cursor = &reader->cursor;

	if (!read) {
		json_cursor_skip(cursor);
		return;
	}
	for (bool is_array = json_cursor_enter(cursor, '[');
	     is_array && json_cursor_next(cursor);) {
		struct text value = json_cursor_take(cursor);

		cursor->has_failed |= value.size && read(reader, value) < 0;
	}
}

static value_reader *reader_of_strings(const struct reader *reader, struct text key)
{
	if (text_is(key, "marker_api") && relay_wants(reader->rocprof.relay, ROCPROF_HOST_KINDS))
		return read_marker_text;
	return text_is(key, "buffer_records") ? read_kind : NULL;
}

static value_reader *reader_of_records(const struct reader *reader, struct text key)
{
	if (text_ends(key, "_api") && relay_wants(reader->rocprof.relay, ROCPROF_HOST_KINDS))
		return read_call;
	if (text_is(key, "memory_copy"))
		return read_copy;
	return text_is(key, "kernel_dispatch") ? read_dispatch : NULL;
}

static void read_arrays(struct reader *reader,
			value_reader *(*choose)(const struct reader *reader, struct text key))
{
	struct json_cursor *cursor = &reader->cursor;

	for (bool is_object = json_cursor_enter(cursor, '{');
	     is_object && json_cursor_next_member(cursor);)
		read_array(reader, choose(reader, text_of(cursor->key)));
}

enum {
	TABLES = 4
};

/* False, having read nothing, unless the member at hand is one of those that the records need. */
static bool read_table(struct reader *reader)
{
	struct text key = text_of(reader->cursor.key);

	if (text_is(key, "metadata"))
		reader->pid = number_in(json_cursor_take(&reader->cursor), "pid");
	else if (text_is(key, "agents"))
		read_array(reader, read_agent);
	else if (text_is(key, "kernel_symbols"))
		read_array(reader, read_symbol);
	else if (text_is(key, "strings"))
		read_arrays(reader, reader_of_strings);
	else
		return false;
	return true;
}

/* A script that sorts the keys puts the records before the tables, so they may have to wait. */
static void read_process(struct reader *reader)
{
	struct json_cursor *cursor = &reader->cursor;
	uint64_t waiting_at = 0;

	for (size_t tables = 0; json_cursor_next_member(cursor);) {
		bool is_records = !strcmp(cursor->key, "buffer_records");

		if (is_records && tables < TABLES)
			waiting_at = cursor->at;
		if (is_records && tables >= TABLES)
			read_arrays(reader, reader_of_records);
		else if (read_table(reader))
			tables++;
		else
			json_cursor_skip(cursor);
	}

	uint64_t end = cursor->at;

	if (waiting_at && !json_cursor_is_stuck(cursor)) {
		cursor->at = waiting_at;
		read_arrays(reader, reader_of_records);
		cursor->at = end;
	}
	for (size_t i = 0; i < NAMINGS; i++)
		map_release(&reader->names[i]);
	map_release(&reader->registers);
	names_release(&reader->texts);
	reader->kinds = 0;
	reader->rocprof.run++;
}

static void read_document(struct reader *reader)
{
	struct json_cursor *cursor = &reader->cursor;

	for (bool is_object = json_cursor_enter(cursor, '{');
	     is_object && json_cursor_next_member(cursor);) {
		bool is_list = !strcmp(cursor->key, TOP_KEY);

		if (!is_list)
			json_cursor_skip(cursor);
		for (is_list = is_list && json_cursor_enter(cursor, '[');
		     is_list && json_cursor_next(cursor);)
			if (json_cursor_enter(cursor, '{'))
				read_process(reader);
	}
}

static int json_scan(struct trace *trace, struct stream *stream, const struct sink *sink)
{
	struct relay relay = { .trace = trace, .feed.sink = sink };
	struct text head = stream_head(stream);
	struct reader reader = { .rocprof.relay = &relay,
				 .cursor = { .stream = stream,
					     .error = trace->error,
					     .at = head.size - utf8_without_mark(head).size } };
	struct json_cursor *cursor = &reader.cursor;

	trace->producer = "rocprofv3";
	cursor->has_failed = trace_check_ending(trace, stream_size(stream)) < 0;
	do /* files may have been joined with cat */
		read_document(&reader);
	while (json_cursor_has_more(cursor));
	if (cursor->is_broken)
		trace_note(trace, &cause_broken, cursor->at, TEXT(""));

	int status = cursor->has_failed ? -1 : relay_finish(&relay);

	rocprof_release(&reader.rocprof);
	relay_release(&relay);
	buffer_release(&cursor->window);
	buffer_release(&reader.scratch);
	return status;
}

static int json_bid(struct text head)
{
	const char *key = text_find(head, "\"");

	head = utf8_without_mark(head);
	while (head.size && json_is_space(head.data[0]))
		head = text_from(head, 1);
	return key && text_starts(head, "{") &&
			       text_starts(text_between(key + 1, text_end(head)), TOP_KEY "\"")
		       ? 100
		       : 0;
}

const struct format format_rocprof_json = {
	.name = "rocprof-json",
	.traits = FORMAT_SEEKS,
	.bid = json_bid,
	.scan = json_scan,
	.read_facts = facts_from_args,
	.each_arg = item_each_arg,
};
