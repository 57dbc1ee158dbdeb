#include "read/chrome/log.h"

#include "read/json/lex.h"
#include "trace/losses.h"

static bool counts_some(struct text line, const char *label)
{
	const char *at = text_find(line, label);
	uint64_t count;

	return at && text_leading_u64(text_between(at + strlen(label), text_end(line)), &count) &&
	       count;
}

static bool kineto_lost_events(struct text line)
{
	return text_find(line, "Exceeded max GPU buffer count") ||
	       text_find(line, "CollectTrace stopped by") ||
	       counts_some(line, "stopped early? = ") ||
	       (counts_some(line, "Dropped ") && text_find(line, " records"));
}

/* An XPlane's own lists, as a conversion keeps them. */
static bool xla_lost_events(struct text line)
{
	return text_find(line, "dropped");
}

/* Kineto's lines begin with a level, a time, a thread and "File.cpp:12] ". */
static struct text without_prefix(struct text line)
{
	const char *bracket = text_find(line, "] ");

	return bracket ? text_between(bracket + 2, text_end(line)) : line;
}

static void read_log(struct trace *trace, struct text key, struct text lines)
{
	bool is_kineto = text_is(key, "WARNING") || text_is(key, "ERROR") || text_is(key, "INFO");
	bool is_xla =
		text_is(key, "warnings") || text_is(key, "errors") || text_is(key, LOSSES_KEY);
	struct text line;

	if ((!is_kineto && !is_xla) || !text_starts(lines, "["))
		return;
	while (json_next_element(&lines.data, &line)) {
		line = json_content(line);
		if (loss_note(trace, line))
			continue;
		if (is_kineto ? kineto_lost_events(line) : xla_lost_events(line))
			trace_note(trace, &cause_dropped_events, NO_OFFSET,
				   is_kineto ? without_prefix(line) : line);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): JSON_DEPTH_LIMIT bounds it. */
void log_note_losses(struct trace *trace, struct text key, struct text value)
{
	struct json_member member;
	struct text header;

	read_log(trace, key, value);
	if (!text_is(key, "mergedTraces") || !text_starts(value, "["))
		return;
	while (json_next_element(&value.data, &header))
		if (text_starts(header, "{"))
			while (json_next_member(&header.data, &member))
				log_note_losses(trace, member.key, member.value);
}
