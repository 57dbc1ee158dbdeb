#include "read/torch_trace/entry.h"

#include <ctype.h>

#include "base/hash.h"
#include "base/platform.h"
#include "read/json/lex.h"
#include "read/json/mend.h"
#include "trace/compile_marks.h"

/* What stands between a record's place in the source and its envelope. */
#define HEAD_END "] {\""

enum {
	DETAIL_SIZE_MAX = 1000,
	HEAD_SIZE_MAX = 400,
};

/* One record on its way to an entry. */
struct parse {
	struct entries *entries;
	struct entry entry;
	struct text body; /* the value of the envelope's first member */
	struct text payload;
};

enum verdict {
	DAMAGED,
	USELESS,
	USEFUL,
};

/* "V1225 13:32:53.457000 7021 torch/_dynamo/utils.py:2474] {...}" */
bool entry_head(struct text record, int64_t *pid, struct text *envelope)
{
	static const char shape[] = "V0000 00:00:00.000000 ";
	struct text line;
	struct text number;

	if (!text_split(&record, '\n', &line) || line.size < sizeof(shape) ||
	    !isupper((unsigned char)line.data[0]))
		return false;
	for (size_t i = 1; shape[i]; i++)
		if (shape[i] == '0' ? !isdigit((unsigned char)line.data[i])
				    : shape[i] != line.data[i])
			return false;
	line = text_from(line, sizeof(shape) - 1);
	if (!text_split(&line, ' ', &number) || !text_to_i64(number, pid) || *pid < 0)
		return false;

	const char *mark = line.size ? memchr(line.data, ']', line.size) : NULL;

	if (!mark || !text_starts(text_between(mark, text_end(line)), HEAD_END))
		return false;
	*envelope = text_between(mark + 2, text_end(line));
	return true;
}

bool entry_begins(char before, char after)
{
	return !before != !after || (before == '\n' && !json_is_space(after));
}

const char *entry_next(struct text text)
{
	const char *end = text_end(text);

	for (const char *at = text.data; at < end; at++) {
		if (*at)
			at += strcspn(at, "\n");
		if (at < end && at > text.data && entry_begins(at[-1], *at))
			return at;
		if (at + 1 < end && entry_begins(*at, at[1]))
			return at + 1;
	}
	return NULL;
}

uint64_t entry_phase_hash(const struct entry *entry)
{
	return hash_text(entry->record.name, entry->id_hash) | 1;
}

/* A padded copy that lasts as long as the entries; NULL if memory is short. */
static char *keep_padded(struct entries *entries, struct text text)
{
	char *copy = arena_alloc(&entries->arena, text.size + JSON_PADDING);

	entries->out_of_memory |= !copy;
	if (!copy)
		return NULL;
	memcpy(copy, text.data, text.size);
	memset(copy + text.size, 0, JSON_PADDING);
	return copy;
}

/* Python writes NaN and Infinity, which are not JSON. False if that is not what is wrong. */
static bool mend(struct parse *parse, struct text *json)
{
	const char *copy = keep_padded(parse->entries, *json);

	if (!copy)
		return false;

	struct mender mender = { .end = copy + json->size };
	bool is_whole = json_mend(&mender, json_space(copy)) && mender.repairs == REPAIR_BARE_WORD;

	parse->entries->out_of_memory |= mender.out.failed;
	copy = is_whole ? keep_padded(parse->entries, buffer_text(&mender.out)) : NULL;
	*json = (struct text){ copy, mender.out.size };
	parse->entry.repairs |= mender.repairs;
	buffer_release(&mender.out);
	return copy;
}

/* Whether `at` is within `json`, with only white space left. */
static bool ends(struct text json, const char *at)
{
	return at && at <= text_end(json) && json_space(at) >= text_end(json);
}

static struct text trim(struct text text)
{
	while (text.size && json_is_space(text.data[0]))
		text = text_from(text, 1);
	while (text.size && json_is_space(text.data[text.size - 1]))
		text.size--;
	return text;
}

static int64_t number_of(struct text value)
{
	int64_t number;

	return text_to_i64(value, &number) && number >= 0 ? number : NO_NUMBER;
}

