/*
 * XPlane to XPlane. A pass of the reader marks the events that stay. The file is then walked twice:
 * to learn the new size of each plane and line, and to copy them.
 */
#include "base/spool.h"
#include "base/wire_write.h"
#include "base/xplane_tags.h"
#include "edit/filter/amended.h"
#include "edit/filter/filter.h"
#include "edit/filter/xplane_mend.h"
#include "trace/losses.h"

enum {
	READ_SIZE = 256 << 10,
	MARKS_PER_READ = 1024,
	/* To be mended, a field must be in memory. The reader has the same limit. */
	MEND_SIZE_MAX = 256 << 20,
};

struct field {
	uint32_t tag;
	uint64_t at;
	uint64_t payload;
	uint64_t end;
	bool is_cut; /* `end` is its parent's */
};

/* An event that stays. */
struct mark {
	uint64_t offset;
	uint64_t op; /* that it must name itself: in trace->names, plus 1; or 0 */
};

struct copy {
	struct filter *filter;
	struct trace *trace;
	struct output *output; /* NULL in the first walk */
	bool is_undecided;
	bool names_ops; /* some mark has an op */

	struct spool marks; /* ascending */
	uint64_t marks_read;
	struct mark some_marks[MARKS_PER_READ];
	size_t mark_count;
	size_t mark_index;

	ARRAY(uint64_t) sizes; /* of planes and lines, in the order that they begin */
	size_t sizes_used;
	uint64_t size; /* so far */

	struct plane_environment environment; /* of the plane at hand */

	struct buffer bytes;
	uint64_t bytes_at;
	struct buffer scratch;
	struct buffer amended;
};

static int find_op_to_name(const struct copy *copy, const struct event *event, struct mark *mark)
{
	const uint64_t wanted = FACT(SCOPE) | FACT(SCOPE_IS_CERTAIN) | FACT(HLO_OP);
	struct facts facts;

	if (!(KIND_BIT(event->kind) & KINDS_DEVICE))
		return 0;
	if (facts_read(&facts, event, wanted) < 0)
		return -1;
	if ((facts.found & wanted) == wanted &&
	    (copy->filter->cutoff.drops_programs ||
	     text_find(facts_text(&facts, event, FACT_HLO_OP), "command_buffer")))
		mark->op = (uint64_t)facts.values[FACT_SCOPE] + 1;
	return 0;
}

static bool may_lose_ops(const struct filter *filter)
{
	return filter->selector.narrows || filter->cutoff.drops_short;
}

static int mark_event(void *context, const struct event *event)
{
	struct copy *copy = context;
	int verdict = filter_judge(copy->filter, event);

	if (verdict <= 0)
		return verdict;
	copy->is_undecided |= verdict != VERDICT_KEEP;

	struct mark mark = { .offset = event->offset };

	if (may_lose_ops(copy->filter) && find_op_to_name(copy, event, &mark) < 0)
		return -1;
	copy->names_ops |= mark.op != 0;
	return spool_append(&copy->marks, &mark, sizeof(mark), copy->trace->error);
}

static int mark_events(struct copy *copy)
{
	do {
		spool_release(&copy->marks);
		copy->is_undecided = false;
		if (filter_scan(copy->filter,
				(struct sink){ .context = copy,
					       .event = mark_event,
					       .reads_ops = may_lose_ops(copy->filter) }) < 0)
			return -1;
	} while (copy->is_undecided);
	return 0;
}

/* 1, 0 or -1. Offsets must be asked for in order. */
static int is_marked(struct copy *copy, uint64_t offset)
{
	for (;; copy->mark_index++) {
		if (copy->mark_index == copy->mark_count) {
			uint64_t left = copy->marks.size - copy->marks_read;
			size_t size = left < sizeof(copy->some_marks) ? (size_t)left
								      : sizeof(copy->some_marks);

			if (!size)
				return 0;
			if (spool_read(&copy->marks, copy->marks_read, copy->some_marks, size,
				       copy->trace->error) < 0)
				return -1;
			copy->marks_read += size;
			copy->mark_count = size / sizeof(*copy->some_marks);
			copy->mark_index = 0;
		}
		if (copy->some_marks[copy->mark_index].offset >= offset)
			return copy->some_marks[copy->mark_index].offset == offset;
	}
}

