#include "read/paddle/deliver.h"

#include "base/utf8.h"
#include "base/wire.h"

enum {
	CATEGORY_CALL = 3,
	CATEGORY_UNKNOWN = PADDLE_CATEGORIES - 1,
	FIELDS_READ = 9,
};

const struct cause paddle_cause_damaged = {
	SEVERITY_PARTIAL,
	"part of the Paddle dump is damaged and was skipped, so totals may be too low"
};

static const char *const span_categories[PADDLE_CATEGORIES] = {
	"Operator",
	"Dataloader",
	"ProfileStep",
	"CudaRuntime",
	"Kernel",
	"Memcpy",
	"Memset",
	"UserDefined",
	"OperatorInner",
	"Forward",
	"Backward",
	"Optimization",
	"Communication",
	"PythonOp",
	"PythonUserDefined",
	"DygraphKernelLaunch",
	"StaticKernelLaunch",
	"Unknown",
};

static const char *const memory_categories[] = { "Allocate", "Free", "ReservedAllocate",
						 "ReservedFree" };

/* The number of each field in each type of message; 0 where it has none. */
static const struct {
	uint8_t category, start, end, pid, tid, correlation;
} layouts[] = {
	[RECORD_HOST] = { 2, 3, 4, 5, 6, 0 },
	[RECORD_CALL] = { 0, 2, 3, 4, 5, 6 },
	[RECORD_DEVICE] = { 2, 3, 4, 5, 7, 8 },
	[RECORD_MEMORY] = { 2, 1, 1, 4, 5, 0 },
};

static bool decode(struct paddle_record *record, struct text message)
{
	uint64_t numbers[FIELDS_READ] = { 0 };
	struct wire wire = wire_over(message);
	struct wire_field field;

	record->name = TEXT("");
	while (wire_next(&wire, &field)) {
		if (field.tag == WIRE_TAG(1, WIRE_BYTES))
			record->name = field.bytes;
		else if ((field.tag & 7) == WIRE_VARINT && field.tag >> 3 < FIELDS_READ)
			numbers[field.tag >> 3] = field.value;
	}
	record->category = record->type == RECORD_CALL ? CATEGORY_CALL
						       : numbers[layouts[record->type].category];
	record->start_ns = numbers[layouts[record->type].start];
	record->end_ns = numbers[layouts[record->type].end];
	record->pid = numbers[layouts[record->type].pid] & INT64_MAX;
	record->tid = numbers[layouts[record->type].tid] & INT64_MAX;
	record->correlation = numbers[layouts[record->type].correlation];
	return !wire.broken;
}

static int name_thread(struct paddle_delivery *delivery, struct track *track, struct text given)
{
	struct buffer *name = &delivery->name;

	name->size = 0;
	buffer_printf(name, "thread %lld:%.*s(C++)", (long long)track->tid.number,
		      TEXT_ARGS(given));
	return name->failed ? fail_memory(delivery->trace->error)
			    : dialect_name_track(delivery->trace, track, buffer_text(name));
}

static int name_new_track(struct paddle_delivery *delivery, struct track *track, bool on_device)
{
	struct trace *trace = delivery->trace;
	struct buffer *name = &delivery->name;

	name->size = 0;
	buffer_printf(name, on_device ? "Device %lld (GPU)" : "Process %lld (CPU)",
		      (long long)track->process->pid.number);
	if (name->failed)
		return fail_memory(trace->error);
	if (dialect_name_process(trace, track->process, buffer_text(name)) < 0)
		return -1;
	if (on_device) {
		name->size = 0;
		buffer_printf(name, "stream %lld", (long long)track->tid.number);
		return name->failed ? fail_memory(trace->error)
				    : dialect_name_track(trace, track, buffer_text(name));
	}

	uint64_t *index = map_insert(&delivery->threads, (uint64_t)track->tid.number);

	if (!index)
		return fail_memory(trace->error);
	*index = track->index;
	return name_thread(delivery, track, TEXT(""));
}

static struct track *track_of(struct paddle_delivery *delivery, const struct paddle_record *record)
{
	struct track_id pid = { .number = (int64_t)record->pid };
	struct track_id tid = { .number = (int64_t)record->tid };
	struct track *track = delivery->track;

	if (track && track->tid.number == tid.number && track->process->pid.number == pid.number)
		return track;

	struct process *process = trace_process(delivery->trace, pid);