/* Empty for anything but a string. */
static struct text string_of(struct parse *parse, struct text value)
{
	char *room = text_starts(value, "\"") ? keep_padded(parse->entries, value) : NULL;

	return room ? json_unescape(json_content(value), room) : TEXT("");
}

/* The members that follow an envelope's first, from the mark after that. */
static bool read_context(struct entry *entry, struct text envelope, const char *at)
{
	struct json_member member;

	entry->rank = entry->autograd = entry->frame = entry->compile = NO_NUMBER;
	while (json_next_member(&at, &member)) {
		if (text_is(member.key, "frame_id"))
			entry->frame = number_of(member.value);
		else if (text_is(member.key, "frame_compile_id"))
			entry->compile = number_of(member.value);
		else if (text_is(member.key, "compiled_autograd_id"))
			entry->autograd = number_of(member.value);
		else if (text_is(member.key, "rank"))
			entry->rank = number_of(member.value);
	}
	return ends(envelope, at);
}

static bool read_envelope(struct parse *parse, struct text envelope)
{
	const char *at = envelope.data;
	struct json_member member;

	if (!json_next_member(&at, &member))
		return false;
	parse->body = member.value;
	return read_context(&parse->entry, envelope, at);
}

/* Finds the end of a long body from behind, since what follows it has no braces as a rule. */
static bool skim_envelope(struct parse *parse, struct text envelope)
{
	const char *open = memchr(envelope.data + 1, '{', envelope.size - 1);
	const char *close = find_last_byte(envelope.data, '}', trim(envelope).size - 1);

	if (!open || !close || close < open || close[1] != ',')
		return false;
	parse->body = text_between(open, close + 1);
	return read_context(&parse->entry, envelope, close + 1);
}

static bool parse_event(struct parse *parse)
{
	struct record *record = &parse->entry.record;
	const char *at = json_space(parse->payload.data);
	const char *reached = at;

	if (at >= text_end(parse->payload) || *at != '{')
		return false;

	enum record_status status =
		record_parse(record, at, parse->entries->filter, &parse->entries->arena, &reached);

	parse->entries->out_of_memory |= status == RECORD_NO_MEMORY;
	return status == RECORD_READ && ends(parse->payload, text_end(record->raw)) &&
	       record_is_sound(record) && !(record->faults & FAULT_NO_START);
}

/* The id comes early among arguments that may be a great many. */
static uint64_t hash_compile_id(struct text event)
{
	static const char key[] = "\"" COMPILE_ID_KEY "\": \"";
	const char *found = text_find(event, key);
	struct text rest = found ? text_between(found + strlen(key), text_end(event)) : TEXT("");
	struct text id;

	return text_split(&rest, '"', &id) && !text_is(id, "None") ? hash_text(id, 0) | 1 : 0;
}

static enum verdict read_event(struct parse *parse)
{
	parse->entry.type = ENTRY_EVENT;
	parse->entry.id_hash = hash_compile_id(parse->payload);
	return parse_event(parse) || (mend(parse, &parse->payload) && parse_event(parse)) ? USEFUL
											  : DAMAGED;
}

/* Steps through a valid array. `*at` starts at its opening bracket. */
static bool next_item(const char **at, struct text *item)
{
	const char *begin = **at == ']' ? *at : json_space(*at + 1);
	unsigned traits = 0;
	const char *end = *begin == ']' ? NULL : json_value(begin, JSON_DEPTH_LIMIT, &traits);

	if (!end)
		return false;
	*item = text_between(begin, end);
	*at = json_space(end);
	return true;
}

/* ["train.py", 3] */
static enum verdict read_file_name(struct parse *parse)
{
	const char *at = parse->body.data;
	struct text name;
	struct text number;

	if (*at != '[' || !next_item(&at, &name) || !next_item(&at, &number))
		return DAMAGED;
	parse->entry.type = ENTRY_FILE_NAME;
	parse->entry.detail = string_of(parse, name);
	parse->entry.file = number_of(number);
	return USEFUL;
}

