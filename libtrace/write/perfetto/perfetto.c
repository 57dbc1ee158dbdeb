/*
 * Perfetto's own format. A slice there is a begin and an end, whose order at one instant matters,
 * and a flow is a field of a begin. So events are encoded, sorted by track and time, and written.
 */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/sorter.h"
#include "spans/launches.h"
#include "write/perfetto/perfetto_event.h"
#include "write/perfetto/perfetto_header.h"
#include "write/perfetto/perfetto_packet.h"
#include "write/perfetto/perfetto_tracks.h"
#include "write/proto_string.h"
#include "write/typed_arg.h"

/* What is sorted: this, the descriptor of a loose track, and fields of a TrackEvent. */
struct item {
	uint32_t descriptor_size;
	uint8_t type;  /* enum track_event_type, or 0 for a flow of the next slice */
	bool is_slice; /* the key has its length, and it needs an end */
};

/* What the members beside an event's "args" say. */
struct links {
	uint64_t id; /* a hash */
	bool is_global;
	uint64_t bind_id;
	bool flows_in;
	bool flows_out;
};

struct perfetto {
	struct export *export;
	struct error *error;
	struct sorter *sorter;
	struct perfetto_tracks tracks;
	struct perfetto_encoder encoder;
	struct perfetto_header header;
	struct launches launches;
	uint64_t launch_flows;
	size_t seat_hint;
	struct buffer item;
	struct buffer name;

	/* The event at hand. */
	const struct event *event;
	struct links links;

	/* The track being written. */
	uint64_t uuid;
	ARRAY(wide_picos) ends; /* of the open slices, the innermost last */
	uint64_t open_async;
	struct buffer flows;
};

static uint64_t hash(struct text text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text.size ? text.data : "", text.size, seed);
}

static int read_link(void *context, const struct arg *extra)
{
	struct links *links = context;

	if (text_is(extra->key, "id") || text_is(extra->key, "id2")) {
		links->id = hash(extra->text, 0);
		links->is_global = text_find(extra->text, "\"global\"");
	} else if (text_is(extra->key, "bind_id")) {
		links->bind_id = hash(extra->text, 1);
	} else if (text_is(extra->text, "true")) {
		links->flows_in |= text_is(extra->key, "flow_in");
		links->flows_out |= text_is(extra->key, "flow_out");
	}
	return 0;
}

static void begin_item(struct perfetto *perfetto, struct item item)
{
	perfetto->item.size = 0;
	buffer_add(&perfetto->item, &item, sizeof(item));
}

static int keep_item(struct perfetto *perfetto, struct sort_key key)
{
	if (perfetto->item.failed || perfetto->name.failed)
		return fail_memory(perfetto->error);
	return sorter_add(perfetto->sorter, key, perfetto->item.data, perfetto->item.size,
			  perfetto->error);
}

/* Longest first, and a slice just after its flows. */
static struct sort_key key_of(uint32_t track, uint32_t lane, struct extent slice, bool is_flow)
{
	return (struct sort_key){ perfetto_lane_uuid(track, lane), slice.start,
				  -2 * slice.length - is_flow };
}

static int keep_flow(struct perfetto *perfetto, struct sort_key key, uint64_t id, bool ends)
{
	begin_item(perfetto, (struct item){ 0 });
	wire_put_fixed64(&perfetto->item,
			 ends ? TRACK_EVENT_TERMINATING_FLOW_IDS : TRACK_EVENT_FLOW_IDS, id);
	return keep_item(perfetto, key);
}

/* A flow that is the only link from a call to its work must be told from those that only draw. */
static int write_if_arrow(struct perfetto *perfetto)
{
	const struct event *event = perfetto->event;
	struct buffer *out = &perfetto->export->output->buffer;
	struct facts facts;

	if (facts_read(&facts, event, FACTS_ARROW) < 0)
		return -1;
	if (!(facts.found & FACTS_ARROW))
		return 0;
	if (perfetto_describe_lane(&perfetto->tracks, event->track, 0) < 0)
		return -1;

	size_t packet = perfetto_open_packet(out);

	wire_put_uint(out, PACKET_TIMESTAMP,
		      (uint64_t)picos_round_ns(event->start + perfetto->export->shift));

	size_t arrow = wire_open(out, PACKET_OWN_ARROW);

	wire_put_uint(out, OWN_ARROW_TRACK_UUID, perfetto_lane_uuid(event->track->index, 0));
	wire_put_int(out, OWN_ARROW_ID,
		     facts_number(&facts, facts_have(&facts, FACT_ARROW_TAIL) ? FACT_ARROW_TAIL
									      : FACT_ARROW_HEAD));
	wire_put_int(out, OWN_ARROW_PHASE, event->phase);
	proto_put_string(out, OWN_ARROW_CATEGORY, event->category);
	wire_close(out, arrow);
	wire_close(out, packet);
	return 0;
}

