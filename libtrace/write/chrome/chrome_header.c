#include "write/chrome/chrome_header.h"

#include "write/escape.h"

static const char *const list_keys[] = { "hostnames", "errors", "warnings" };

void chrome_header_release(struct chrome_header *header)
{
	spool_release(&header->members);
	for (size_t i = 0; i < COUNT_OF(header->lists); i++)
		buffer_release(&header->lists[i]);
	buffer_release(&header->member);
}

static int keep(struct chrome_header *header, struct buffer *text, struct error *error)
{
	size_t size = text->size;

	text->size = 0;
	return text->failed ? fail_memory(error)
			    : spool_append(&header->members, text->data, size, error);
}

int chrome_header_add(struct chrome_header *header, const struct arg *arg, struct error *error)
{
	/* The writer has its own of these. */
	if (text_is(arg->key, "displayTimeUnit") || text_is(arg->key, "baseTimeNanoseconds"))
		return 0;
	header->has_rank |= text_is(arg->key, "distributedInfo");
	for (size_t i = 0; i < COUNT_OF(list_keys) && arg->type == ARG_STRING; i++) {
		struct buffer *list = &header->lists[i];

		if (!text_is(arg->key, list_keys[i]))
			continue;
		if (list->size)
			buffer_add_byte(list, ',');
		else
			buffer_printf(list, ",\n\"%s\":[", list_keys[i]);
		escape_json(list, arg->text);
		return list->failed ? fail_memory(error) : 0;
	}
	buffer_add_string(&header->member, ",\n");
	escape_json(&header->member, arg->key);
	buffer_add_byte(&header->member, ':');
	escape_json_arg(&header->member, arg);
	return keep(header, &header->member, error);
}

int chrome_header_nest(struct chrome_header *header, const struct trace *trace, bool is_first,
		       struct error *error)
{
	buffer_printf(&header->member, ",\n%s{\"rank\":%lld", is_first ? "\"mergedTraces\":[" : "",
		      (long long)trace_rank(trace, NULL));
	return keep(header, &header->member, error);
}

int chrome_header_end_trace(struct chrome_header *header, const struct trace *trace, bool is_nested,
			    struct error *error)
{
	for (size_t i = 0; i < COUNT_OF(header->lists); i++) {
		if (!header->lists[i].size)
			continue;
		buffer_add_byte(&header->lists[i], ']');
		if (keep(header, &header->lists[i], error) < 0)
			return -1;
	}
	if (is_nested)
		buffer_add_byte(&header->member, '}');
	else if (trace->rank != NO_NUMBER && !header->has_rank)
		buffer_printf(&header->member, ",\n\"distributedInfo\":{\"rank\":%lld}",
			      (long long)trace->rank);
	header->has_rank = false;
	return keep(header, &header->member, error);
}

int chrome_header_write(struct chrome_header *header, struct output *output, struct error *error)
{
	for (uint64_t at = 0; at < header->members.size; at += OUTPUT_BUFFER_FULL) {
		uint64_t left = header->members.size - at;
		size_t size = left < OUTPUT_BUFFER_FULL ? (size_t)left : OUTPUT_BUFFER_FULL;
		char *room = buffer_room(&output->buffer, size);

		if (!room)
			return fail_memory(error);
		if (spool_read(&header->members, at, room, size, error) < 0)
			return -1;
		output->buffer.size += size;
		if (output_flush_if_full(output) < 0)
			return -1;
	}
	spool_release(&header->members);
	return 0;
}