/* The last frame of its stack is the one that is compiled. */
static enum verdict read_start(struct parse *parse)
{
	struct text stack = json_find_member(parse->body, "stack");
	struct text frame = { 0 };

	if (text_starts(stack, "["))
		while (next_item(&stack.data, &frame))
			;
	if (!frame.size)
		return USELESS;
	parse->entry.type = ENTRY_START;
	parse->entry.detail = string_of(parse, json_find_member(frame, "name"));
	parse->entry.file = number_of(json_find_member(frame, "filename"));
	parse->entry.line = number_of(json_find_member(frame, "line"));
	return USEFUL;
}

/* Adds a message's lines as one, up to where its advice or its traceback begins. */
static void add_gist(struct buffer *out, struct text message, const char *separator)
{
	struct text line;

	while (out->size < DETAIL_SIZE_MAX && text_split(&message, '\n', &line)) {
		line = trim(line);
		if (text_starts(line, "Explanation:") || text_starts(line, "User code traceback") ||
		    text_starts(line, "User stack trace") || text_starts(line, "from user code"))
			break;
		if (line.size && out->size)
			buffer_add_string(out, separator);
		buffer_add_text(out, line);
	}
}

/* Its detail is what `scratch` holds. */
static enum verdict state_remark(struct parse *parse, const char *remark)
{
	struct entries *entries = parse->entries;
	struct text detail = buffer_text(&entries->scratch);

	if (detail.size > DETAIL_SIZE_MAX)
		for (detail.size = DETAIL_SIZE_MAX;
		     detail.size && (detail.data[detail.size] & 0xC0) == 0x80;)
			detail.size--;
	parse->entry.type = ENTRY_FACT;
	parse->entry.remark = remark;
	parse->entry.detail = arena_copy(&entries->arena, detail);
	entries->out_of_memory |= entries->scratch.failed || !parse->entry.detail.data;
	return USEFUL;
}

static enum verdict read_outcome(struct parse *parse)
{
	struct buffer *out = &parse->entries->scratch;
	const char *at = parse->body.data;
	struct text type = { 0 };
	struct text reason = { 0 };
	struct json_member member;
	bool has_code = true;

	/* PyTorch's whole configuration follows these three. */
	for (int found = 0; *parse->body.data == '{' && found < 3 && json_next_member(&at, &member);
	     found++) {
		if (text_is(member.key, "fail_type"))
			type = string_of(parse, member.value);
		else if (text_is(member.key, "fail_reason"))
			reason = string_of(parse, member.value);
		else if (text_is(member.key, "has_guarded_code"))
			has_code = !text_is(member.value, "false");
		else
			found--;
	}
	if (!at)
		return DAMAGED;
	if (!type.size)
		return state_remark(parse, has_code ? REMARK_COMPILED : REMARK_SKIPPED);
	buffer_add_text(out, type);
	buffer_add_byte(out, ':');
	add_gist(out, reason, " ");
	return state_remark(parse, REMARK_FAILED);
}

/* One reason to a line, or a JSON list of them. */
static enum verdict read_recompile(struct parse *parse)
{
	struct buffer *out = &parse->entries->scratch;
	struct text list = trim(parse->payload);
	unsigned traits = 0;

	if (text_starts(list, "[") && ends(list, json_value(list.data, 2, &traits)))
		for (struct text reason; next_item(&list.data, &reason);)
			add_gist(out, string_of(parse, reason), "; ");
	else
		add_gist(out, list, "; ");
	return state_remark(parse, REMARK_RECOMPILE);
}

static enum verdict read_artifact(struct parse *parse)
{
	struct text name = json_content(json_find_member(parse->body, "name"));
	bool is_hit = text_ends(name, "_cache_hit");

	if (text_is(name, "recompile_reasons"))
		return read_recompile(parse);
	if (text_is(name, "dynamo_graph_break_reason")) {
		add_gist(&parse->entries->scratch, parse->payload, " ");
		return state_remark(parse, REMARK_GRAPH_BREAK);
	}
	if (!is_hit && !text_ends(name, "_cache_miss"))
		return USELESS;
	buffer_add_text(&parse->entries->scratch, name);
	return state_remark(parse, is_hit ? REMARK_CACHE_HIT : REMARK_CACHE_MISS);
}

