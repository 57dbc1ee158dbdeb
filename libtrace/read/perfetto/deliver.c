/* Making events of Perfetto's slices, instants and counters. */
#include "read/chrome/record.h"
#include "read/perfetto/amd.h"

static const struct cause cause_lost_name = {
	SEVERITY_PARTIAL,
	"left out an event whose name was in a packet that is missing, so totals may be too low"
};

int source_each_annotation(const struct perfetto_source *source, arg_visitor *visit, void *context)
{
	const struct moment *moments[] = { source->begin, source->end };
	int status = 0;

	for (size_t i = 0; i < COUNT_OF(moments) && !status; i++)
		if (moments[i])
			status = track_event_each_arg(source->sequences, moments[i]->bytes,
						      moments[i]->generation, visit, context);
	return status;
}

int find_category(struct perfetto_reader *reader, const struct track_event *event,
		  struct interned **category)
{
	int is_found = track_event_category(&reader->sequences, event, category);

	if (is_found <= 0 || (*category)->has_meaning)
		return is_found;
	(*category)->has_meaning = true;
	(*category)->amd = amd_category((*category)->text);
	(*category)->category = (*category)->amd ? &inferred_categories[(*category)->amd->category]
						 : dialect_category((*category)->text);
	return 1;
}

static struct event event_of(const struct perfetto_reader *reader,
			     const struct perfetto_source *source, char phase, struct text category)
{
	return (struct event){ .start = (wide_picos)source->item.start_ns * PICOS_PER_NS,
			       .flags = source->has_id ? 0 : EVENT_NO_EXTRAS,
			       .phase = phase,
			       .name = source->item.name,
			       .category = category,
			       .trace = reader->relay.trace,
			       .track = source->item.track,
			       .occurrences = 1,
			       .offset = source->item.offset,
			       .source = source,
			       .name_number = source->item.name_number };
}

int deliver_point(struct perfetto_reader *reader, const struct perfetto_source *source, char phase,
		  struct text category)
{
	struct event event = event_of(reader, source, phase, category);

	event.kind = kind_of_phase(phase);
	return event.track ? relay_event(&reader->relay, &event) : -1;
}

static int deliver_span(struct perfetto_reader *reader, struct event *event,
			const struct category *category)
{
	if (!event->track)
		return -1;
	dialect_apply(event, category ? category : dialect_infer(event->track, event->name, 0));
	return relay_event(&reader->relay, event);
}

/* Sets all but the track. 1, or 0 if it is damaged or its text was lost, or -1. */
static int describe(struct perfetto_reader *reader, const struct moment *moment,
		    struct perfetto_source *source, struct interned **category)
{
	struct track_event event;

	if (!track_event_decode(&event, moment->bytes, moment->generation, false)) {
		trace_note(reader->relay.trace, &cause_bad_packet, NO_OFFSET, TEXT(""));
		return 0;
	}
	source_begin(source, reader, moment->ordinal * OFFSETS_PER_PACKET);
	source->begin = moment;
	source->item.start_ns = moment->time;

	struct interned *name = event.name_iid
					? sequences_find(&reader->sequences, moment->generation,
							 TABLE_OF_NAMES, event.name_iid)
					: NULL;
	int is_known = event.name_iid && !name ? 0 : find_category(reader, &event, category);

	source->item.name = name ? name->text : event.name;
	source->item.name_number = name ? &name->number : NULL;
	if (!is_known)
		trace_note(reader->relay.trace, &cause_lost_name, NO_OFFSET, TEXT(""));
	return is_known;
}

int deliver_slice(struct perfetto_reader *reader, struct descriptor *descriptor,
		  const struct moment *begin, const struct moment *end)
{
	struct perfetto_source source;
	struct interned *category;
	int is_known = describe(reader, begin, &source, &category);

	if (is_known <= 0)
		return is_known;
	if (!end) {
		trace_note(reader->relay.trace, &cause_never_ended, NO_OFFSET, source.item.name);
		source.item.track = descriptor_track(&reader->descriptors, descriptor);
		return deliver_point(reader, &source, 'B', category->text);
	}
	source.end = end;
	/* A later snapshot of the clocks may have set the end back a little. */
	source.item.end_ns = end->time > begin->time ? end->time : begin->time;
	if (category->amd)
		return amd_describe(reader, descriptor, category->amd, &source) < 0
			       ? -1
			       : relay_item(&reader->relay, &source.item);

	wide_picos length = ((wide_picos)source.item.end_ns - begin->time) * PICOS_PER_NS;

	if (length > DURATION_MAX) {
		trace_note(reader->relay.trace, &cause_impossible_duration, NO_OFFSET,
			   source.item.name);
		return 0;
	}
	source.item.track = descriptor_track(&reader->descriptors, descriptor);

	struct event event = event_of(reader, &source, 'X', category->text);

	event.duration = (picos)length;
	return deliver_span(reader, &event, category->category);
}

static int read_untimed(void *context, const struct arg *arg)
{
	struct event *event = context;

	if (arg->type != ARG_UINT)
		return 0;
	if (text_is(arg->key, UNTIMED_COUNT_KEY) && arg->natural && arg->natural <= INT64_MAX)
		event->occurrences = arg->natural;
	if (text_is(arg->key, UNTIMED_DURATION_KEY) && arg->natural <= DURATION_MAX) {
		event->duration = (picos)arg->natural;
		event->flags |= EVENT_UNTIMED;
	}
	return 0;
}

int deliver_instant(struct perfetto_reader *reader, struct descriptor *descriptor,
		    const struct moment *moment, char phase)
{
	struct perfetto_source source;
	struct interned *category;
	int is_known = describe(reader, moment, &source, &category);

	if (is_known <= 0)
		return is_known;
	source.item.track = descriptor_track(&reader->descriptors, descriptor);
	source.has_id = phase != 'i';
	source.id = descriptor->index;

	struct event span = event_of(reader, &source, 'X', category->text);

	if (phase == 'i' && source_each_annotation(&source, read_untimed, &span) < 0)
		return -1;
	if (!(span.flags & EVENT_UNTIMED))
		return deliver_point(reader, &source, phase, category->text);
	span.start = 0;
	return deliver_span(reader, &span, category->category);
}

int deliver_counter(struct perfetto_reader *reader, struct descriptor *descriptor,
		    const struct moment *moment)
{
	struct arg value = { TEXT("value"), ARG_INT, .integer = 0 };
	struct wire wire = wire_over(moment->bytes);
	struct perfetto_source source;
	struct wire_field field;

	while (wire_next(&wire, &field))
		if (field.tag == VARINT_TAG(TRACK_EVENT_COUNTER_VALUE) ||
		    field.tag == WIRE_TAG(TRACK_EVENT_DOUBLE_COUNTER_VALUE, WIRE_FIXED64))
			value = (struct arg){ value.key,
					      (field.tag & 7) == WIRE_VARINT ? ARG_INT : ARG_DOUBLE,
					      .natural = field.value };
	source_begin(&source, reader, moment->ordinal * OFFSETS_PER_PACKET);
	source.item.name = descriptor->name.size ? descriptor->name : TEXT("counter");
	source.item.track = descriptor_track(&reader->descriptors, descriptor);
	source.item.start_ns = moment->time;
	item_add(&source.item, value);
	return deliver_point(reader, &source, 'C', TEXT(""));
}