	track = process ? trace_track(delivery->trace, process, tid) : NULL;
	if (!track || (!track->name.size &&
		       name_new_track(delivery, track, record->type == RECORD_DEVICE) < 0))
		return NULL;
	delivery->track = track;
	return track;
}

static int pass_on(struct paddle_delivery *delivery, struct event *event)
{

	trace_see_kinds(delivery->trace, KIND_BIT(event->kind));
	if (!event_is_wanted(event, delivery->feed.sink->kinds))
		return 0;
	return feed_event(&delivery->feed, event) < 0 ? -1 : feed_commit_if_full(&delivery->feed);
}

/* The arrow from a call to its work, drawn between their middles. */
static int deliver_flow(struct paddle_delivery *delivery, const struct event *span, char phase)
{
	struct event flow = { .start = span->start + span->duration / 2,
			      .kind = KIND_FLOW,
			      .phase = phase,
			      .name = TEXT("launch"),
			      .category = TEXT("async"),
			      .trace = span->trace,
			      .track = span->track,
			      .occurrences = 1,
			      .offset = span->offset + 1,
			      .source = span->source };

	return pass_on(delivery, &flow);
}

static int deliver_span(struct paddle_delivery *delivery, const struct paddle_record *record,
			struct event *event)
{
	size_t number = record->category < CATEGORY_UNKNOWN ? record->category : CATEGORY_UNKNOWN;
	uint64_t duration_ns = record->end_ns - record->start_ns;

	event->category = text_of(span_categories[number]);
	if (!delivery->categories[number])
		delivery->categories[number] = dialect_category(event->category);
	dialect_apply(event, delivery->categories[number]);
	dialect_reveal(event->trace, delivery->categories[number]);
	if (record->end_ns < record->start_ns || duration_ns > DURATION_MAX / PICOS_PER_NS) {
		trace_note(event->trace, &cause_impossible_duration, event->offset, TEXT(""));
		return 0;
	}
	if (delivery->feed.sink->checks_all && !utf8_is_valid(event->name))
		trace_note(event->trace, &cause_bad_utf8, event->offset, TEXT(""));
	event->duration = (picos)duration_ns * PICOS_PER_NS;

	/* Its flow is drawn from the times as recorded. */
	struct event span = *event;

	if (pass_on(delivery, &span) < 0)
		return -1;
	if (record->type == RECORD_HOST)
		return 0;
	return deliver_flow(delivery, event, record->type == RECORD_CALL ? 's' : 'f');
}

int paddle_deliver(struct paddle_delivery *delivery, struct paddle_record *record,
		   struct text message, uint64_t offset)
{
	if (!decode(record, message)) {
		trace_note(delivery->trace, &paddle_cause_damaged, offset, TEXT(""));
		return 0;
	}

	struct event event = { .start = (wide_picos)record->start_ns * PICOS_PER_NS,
			       .phase = 'X',
			       .name = record->name,
			       .trace = delivery->trace,
			       .track = track_of(delivery, record),
			       .occurrences = 1,
			       .offset = offset,
			       .raw = message,
			       .source = record };

	if (!event.track)
		return -1;
	if (record->type != RECORD_MEMORY)
		return deliver_span(delivery, record, &event);
	event.kind = KIND_INSTANT;
	event.phase = 'i';
	event.name = TEXT("[memory]");
	event.category = text_of(record->category < COUNT_OF(memory_categories)
					 ? memory_categories[record->category]
					 : span_categories[CATEGORY_UNKNOWN]);
	return pass_on(delivery, &event);
}

int paddle_deliver_extra_info(struct paddle_delivery *delivery, struct text message)
{
	struct wire wire = wire_over(message);
	struct wire_field field;
	const uint64_t *track = NULL;
	struct text name = TEXT("");
	uint64_t tid;

	while (wire_next(&wire, &field)) {
		if (field.tag == WIRE_TAG(1, WIRE_BYTES) && text_to_u64(field.bytes, &tid))
			track = map_find(&delivery->threads, tid);
		else if (field.tag == WIRE_TAG(2, WIRE_BYTES))
			name = field.bytes;
	}
	return track ? name_thread(delivery, delivery->trace->tracks.items[*track], name) : 0;
}

void paddle_delivery_release(struct paddle_delivery *delivery)
{
	feed_release(&delivery->feed);
	map_release(&delivery->threads);
	buffer_release(&delivery->name);
}