typedef enum verdict record_reader(struct parse *parse);

/* The first key of an envelope names its record. */
static record_reader *reader_of(struct text envelope)
{
	static const struct {
		const char *start;
		record_reader *read;
	} readers[] = {
		{ "{\"chromium_event\":", read_event },
		{ "{\"artifact\":", read_artifact },
		{ "{\"str\":", read_file_name },
		{ "{\"dynamo_start\":", read_start },
		{ "{\"compilation_metrics\":", read_outcome },
	};

	for (size_t i = 0; i < COUNT_OF(readers); i++)
		if (text_starts(envelope, readers[i].start))
			return readers[i].read;
	return NULL;
}

/* Whether another record begins within it. Every line is asked, and memmem() is slow to start. */
static bool holds_head(struct text envelope)
{
	for (const char *at; (at = memchr(envelope.data, HEAD_END[0], envelope.size));) {
		envelope = text_between(at, text_end(envelope));
		if (text_starts(envelope, HEAD_END))
			return true;
		envelope = text_from(envelope, 1);
	}
	return false;
}

bool entry_has_use_for_payload(struct text envelope)
{
	return reader_of(envelope) == read_event || text_find(envelope, "\"recompile_reasons\"") ||
	       text_find(envelope, "\"dynamo_graph_break_reason\"") || holds_head(envelope);
}

static enum verdict read_record(struct parse *parse, struct text record)
{
	struct text envelope;

	if (!entry_head(record, &parse->entry.pid, &envelope))
		return trim(record).size ? DAMAGED : USELESS;

	record_reader *read = reader_of(envelope);
	bool checks_all = !parse->entries->filter->skip;

	if (!read && !checks_all && text_ends(trim(envelope), "}") && !holds_head(envelope))
		return USELESS;
	parse->payload = text_between(text_end(envelope), text_end(record));
	parse->entries->scratch.size = 0;
	if (read == read_outcome && !checks_all && skim_envelope(parse, envelope) &&
	    read_outcome(parse) == USEFUL)
		return USEFUL;
	if (!read_envelope(parse, envelope) &&
	    !(mend(parse, &envelope) && read_envelope(parse, envelope)))
		return DAMAGED;
	return read ? read(parse) : USELESS;
}

static enum verdict add_record(struct entries *entries, struct text record, uint64_t offset)
{
	struct parse parse = { .entries = entries, .entry.offset = offset };
	enum verdict verdict = read_record(&parse, record);

	if (verdict == DAMAGED)
		parse.entry.type = record.data[0] ? ENTRY_DAMAGED : ENTRY_HOLE;
	if (verdict != USELESS && !array_push(&entries->list, parse.entry))
		entries->out_of_memory = true;
	return verdict;
}

/* After a log that was cut within a line, the next log begins on that line. */
static const char *find_joined(struct text record)
{
	struct text envelope;
	int64_t pid;

	if (!entry_head(record, &pid, &envelope) || !entry_has_use_for_payload(envelope))
		return NULL;
	for (const char *at = envelope.data;
	     (at = memchr(at + 1, 'V', (size_t)(text_end(record) - at - 1)));) {
		struct text head = text_between(at, text_end(record));

		head.size = head.size < HEAD_SIZE_MAX ? head.size : HEAD_SIZE_MAX;
		if (entry_head(head, &pid, &envelope))
			return at;
	}
	return NULL;
}

void entries_add(struct entries *entries, struct text record, uint64_t offset)
{
	const char *joined =
		add_record(entries, record, offset) == DAMAGED ? find_joined(record) : NULL;

	if (joined)
		add_record(entries, text_between(joined, text_end(record)),
			   offset + (uint64_t)(joined - record.data));
}

void entries_clear(struct entries *entries)
{
	entries->list.count = 0;
	arena_clear(&entries->arena);
}

void entries_release(struct entries *entries)
{
	array_release(&entries->list);
	arena_release(&entries->arena);
	buffer_release(&entries->scratch);
}
