/* The two passes over a Perfetto trace. */
#include <stdio.h>

#include "read/facts/decoding.h"
#include "read/format.h"
#include "read/perfetto/amd.h"

/* 2001, in nanoseconds. No machine has been up as long. */
#define UNIX_TIMES_FROM 1000000000000000000

static const struct cause cause_no_time = {
	SEVERITY_FLAW, "left out an event that has no time, or an impossible one"
};

/* 1, or 0 if it is not valid, or -1. */
static int read_event(struct perfetto_reader *reader, const struct packet *packet,
		      const struct footing *footing, struct track_event *event,
		      struct descriptor **descriptor)
{
	/* Flows come after the annotations. The first pass only learns whether there are any. */
	bool skims = reader->sequences.is_second_pass
			     ? !relay_wants(&reader->relay, KIND_BIT(KIND_FLOW))
			     : reader->relay.trace->kinds_seen & KIND_BIT(KIND_FLOW);

	if (!track_event_decode(event, packet->payload, footing->generation, skims))
		return 0;
	*descriptor = descriptors_find(&reader->descriptors,
				       event->has_track ? event->track : footing->default_track);
	return *descriptor ? 1 : -1;
}

static int learn_category(struct perfetto_reader *reader, const struct track_event *event,
			  struct descriptor *descriptor)
{
	struct trace *trace = reader->relay.trace;
	struct interned *category;
	int is_known = find_category(reader, event, &category);

	if (is_known < 0)
		return -1;
	if (event->has_flows && !(is_known && category->amd))
		trace_see_kinds(trace, KIND_BIT(KIND_FLOW));
	if (!is_known || !category->category) {
		descriptor->kinds = KINDS_ALL;
		return 0;
	}
	if (category->amd && !trace->producer)
		trace->producer = category->amd->producer;
	dialect_reveal(trace, category->category);
	/* Their device work tells the ranks, and a range may be of any kind. */
	descriptor->kinds |= category->amd && category->amd->category != KIND_LAUNCH &&
					     category->amd->category != KIND_OTHER
				     ? KINDS_ALL
				     : category_kinds(category->category);
	if (event->type != TYPE_INSTANT)
		trace_see_kinds(trace, KIND_BIT(category->category->kind));
	return 0;
}

static int learn_event(struct perfetto_reader *reader, const struct packet *packet,
		       const struct footing *footing)
{
	struct descriptor *descriptor;
	struct track_event event;
	int is_valid =
		footing->has_time ? read_event(reader, packet, footing, &event, &descriptor) : 0;

	if (is_valid <= 0)
		return is_valid;
	reader->has_unix_times |=
		footing->time.time >= UNIX_TIMES_FROM && footing->time.clock != CLOCK_REALTIME_ID;
	if (event.type == TYPE_SLICE_BEGIN || event.type == TYPE_SLICE_END) {
		descriptor->is_unordered |= descriptor->has_slices &&
					    (footing->time.clock != descriptor->last_time.clock ||
					     footing->time.time < descriptor->last_time.time);
		descriptor->has_slices = true;
		descriptor->last_time = footing->time;
	}
	if (descriptor->is_loose ||
	    (event.type != TYPE_SLICE_BEGIN && event.type != TYPE_WHOLE_SLICE))
		return 0;
	return learn_category(reader, &event, descriptor);
}

static int learn(void *context, const struct packet *packet)
{
	struct perfetto_reader *reader = context;
	struct footing footing;
	int is_usable = sequences_advance(&reader->sequences, packet, &footing);

	reader->has_arrows |= packet->subject == PACKET_OWN_ARROW;
	if (is_usable >= 0 && packet->subject == PACKET_TRACK_DESCRIPTOR)
		return descriptors_read(&reader->descriptors, packet->payload);
	if (is_usable <= 0 || packet->subject != PACKET_TRACK_EVENT)
		return is_usable < 0 ? -1 : 0;
	return learn_event(reader, packet, &footing);
}