/* The file's bytes, until the next call. */
static int view(struct copy *copy, uint64_t at, uint64_t end, struct text *bytes)
{
	struct buffer *held = &copy->bytes;

	if (at < copy->bytes_at || end > copy->bytes_at + held->size) {
		uint64_t left = stream_size(copy->trace->stream) - at;
		uint64_t size = end - at > READ_SIZE ? end - at
				: left < READ_SIZE   ? left
						     : READ_SIZE;

		held->size = 0;
		if (!buffer_room(held, size))
			return fail_memory(copy->trace->error);
		if (stream_read_at(copy->trace->stream, at, held->data, size, copy->trace->error) <
		    0)
			return -1;
		held->size = size;
		copy->bytes_at = at;
	}
	*bytes = (struct text){ held->data + (at - copy->bytes_at), end - at };
	return 0;
}

/* The field at `at`: 1, -1, or 0 if there is none. The reader has warned of any damage. */
static int read_field(struct copy *copy, uint64_t at, uint64_t end, struct field *field)
{
	struct wire_field head;
	struct text bytes;

	if (at == end)
		return 0;
	if (view(copy, at, end - at < WIRE_HEAD_MAX ? end : at + WIRE_HEAD_MAX, &bytes) < 0)
		return -1;

	struct wire wire = wire_over(bytes);

	if (!wire_head(&wire, &head))
		return 0;

	uint64_t payload = at + (uint64_t)(wire.at - bytes.data);
	uint64_t size = (head.tag & 7) == WIRE_BYTES ? head.value : 0;
	bool is_cut = size > end - payload;

	*field = (struct field){ head.tag, at, payload, is_cut ? end : payload + size, is_cut };
	return 1;
}

static int write_scratch(struct copy *copy)
{
	if (copy->scratch.failed)
		return fail_memory(copy->trace->error);
	copy->size += copy->scratch.size;
	return copy->output ? output_write(copy->output, buffer_text(&copy->scratch)) : 0;
}

static int copy_bytes(struct copy *copy, uint64_t at, uint64_t end)
{
	struct text bytes;

	copy->size += end - at;
	for (; copy->output && at < end; at += bytes.size)
		if (view(copy, at, end - at < READ_SIZE ? end : at + READ_SIZE, &bytes) < 0 ||
		    output_write(copy->output, bytes) < 0)
			return -1;
	return 0;
}

static int learn_environment(struct copy *copy, const struct field *plane, uint32_t tag,
			     int (*learn)(struct plane_environment *, struct text, struct error *))
{
	struct field field;
	struct text bytes;
	int status;

	for (uint64_t at = plane->payload; (status = read_field(copy, at, plane->end, &field)) > 0;
	     at = field.end) {
		if (field.tag != tag || field.is_cut || field.end - field.payload > MEND_SIZE_MAX)
			continue;
		if (view(copy, field.payload, field.end, &bytes) < 0 ||
		    learn(&copy->environment, bytes, copy->trace->error) < 0)
			return -1;
	}
	return status;
}

static int enter_plane(struct copy *copy, const struct field *plane)
{
	plane_environment_release(&copy->environment);
	if (learn_environment(copy, plane, XPLANE_STAT_METADATA, plane_environment_learn_entry) < 0)
		return -1;
	return learn_environment(copy, plane, XPLANE_STAT, plane_environment_learn_stat);
}

static bool may_hold_environment(const struct copy *copy, const struct field *field,
				 enum xplane_message parent)
{
	if (parent == MESSAGE_PLANE &&
	    (field->tag == XPLANE_STAT ||
	     (field->tag == XPLANE_STAT_METADATA && copy->environment.referenced.count)))
		return true;
	return parent != MESSAGE_SPACE && copy->environment.is_named;
}

static int copy_leaf(struct copy *copy, const struct field *field, enum xplane_message parent)
{
	struct filter *filter = copy->filter;
	bool drops_programs = filter->cutoff.drops_programs && parent == MESSAGE_PLANE;
	struct mending how = { .environment = &copy->environment,
			       .scrubber = filter->options.scrub ? &filter->scrubber : NULL,
			       .drops_opaque = filter->options.scrub || drops_programs,
			       .keeps_op_names = filter->options.scrub && !drops_programs };
	bool is_event = parent == MESSAGE_LINE && field->tag == XLINE_EVENT;
	const struct amendment *amendment =
		is_event ? amendments_find(&copy->trace->amendments, field->payload) : NULL;
	uint64_t op = is_event ? copy->some_marks[copy->mark_index].op : 0;
	struct text bytes;

	if (!amendment && !op && !how.drops_opaque && !filter->options.repair &&
	    !may_hold_environment(copy, field, parent))
		return copy_bytes(copy, field->at, field->end);
	if (field->end - field->payload > MEND_SIZE_MAX)
		return fail(copy->trace->error,
			    "the field at byte %llu is longer than %d MiB, which is the limit",
			    (unsigned long long)field->at, MEND_SIZE_MAX >> 20);
	if (view(copy, field->at, field->end, &bytes) < 0)
		return -1;
	if (amendment || op) {
		copy->amended.size = 0;
		amended_xevent(
			&copy->amended, text_from(bytes, field->payload - field->at), amendment,
			op ? dictionary_text(&copy->trace->names, (uint32_t)(op - 1)) : TEXT(""));
		bytes = buffer_text(&copy->amended);
	}
	copy->scratch.size = 0;
	copy->scratch.failed |= copy->amended.failed;
	xplane_mend(&copy->scratch, bytes, parent, &how);
	return write_scratch(copy);
}