static int keep_flow_event(struct perfetto *perfetto, const struct seat *seat)
{
	const struct event *event = perfetto->event;
	uint64_t id = hash(event->name, hash(event->category, perfetto->links.id));

	if (write_if_arrow(perfetto) < 0)
		return -1;
	if (!seat->is_bound)
		return 0;
	return keep_flow(perfetto, key_of(event->track->index, seat->lane, seat->slice, true), id,
			 event->phase == 'f');
}

static struct sort_key key_of_end(const struct launch_end *end)
{
	return key_of(end->track, end->lane, lanes_extent(LANES_NATIVE, end->start, end->duration),
		      true);
}

static int keep_launch_flow(void *context, const struct launch_end *launch,
			    const struct launch_end *work)
{
	struct perfetto *perfetto = context;
	uint64_t id = ++perfetto->launch_flows;

	if (keep_flow(perfetto, key_of_end(launch), id, false) < 0)
		return -1;
	return keep_flow(perfetto, key_of_end(work), id, true);
}

static int keep_on_track(struct perfetto *perfetto, uint32_t lane)
{
	const struct event *event = perfetto->event;
	const struct links *links = &perfetto->links;
	bool is_timed = !(event->flags & EVENT_UNTIMED);
	bool is_slice = is_timed && event->phase == 'X';
	struct extent extent =
		lanes_extent(LANES_NATIVE, is_timed ? event->start : -perfetto->export->shift,
			     is_slice ? event->duration : 0);

	begin_item(perfetto, (struct item){ .type = is_slice ? TYPE_SLICE_BEGIN : TYPE_INSTANT,
					    .is_slice = is_slice });
	if (perfetto_describe_lane(&perfetto->tracks, event->track, lane) < 0 ||
	    perfetto_encode(&perfetto->encoder, event) < 0)
		return -1;
	if (links->flows_out || links->flows_in)
		wire_put_fixed64(&perfetto->item,
				 links->flows_out ? TRACK_EVENT_FLOW_IDS
						  : TRACK_EVENT_TERMINATING_FLOW_IDS,
				 links->bind_id);
	return keep_item(perfetto, key_of(event->track->index, lane, extent, false));
}

/* There may be any number of such tracks, so each item carries the descriptor of its own. */
static void begin_loose_item(struct perfetto *perfetto, enum track_event_type type,
			     struct text name)
{
	struct buffer *out = &perfetto->item;
	struct item item = { .type = type };

	begin_item(perfetto, item);
	proto_put_string(out, DESCRIPTOR_NAME, name);
	wire_put_uint(out, DESCRIPTOR_PARENT_UUID,
		      perfetto_process_uuid(perfetto->event->track->process));
	if (type == TYPE_COUNTER)
		wire_put_length(out, DESCRIPTOR_COUNTER, 0);
	else
		perfetto_put_loose_mark(out);
	item.descriptor_size = (uint32_t)(out->size - sizeof(item));
	if (!out->failed)
		memcpy(out->data, &item, sizeof(item));
}

static int keep_loose_item(struct perfetto *perfetto, uint64_t identity)
{
	if (perfetto_describe_process(&perfetto->tracks, perfetto->event->track->process) < 0)
		return -1;
	return keep_item(perfetto, (struct sort_key){ identity | PERFETTO_LOOSE_TRACK,
						      picos_round_ns(perfetto->event->start), 0 });
}

static int keep_async(struct perfetto *perfetto, enum track_event_type type)
{
	const struct event *event = perfetto->event;
	uint64_t scope = perfetto->links.is_global ? 0 : event->track->process->index + 1;

	begin_loose_item(perfetto, type, event->name);
	if (perfetto_encode(&perfetto->encoder, event) < 0)
		return -1;
	return keep_loose_item(perfetto, hash(event->category, perfetto->links.id + scope));
}