/* AMD's profilers put one on every slice, and their ids say the same. */
static int take_flows(struct perfetto_reader *reader, const struct track_event *event,
		      const struct descriptor *descriptor, const struct moment *moment)
{
	struct interned *category;

	if (!event->has_flows || reader->has_arrows ||
	    !(reader->relay.feed.sink->kinds & KIND_BIT(KIND_FLOW)))
		return 0;

	int is_known = find_category(reader, event, &category);

	return is_known <= 0 || category->amd ? (is_known < 0 ? -1 : 0)
					      : flows_add(reader, descriptor, moment);
}

static int take_whole_slice(struct perfetto_reader *reader, const struct track_event *event,
			    struct descriptor *descriptor, const struct moment *begin)
{
	struct moment end = { .bytes = TEXT("") };

	if (__builtin_mul_overflow(event->duration_us, 1000, &end.time) ||
	    __builtin_add_overflow(end.time, begin->time, &end.time))
		end.time = INT64_MAX;
	return deliver_slice(reader, descriptor, begin, &end);
}

/* One that never ends is of the kind `other`, and one with further categories is an op. */
static bool wants_slices(const struct perfetto_reader *reader, const struct descriptor *descriptor)
{
	return relay_wants(&reader->relay,
			   descriptor->kinds | KIND_BIT(KIND_OTHER) | KIND_BIT(KIND_OP));
}

static int take_event(struct perfetto_reader *reader, const struct track_event *event,
		      struct descriptor *descriptor, const struct moment *moment)
{
	if (take_flows(reader, event, descriptor, moment) < 0)
		return -1;
	if (descriptor->is_loose && event->type >= TYPE_SLICE_BEGIN && event->type <= TYPE_INSTANT)
		return deliver_instant(reader, descriptor, moment,
				       "ben"[event->type - TYPE_SLICE_BEGIN]);
	switch (event->type) {
	case TYPE_SLICE_BEGIN:
	case TYPE_SLICE_END:
		return wants_slices(reader, descriptor) ? slices_add(reader, descriptor, moment,
								     event->type == TYPE_SLICE_END)
							: 0;
	case TYPE_WHOLE_SLICE:
		return take_whole_slice(reader, event, descriptor, moment);
	case TYPE_INSTANT:
		return deliver_instant(reader, descriptor, moment, 'i');
	case TYPE_COUNTER:
		return deliver_counter(reader, descriptor, moment);
	default:
		return 0;
	}
}

static int take_timed(struct perfetto_reader *reader, const struct packet *packet,
		      const struct footing *footing)
{
	struct trace *trace = reader->relay.trace;
	struct descriptor *descriptor = NULL;
	struct track_event event = { 0 };
	int is_valid = packet->subject == PACKET_TRACK_EVENT
			       ? read_event(reader, packet, footing, &event, &descriptor)
			       : 1;

	if (!is_valid)
		packet_note(trace, &cause_bad_packet, packet->offset);
	if (is_valid <= 0)
		return is_valid;
	if (!footing->has_time) {
		/* rocprofv3 writes such counters into sound files. */
		if (event.type != TYPE_COUNTER ||
		    (reader->relay.feed.sink->kinds & KIND_BIT(KIND_COUNTER)))
			packet_note(trace, &cause_no_time, packet->offset);
		return 0;
	}

	struct moment moment = { clocks_convert(&reader->sequences.clocks, footing->time),
				 packet->ordinal, footing->generation, packet->holes,
				 packet->payload };

	if (descriptor)
		return take_event(reader, &event, descriptor, &moment);
	return packet->subject == PACKET_RENDER_STAGE ? deliver_render_stage(reader, &moment)
						      : deliver_arrow(reader, &moment);
}

static void check_buffers(struct trace *trace, const struct packet *packet)
{
	struct wire wire = wire_over(packet->payload);
	struct text buffer;

	while (wire_next_member(&wire, BYTES_TAG(STATS_BUFFER), &buffer))
		if (wire_number(buffer, VARINT_TAG(BUFFER_OVERWRITTEN)) ||
		    wire_number(buffer, VARINT_TAG(BUFFER_DISCARDED)))
			packet_note(trace, &cause_lost_packets, packet->offset);
}