static int copy_fields(struct copy *copy, uint64_t at, uint64_t end, enum xplane_message message);

/* NOLINTNEXTLINE(misc-no-recursion): a space holds planes, which hold lines, and that is all */
static int copy_branch(struct copy *copy, const struct field *field, enum xplane_message message)
{
	size_t index = copy->sizes_used++;
	uint64_t start = copy->size;

	if (!array_extend(&copy->sizes, index + 1))
		return fail_memory(copy->trace->error);
	copy->scratch.size = 0;
	wire_put_length(&copy->scratch, field->tag >> 3, copy->sizes.items[index]);
	if ((copy->output && write_scratch(copy) < 0) ||
	    copy_fields(copy, field->payload, field->end, message) < 0)
		return -1;
	copy->scratch.size = 0;
	if (message == MESSAGE_PLANE && copy->names_ops)
		amended_add_op_key(&copy->scratch);
	if (write_scratch(copy) < 0)
		return -1;
	if (!copy->output) {
		copy->sizes.items[index] = copy->size - start;
		copy->size += 1 + wire_varint_size(copy->sizes.items[index]);
	}
	return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int copy_fields(struct copy *copy, uint64_t at, uint64_t end, enum xplane_message message)
{
	struct field field;
	int status;

	for (; (status = read_field(copy, at, end, &field)) > 0; at = field.end) {
		if (message == MESSAGE_SPACE && field.tag == XSPACE_PLANE) {
			status = enter_plane(copy, &field) < 0
					 ? -1
					 : copy_branch(copy, &field, MESSAGE_PLANE);
		} else if (message == MESSAGE_PLANE && field.tag == XPLANE_LINE) {
			status = copy_branch(copy, &field, MESSAGE_LINE);
		} else if (!field.is_cut) {
			if (message == MESSAGE_LINE && field.tag == XLINE_EVENT)
				status = is_marked(copy, field.payload);
			if (status > 0)
				status = copy_leaf(copy, &field, message);
		}
		if (status < 0)
			break;
	}
	return status;
}

/* Scrubbing leaves out the warnings in which an earlier copy said that it was thinned. */
static int write_losses(struct copy *copy)
{
	unsigned losses = filter_losses(copy->filter);

	if (copy->filter->options.scrub)
		losses |= losses_of(copy->trace) & ~LOSS_BIT(LOSS_DROPPED_EVENTS);
	copy->scratch.size = 0;
	losses_add_warnings(&copy->scratch, losses);
	return write_scratch(copy);
}

static int walk(struct copy *copy, struct output *output)
{
	copy->output = output;
	copy->marks_read = copy->size = 0;
	copy->mark_count = copy->mark_index = copy->sizes_used = 0;
	if (copy_fields(copy, 0, stream_size(copy->trace->stream), MESSAGE_SPACE) < 0)
		return -1;
	return write_losses(copy);
}

static int measure_and_copy(struct copy *copy, struct output *output)
{
	if (mark_events(copy) < 0 || walk(copy, NULL) < 0)
		return -1;

	uint64_t expected = copy->size;

	if (walk(copy, output) < 0)
		return -1;
	return copy->size == expected
		       ? 0
		       : fail(copy->trace->error, "the file changed while it was being read");
}

int filter_write_xplane(struct filter *filter, struct output *output)
{
	struct copy copy = { .filter = filter, .trace = filter->trace };
	int status = measure_and_copy(&copy, output);

	spool_release(&copy.marks);
	array_release(&copy.sizes);
	plane_environment_release(&copy.environment);
	buffer_release(&copy.bytes);
	buffer_release(&copy.scratch);
	buffer_release(&copy.amended);
	return status;
}