static int keep_series(void *context, const struct arg *arg)
{
	struct perfetto *perfetto = context;
	const struct event *event = perfetto->event;
	struct arg value = *arg;

	value.type = arg->type == ARG_STRING ? ARG_JSON : arg->type;
	value = typed_arg(&value);
	if (value.type == ARG_JSON || value.type == ARG_BYTES)
		return 0;
	perfetto->name.size = 0;
	buffer_add_text(&perfetto->name, event->name);
	buffer_add_byte(&perfetto->name, ' ');
	buffer_add_text(&perfetto->name, arg->key);
	begin_loose_item(perfetto, TYPE_COUNTER, buffer_text(&perfetto->name));
	if (value.type == ARG_INT)
		wire_put_int(&perfetto->item, TRACK_EVENT_COUNTER_VALUE, value.integer);
	else
		wire_put_double(&perfetto->item, TRACK_EVENT_DOUBLE_COUNTER_VALUE,
				value.type == ARG_UINT ? (double)value.natural : value.real);

	uint64_t seed = ~(perfetto->links.id + event->track->process->index);

	return keep_loose_item(perfetto, hash(buffer_text(&perfetto->name), seed));
}

static int keep_by_phase(struct perfetto *perfetto, const struct seat *seat)
{
	switch (perfetto->event->flags & EVENT_UNTIMED ? 'i' : perfetto->event->phase) {
	case 's':
	case 't':
	case 'f':
		return keep_flow_event(perfetto, seat);
	case 'C':
		return event_each_arg(perfetto->event, keep_series, perfetto);
	case 'b':
	case 'S':
		return keep_async(perfetto, TYPE_SLICE_BEGIN);
	case 'n':
	case 'T':
		return keep_async(perfetto, TYPE_INSTANT);
	case 'e':
	case 'F':
		return keep_async(perfetto, TYPE_SLICE_END);
	default:
		return keep_on_track(perfetto, seat->lane);
	}
}

static int keep_event(void *context, const struct event *event)
{
	struct perfetto *perfetto = context;
	const struct seat *seat =
		lanes_seat(perfetto->export->lanes, event->offset, &perfetto->seat_hint);
	struct launch_note note;

	if (event->kind == KIND_METADATA)
		return perfetto_header_add_record(&perfetto->header, event);
	perfetto->event = event;
	perfetto->links = (struct links){ 0 };
	if (event_each_extra(event, read_link, &perfetto->links) < 0)
		return -1;

	int is_paired =
		export_adds_flows(perfetto->export) ? launch_note_of(&note, event, seat->lane) : 0;

	if (is_paired < 0 ||
	    (is_paired && launches_add(&perfetto->launches, &note, perfetto->error) < 0))
		return -1;
	if (keep_by_phase(perfetto, seat) < 0)
		return -1;
	return output_flush_if_full(perfetto->export->output);
}

/* Those that Perfetto's format takes never overlap, so they need no lanes. */
static int keep_derived(struct perfetto *perfetto)
{
	const struct derived *derived = &perfetto->export->derived;
	int status = 0;

	perfetto->links = (struct links){ 0 };
	for (size_t i = 0; i < derived->slices.count && !status; i++) {
		struct event event = derived_event(derived, i);

		perfetto->event = &event;
		status = keep_on_track(perfetto, 0);
	}
	perfetto->event = NULL;
	return status;
}

static int write_event(struct perfetto *perfetto, wide_picos time_ns, enum track_event_type type,
		       struct text fields, struct text flows)
{
	struct buffer *out = &perfetto->export->output->buffer;
	size_t packet = perfetto_open_packet(out);

	wire_put_uint(out, PACKET_TIMESTAMP,
		      (uint64_t)(time_ns + perfetto->export->shift / PICOS_PER_NS));
	if (fields.size)
		wire_put_uint(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_USES_INTERNED);

	size_t event = wire_open(out, PACKET_TRACK_EVENT);

	wire_put_uint(out, TRACK_EVENT_TYPE, type);
	wire_put_uint(out, TRACK_EVENT_TRACK_UUID, perfetto->uuid);
	buffer_add_text(out, fields);
	buffer_add_text(out, flows);
	wire_close(out, event);
	wire_close(out, packet);
	return output_flush_if_full(perfetto->export->output);
}

static int end_slices_by(struct perfetto *perfetto, wide_picos time_ns)
{
	while (perfetto->ends.count && perfetto->ends.items[perfetto->ends.count - 1] <= time_ns)
		if (write_event(perfetto, perfetto->ends.items[--perfetto->ends.count],
				TYPE_SLICE_END, TEXT(""), TEXT("")) < 0)
			return -1;
	return 0;
}

static void write_descriptor(struct buffer *out, uint64_t uuid, struct text fields)
{
	size_t packet = perfetto_open_packet(out);
	size_t descriptor = wire_open(out, PACKET_TRACK_DESCRIPTOR);

	wire_put_uint(out, DESCRIPTOR_UUID, uuid);
	buffer_add_text(out, fields);
	wire_close(out, descriptor);
	wire_close(out, packet);
}