static int take(void *context, const struct packet *packet)
{
	struct perfetto_reader *reader = context;
	struct footing footing;
	int is_usable = sequences_advance(&reader->sequences, packet, &footing);

	if (is_usable <= 0)
		return is_usable;
	switch (packet->subject) {
	case PACKET_TRACK_EVENT:
	case PACKET_RENDER_STAGE:
	case PACKET_OWN_ARROW:
		return take_timed(reader, packet, &footing);
	case PACKET_CHROME_EVENTS:
	case PACKET_OWN_HEADER:
		return deliver_header(reader, packet);
	case PACKET_TRACE_STATS:
		check_buffers(reader->relay.trace, packet);
		return 0;
	default:
		return 0;
	}
}

/* A copy keeps the ranks and devices of all its processes, whichever events are asked for. */
static int make_own_processes(struct descriptors *descriptors)
{
	for (size_t i = 0; i < descriptors->list.count; i++)
		if (descriptors->list.items[i]->own.size &&
		    !descriptor_process(descriptors, descriptors->list.items[i]))
			return -1;
	return 0;
}

static int read_twice(struct perfetto_reader *reader)
{
	struct trace *trace = reader->relay.trace;

	if (trace_check_ending(trace, stream_size(trace->stream)) < 0 ||
	    packets_each(trace, true, learn, reader) < 0 ||
	    sequences_restart(&reader->sequences) < 0 ||
	    make_own_processes(&reader->descriptors) < 0)
		return -1;
	/* Some writers give Unix times and call them the time since boot. */
	trace->base_ns =
		reader->has_unix_times ? NO_NUMBER : clocks_base_ns(&reader->sequences.clocks);
	if (packets_each(trace, false, take, reader) < 0 || slices_finish(reader) < 0 ||
	    flows_finish(reader) < 0)
		return -1;
	return relay_finish(&reader->relay);
}

static int perfetto_scan(struct trace *trace, struct stream *stream, const struct sink *sink)
{
	struct perfetto_reader reader = { .relay = { .trace = trace, .feed.sink = sink },
					  .sequences.trace = trace,
					  .descriptors.relay = &reader.relay };
	int status = read_twice(&reader);

	(void)stream;
	slices_release(&reader);
	sorter_free(reader.flows);
	descriptors_release(&reader.descriptors);
	sequences_release(&reader.sequences);
	relay_release(&reader.relay);
	return status;
}

struct visit {
	arg_visitor *visit;
	void *context;
};

static int visit_unless_untimed(void *context, const struct arg *arg)
{
	const struct visit *visit = context;

	return text_is(arg->key, UNTIMED_DURATION_KEY) || text_is(arg->key, UNTIMED_COUNT_KEY)
		       ? 0
		       : visit->visit(visit->context, arg);
}

static int each_arg(const struct event *event, arg_visitor *visit, void *context)
{
	int status = item_each_arg(event, visit, context);

	if (status)
		return status;
	if (event->flags & EVENT_UNTIMED)
		return source_each_annotation(event->source, visit_unless_untimed,
					      &(struct visit){ visit, context });
	return source_each_annotation(event->source, visit, context);
}

static int each_extra(const struct event *event, arg_visitor *visit, void *context)
{
	const struct perfetto_source *source = event->source;
	char id[24];

	if (!source->has_id)
		return 0;
	snprintf(id, sizeof(id), "%llu", (unsigned long long)source->id);

	int status = visit(context, &(struct arg){ TEXT("id"), ARG_JSON, .text = text_of(id) });

	return status || event->phase != 'f'
		       ? status
		       : visit(context,
			       &(struct arg){ TEXT("bp"), ARG_JSON, .text = TEXT("\"e\"") });
}

const struct format format_perfetto = {
	.name = "perfetto",
	.traits = FORMAT_SEEKS | FORMAT_HAS_ROWS | FORMAT_IS_PERFETTO | FORMAT_STARTS_SLOWLY,
	.bid = packets_bid,
	.scan = perfetto_scan,
	.read_facts = facts_from_args,
	.each_arg = each_arg,
	.each_extra = each_extra,
};
