/* Pairing the beginnings and ends of slices: at once on tracks that are in time order, else once
 * sorted. */
#include "read/perfetto/reader.h"

/* A moment whose bytes lie in its stack. */
struct kept {
	struct moment moment;
	size_t at;
};

struct slice {
	struct kept begin;
	struct kept end;
};

/*
 * Those beyond `depth` have ended. They wait while their parent has the same start, since of slices
 * with the same times a sink takes the first for the outermost.
 */
struct stack {
	ARRAY(struct slice) slices;
	size_t depth;
	struct buffer bytes;
};

static struct kept keep(struct stack *stack, const struct moment *moment)
{
	struct kept kept = { *moment, stack->bytes.size };

	buffer_add_text(&stack->bytes, moment->bytes);
	return kept;
}

static const struct moment *recall(const struct stack *stack, struct kept *kept)
{
	kept->moment.bytes.data = buffer_text(&stack->bytes).data + kept->at;
	return &kept->moment;
}

static int deliver_ended(struct perfetto_reader *reader, struct descriptor *descriptor)
{
	struct stack *stack = descriptor->stack;

	if (stack->bytes.failed)
		return fail_memory(reader->relay.trace->error);
	for (size_t i = stack->depth; i < stack->slices.count; i++) {
		struct slice *slice = &stack->slices.items[i];
		/* Across damage, the end may be that of another slice. */
		bool is_whole = slice->end.moment.ordinal &&
				slice->end.moment.holes == slice->begin.moment.holes;

		if (deliver_slice(reader, descriptor, recall(stack, &slice->begin),
				  is_whole ? recall(stack, &slice->end) : NULL) < 0)
			return -1;
	}
	if (stack->depth < stack->slices.count)
		stack->bytes.size = stack->slices.items[stack->depth].begin.at;
	stack->slices.count = stack->depth;
	return 0;
}

/* Tracks can be many, and most have no slice open. */
static int end_all(struct perfetto_reader *reader, struct descriptor *descriptor)
{
	if (!descriptor->stack)
		return 0;
	descriptor->stack->depth = 0;
	if (deliver_ended(reader, descriptor) < 0)
		return -1;
	if (!array_push(&reader->spare_stacks, descriptor->stack))
		return fail_memory(reader->relay.trace->error);
	descriptor->stack = NULL;
	return 0;
}

static int begin_slice(struct perfetto_reader *reader, struct descriptor *descriptor,
		       const struct moment *moment)
{
	if (!descriptor->stack)
		descriptor->stack =
			reader->spare_stacks.count
				? reader->spare_stacks.items[--reader->spare_stacks.count]
				: calloc(1, sizeof(struct stack));

	struct stack *stack = descriptor->stack;

	if (stack && deliver_ended(reader, descriptor) < 0)
		return -1;
	if (!stack || !array_push(&stack->slices, (struct slice){ .begin = keep(stack, moment) }))
		return fail_memory(reader->relay.trace->error);
	stack->depth++;
	return 0;
}

static int end_slice(struct perfetto_reader *reader, struct descriptor *descriptor,
		     const struct moment *moment)
{
	struct stack *stack = descriptor->stack;

	if (!stack) {
		trace_note(reader->relay.trace, &cause_never_begun, NO_OFFSET, TEXT(""));
		return 0;
	}

	struct slice *slice = &stack->slices.items[--stack->depth];

	slice->end = keep(stack, moment);
	if (!stack->depth)
		return end_all(reader, descriptor);
	return slice[-1].begin.moment.time == slice->begin.moment.time
		       ? 0
		       : deliver_ended(reader, descriptor);
}

/* What is sorted: this, and then the moment's bytes. */
struct record {
	uint64_t ordinal;
	uint32_t generation;
	uint32_t holes : 31;
	uint32_t is_end : 1;
};

int slices_add(struct perfetto_reader *reader, struct descriptor *descriptor,
	       const struct moment *moment, bool is_end)
{
	if (!descriptor->is_unordered)
		return is_end ? end_slice(reader, descriptor, moment)
			      : begin_slice(reader, descriptor, moment);

	struct record record = { moment->ordinal, moment->generation, moment->holes & INT32_MAX,
				 is_end };
	struct buffer *payload = &reader->relay.scratch;
	struct error *error = reader->relay.trace->error;

	payload->size = 0;
	buffer_add(payload, &record, sizeof(record));
	buffer_add_text(payload, moment->bytes);
	if (payload->failed ||
	    (!reader->unordered && !(reader->unordered = sorter_new(SORT_MEMORY))))
		return fail_memory(error);
	return sorter_add(reader->unordered,
			  (struct sort_key){ descriptor->index, moment->time, 0 }, payload->data,
			  payload->size, error);
}

static int pair_sorted(struct perfetto_reader *reader)
{
	struct sort_key key;
	struct text payload;
	int status;

	while ((status = sorter_next(reader->unordered, &key, &payload,
				     reader->relay.trace->error)) > 0) {
		struct descriptor *descriptor = reader->descriptors.list.items[key.group];
		struct record record;

		memcpy(&record, payload.data, sizeof(record));

		struct moment moment = { (int64_t)key.time, record.ordinal, record.generation,
					 record.holes, text_from(payload, sizeof(record)) };

		if ((record.is_end ? end_slice(reader, descriptor, &moment)
				   : begin_slice(reader, descriptor, &moment)) < 0)
			return -1;
	}
	return status;
}

int slices_finish(struct perfetto_reader *reader)
{
	int status = reader->unordered ? pair_sorted(reader) : 0;

	for (size_t i = 0; i < reader->descriptors.list.count && !status; i++)
		status = end_all(reader, reader->descriptors.list.items[i]);
	sorter_free(reader->unordered);
	reader->unordered = NULL;
	return status;
}

static void free_stack(struct stack *stack)
{
	if (!stack)
		return;
	array_release(&stack->slices);
	buffer_release(&stack->bytes);
	free(stack);
}

void slices_release(struct perfetto_reader *reader)
{
	for (size_t i = 0; i < reader->descriptors.list.count; i++)
		free_stack(reader->descriptors.list.items[i]->stack);
	for (size_t i = 0; i < reader->spare_stacks.count; i++)
		free_stack(reader->spare_stacks.items[i]);
	array_release(&reader->spare_stacks);
	sorter_free(reader->unordered);
}