static int write_item(struct perfetto *perfetto, struct sort_key key, struct text payload)
{
	bool is_new_track = key.group != perfetto->uuid;
	struct item item;

	memcpy(&item, payload.data, sizeof(item));

	struct text descriptor = { payload.data + sizeof(item), item.descriptor_size };
	struct text fields = text_from(payload, sizeof(item) + descriptor.size);

	if (end_slices_by(perfetto, is_new_track ? INSTANT_MAX : key.time) < 0)
		return -1;
	perfetto->uuid = key.group;
	if (is_new_track && descriptor.size) {
		write_descriptor(&perfetto->export->output->buffer, key.group, descriptor);
		perfetto->open_async = 0;
	}
	/* Perfetto reports an end with no begin as lost data. */
	if (item.type == TYPE_SLICE_END && !perfetto->open_async)
		return 0;
	if (!item.is_slice)
		perfetto->open_async +=
			(item.type == TYPE_SLICE_BEGIN) - (item.type == TYPE_SLICE_END);
	if (!item.type) {
		buffer_add_text(&perfetto->flows, fields);
		return 0;
	}
	if (perfetto->flows.failed ||
	    (item.is_slice && !array_push(&perfetto->ends, key.time - key.tie / 2)))
		return fail_memory(perfetto->error);

	struct text flows = buffer_text(&perfetto->flows);

	perfetto->flows.size = 0;
	return write_event(perfetto, key.time, item.type, fields, flows);
}

static void put_clock(struct buffer *out, uint64_t id, int64_t time_ns)
{
	size_t clock = wire_open(out, SNAPSHOT_CLOCKS);

	wire_put_uint(out, SNAPSHOT_CLOCK_ID, id);
	wire_put_int(out, SNAPSHOT_CLOCK_TIMESTAMP, time_ns);
	wire_close(out, clock);
}

static void write_start(struct buffer *out, int64_t base_ns)
{
	size_t packet = perfetto_open_packet(out);

	wire_put_uint(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_BEGINS);
	if (base_ns > 0) {
		size_t snapshot = wire_open(out, PACKET_CLOCK_SNAPSHOT);

		put_clock(out, CLOCK_BOOTTIME_ID, 0);
		put_clock(out, CLOCK_REALTIME_ID, base_ns);
		wire_close(out, snapshot);
	}
	wire_close(out, packet);
}

static int take_header(void *context, const struct process *process, const struct arg *arg)
{
	return perfetto_header_add(&((struct perfetto *)context)->header, process, arg);
}

static int write_trace(struct perfetto *perfetto)
{
	struct export *export = perfetto->export;
	struct sort_key key;
	struct text payload;
	int status;

	if (export_check_nanoseconds(export) < 0)
		return -1;
	write_start(&export->output->buffer, export_base_ns(export));
	if (export_scan(export, &(struct sink){ .context = perfetto,
						.event = keep_event,
						.header = take_header }) < 0 ||
	    perfetto_header_write(&perfetto->header) < 0 || keep_derived(perfetto) < 0 ||
	    launches_each_pair(&perfetto->launches, keep_launch_flow, perfetto, perfetto->error) <
		    0)
		return -1;
	launches_release(&perfetto->launches);
	while ((status = sorter_next(perfetto->sorter, &key, &payload, perfetto->error)) > 0)
		if (write_item(perfetto, key, payload) < 0)
			return -1;
	return status < 0 ? -1 : end_slices_by(perfetto, INSTANT_MAX);
}

int export_as_perfetto(struct export *export)
{
	struct error *error = export->trace->error;
	struct perfetto perfetto = {
		.export = export,
		.error = error,
		.sorter = sorter_new(SORT_MEMORY),
		.tracks = { .export = export },
		.header = { .tracks = &perfetto.tracks },
		.encoder = { .fields = &perfetto.item,
			     .packets = &export->output->buffer,
			     .error = error },
	};
	int status = perfetto.sorter ? write_trace(&perfetto) : fail_memory(error);

	sorter_free(perfetto.sorter);
	perfetto_tracks_release(&perfetto.tracks);
	perfetto_header_release(&perfetto.header);
	perfetto_encoder_release(&perfetto.encoder);
	launches_release(&perfetto.launches);
	buffer_release(&perfetto.item);
	buffer_release(&perfetto.name);
	array_release(&perfetto.ends);
	buffer_release(&perfetto.flows);
	return status;
}
