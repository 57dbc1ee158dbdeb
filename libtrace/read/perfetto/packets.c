#include "read/perfetto/packets.h"

#include <stdio.h>
#include <zlib.h>

#include "base/libraries.h"
#include "read/format.h"
#include "read/window.h"

enum {
	REACH = 256 << 10,
	/* After damage, a packet must be no larger than this to be known for one. */
	SEARCH_SIZE = 1 << 20,
	SEARCH_FIELDS = 32,
	/* Fewer bytes hold no event. */
	HOLE_LEAST = 6,
	UNPACK_STEP = 64 << 10,
};

#define PACKET_TAG BYTES_TAG(TRACE_PACKET)

const struct cause cause_bad_packet = { SEVERITY_PARTIAL,
					"skipped damaged packets, so totals may be too low" };
static const struct cause cause_cut = {
	SEVERITY_PARTIAL,
	"the file is cut short, so results cover only the whole packets before the cut"
};

struct packets {
	struct trace *trace;
	bool is_quiet;
	packet_visitor *visit;
	void *context;
	struct window window;
	struct buffer unpacked;
	struct libzstd zstd;
	ZSTD_DCtx *zstd_context;
	struct packet packet;
};

void packet_note(struct trace *trace, const struct cause *cause, uint64_t offset)
{
	char place[40];

	snprintf(place, sizeof(place), "first at byte %llu", (unsigned long long)offset);
	trace_note(trace, cause, NO_OFFSET, text_of(place));
}

static void note_hole(struct packets *packets, const struct cause *cause, uint64_t size)
{
	packets->packet.holes += size >= HOLE_LEAST;
	if (!packets->is_quiet)
		packet_note(packets->trace, cause, packets->packet.offset);
}

static bool decode(struct packet *packet, struct text bytes)
{
	struct wire wire = wire_over(bytes);
	struct wire_field field;

	*packet = (struct packet){ bytes, packet->ordinal + 1, packet->offset, packet->holes,
				   .payload = TEXT("") };
	while (wire_next(&wire, &field)) {
		switch (field.tag) {
		case VARINT_TAG(PACKET_TIMESTAMP):
			packet->time = field.value;
			packet->has_time = true;
			break;
		case VARINT_TAG(PACKET_SEQUENCE_ID):
			packet->sequence = (uint32_t)field.value;
			break;
		case VARINT_TAG(PACKET_SEQUENCE_FLAGS):
			packet->flags |= (unsigned)field.value;
			break;
		case VARINT_TAG(PACKET_STATE_CLEARED):
			packet->flags |= field.value ? SEQUENCE_BEGINS : 0;
			break;
		case VARINT_TAG(PACKET_PREVIOUS_DROPPED):
			packet->follows_loss = field.value;
			break;
		case VARINT_TAG(PACKET_CLOCK_ID):
			packet->clock = (uint32_t)field.value;
			break;
		case BYTES_TAG(PACKET_INTERNED_DATA):
		case BYTES_TAG(PACKET_DEFAULTS):
		case BYTES_TAG(PACKET_CLOCK_SNAPSHOT):
			packet->has_state = true;
			break;
		case BYTES_TAG(PACKET_TRACK_EVENT):
		case BYTES_TAG(PACKET_TRACK_DESCRIPTOR):
		case BYTES_TAG(PACKET_RENDER_STAGE):
		case BYTES_TAG(PACKET_CHROME_EVENTS):
		case BYTES_TAG(PACKET_TRACE_STATS):
		case BYTES_TAG(PACKET_DEFLATED):
		case BYTES_TAG(PACKET_ZSTD):
		case BYTES_TAG(PACKET_OWN_HEADER):
		case BYTES_TAG(PACKET_OWN_ARROW):
			packet->subject = field.tag >> 3;
			packet->payload = field.bytes;
			break;
		default:
			break;
		}
	}
	return !wire.broken;
}

/* Room for more in `unpacked`, or NULL. */
static char *room_to_unpack(struct packets *packets)
{
	if (packets->unpacked.size >= PERFETTO_PACKET_LIMIT) {
		fail(packets->trace->error,
		     "a compressed packet holds more than %zu MiB, which is the limit",
		     PERFETTO_PACKET_LIMIT >> 20);
		return NULL;
	}

	char *room = buffer_room(&packets->unpacked, UNPACK_STEP);

	if (!room)
		fail_memory(packets->trace->error);
	return room;
}

/* These two give 1, 0 for damage, or -1. */
static int unpack_deflated(struct packets *packets, struct text packed)
{
	z_stream state = { .next_in = (Bytef *)packed.data, .avail_in = (uInt)packed.size };
	int result = Z_OK;

	/* With this window it takes zlib's header or gzip's. */
	if (inflateInit2(&state, MAX_WBITS + 32) != Z_OK)
		return fail_memory(packets->trace->error);
	while (result == Z_OK && (state.next_out = (Bytef *)room_to_unpack(packets))) {
		state.avail_out = UNPACK_STEP;
		result = inflate(&state, Z_NO_FLUSH);
		packets->unpacked.size += UNPACK_STEP - state.avail_out;
	}
	inflateEnd(&state);
	if (result == Z_MEM_ERROR)
		return fail_memory(packets->trace->error);
	return result == Z_OK ? -1 : result == Z_STREAM_END;
}

static int unpack_zstd(struct packets *packets, struct text packed)
{
	const struct libzstd *zstd = &packets->zstd;
	ZSTD_inBuffer in = { packed.data, packed.size, 0 };

	if (!packets->zstd_context && libzstd_load(&packets->zstd, packets->trace->error) < 0)
		return -1;
	if (!packets->zstd_context && !(packets->zstd_context = zstd->ZSTD_createDCtx()))
		return fail_memory(packets->trace->error);
	zstd->ZSTD_DCtx_reset(packets->zstd_context, ZSTD_reset_session_only);
	for (;;) {
		ZSTD_outBuffer out = { room_to_unpack(packets), UNPACK_STEP, 0 };

		if (!out.dst)
			return -1;

		size_t result = zstd->ZSTD_decompressStream(packets->zstd_context, &out, &in);

		packets->unpacked.size += out.pos;
		if (zstd->ZSTD_getErrorCode(result) != ZSTD_error_no_error)
			return 0;
		if (in.pos == in.size && (!result || out.pos < out.size))
			return !result;
	}
}

static bool is_compressed(const struct packet *packet)
{
	return packet->subject == PACKET_DEFLATED || packet->subject == PACKET_ZSTD;
}

/* What fails its checksum is left out whole, since any of it may be wrong. */
static int visit_compressed(struct packets *packets)
{
	struct packet *packet = &packets->packet;
	struct wire_field field;

	packets->unpacked.size = 0;

	int is_whole = packet->subject == PACKET_ZSTD ? unpack_zstd(packets, packet->payload)
						      : unpack_deflated(packets, packet->payload);
	struct wire wire = wire_over(buffer_text(&packets->unpacked));

	while (is_whole > 0 && wire_next(&wire, &field)) {
		is_whole = field.tag == PACKET_TAG && decode(packet, field.bytes) &&
			   !is_compressed(packet);
		if (is_whole && packets->visit(packets->context, packet) < 0)
			return -1;
	}
	if (!is_whole || wire.broken)
		note_hole(packets, &cause_bad_packet, HOLE_LEAST);
	return is_whole < 0 ? -1 : 0;
}

/* Whether it is a field that no XPlane's plane has. Its bytes may be cut short. */
static bool is_telling(const struct wire_field *field)
{
	switch (field->tag) {
	case VARINT_TAG(PACKET_TRUSTED_UID):
	case VARINT_TAG(PACKET_TIMESTAMP):
	case VARINT_TAG(PACKET_SEQUENCE_ID):
	case BYTES_TAG(PACKET_TRACE_CONFIG):
	case BYTES_TAG(PACKET_DEFLATED):
	case BYTES_TAG(PACKET_TRACK_DESCRIPTOR):
	case BYTES_TAG(PACKET_ZSTD):
		return true;
	case BYTES_TAG(PACKET_CHROME_EVENTS):
		return field->bytes.size && field->bytes.data[0] == BYTES_TAG(CHROME_METADATA);
	case BYTES_TAG(PACKET_INTERNED_DATA):
	case BYTES_TAG(PACKET_CLOCK_SNAPSHOT):
		return field->bytes.size && (field->bytes.data[0] & 7) == WIRE_BYTES;
	default:
		return false;
	}
}

/* Its id, its name or a line. */
static bool is_of_plane(const struct wire_field *field)
{
	return field->tag == VARINT_TAG(1) || field->tag == BYTES_TAG(3) ||
	       (field->tag == BYTES_TAG(2) && field->bytes.size && field->bytes.data[0] > ' ');
}

enum likeness {
	UNLIKE,
	POSSIBLE,
	TELLING
};

/* Takes what may be a packet off `bytes`. With `may_be_cut`, they may end within it. */
static enum likeness take_likely_packet(struct text *bytes, bool may_be_cut)
{
	struct wire wire = wire_over(*bytes);
	struct wire_field field;
	enum likeness likeness = POSSIBLE;

	if (!wire_head(&wire, &field) || field.tag != PACKET_TAG)
		return UNLIKE;

	bool is_cut = field.value > (uint64_t)(wire.end - wire.at);

	if (is_cut && !may_be_cut)
		return UNLIKE;
	*bytes =
		text_from(text_between(wire.at, wire.end), is_cut ? SIZE_MAX : (size_t)field.value);
	wire.end = bytes->data;
	for (int i = 0; i < SEARCH_FIELDS && wire.at < wire.end; i++) {
		if (!wire_head(&wire, &field))
			return is_cut && wire.end - wire.at < WIRE_HEAD_MAX ? likeness : UNLIKE;

		uint64_t size = (field.tag & 7) == WIRE_BYTES ? field.value : 0;
		uint64_t left = (uint64_t)(wire.end - wire.at);

		if (size > left && !is_cut)
			return UNLIKE;
		field.bytes = (struct text){ wire.at, (size_t)(size < left ? size : left) };
		wire.at += field.bytes.size;
		if (is_of_plane(&field))
			return UNLIKE;
		likeness = is_telling(&field) ? TELLING : likeness;
	}
	return likeness;
}

int packets_bid(struct text head)
{
	size_t telling = 0;

	if (head_is_prose(head))
		return 0;
	while (head.size > 2 && telling < 2) {
		enum likeness likeness = take_likely_packet(&head, true);

		if (likeness == UNLIKE)
			return 0;
		telling += likeness == TELLING;
	}
	return telling ? 85 : 0;
}

/* Moves `at` to the next two packets in a row, or to the last one, or to the end. */
static int find_packets(struct packets *packets, uint64_t *at, uint64_t end)
{
	while (*at < end) {
		uint64_t size = end - *at < 2 * (uint64_t)SEARCH_SIZE ? end - *at
								      : 2 * (uint64_t)SEARCH_SIZE;
		uint64_t held = packets->window.offset + packets->window.bytes.size;
		struct text bytes;

		/* Much damage must not cost a new window each time. */
		if (*at >= packets->window.offset && held >= *at + SEARCH_SIZE + REACH &&
		    held - *at < size)
			size = held - *at;
		if (window_view(&packets->window, *at, size, &bytes, packets->trace->error) < 0)
			return -1;
		for (size_t i = 0; i < (*at + size == end ? size : size - SEARCH_SIZE); i++) {
			struct text rest = text_from(bytes, i);

			if (rest.data[0] == PACKET_TAG &&
			    take_likely_packet(&rest, false) == TELLING &&
			    (rest.size <= 2 || take_likely_packet(&rest, true) != UNLIKE)) {
				*at += i;
				return 0;
			}
		}
		*at = *at + size == end ? end : *at + size - SEARCH_SIZE;
	}
	return 0;
}

static int skip_damage(struct packets *packets, struct extent *file, bool is_cut)
{
	uint64_t from = packets->packet.offset;

	file->at = from + 1;
	file->broken = false;
	if (find_packets(packets, &file->at, file->end) < 0)
		return -1;
	is_cut |= file->end - from <= 2;
	note_hole(packets, is_cut && file->at == file->end ? &cause_cut : &cause_bad_packet,
		  file->at - from);
	return 0;
}

static int walk(struct packets *packets)
{
	struct error *error = packets->trace->error;
	struct extent file = { .end = stream_size(packets->trace->stream) };
	struct packet *packet = &packets->packet;
	int status = 0;

	while (file.at < file.end && !status) {
		struct located_field field;
		struct text bytes;

		packet->offset = file.at;
		status = window_next(&packets->window, &file, &field, error);

		bool is_packet = status > 0 && field.tag == PACKET_TAG;
		bool is_cut = is_packet && field.payload.cut;

		is_packet =
			is_packet && !is_cut && extent_size(field.payload) <= PERFETTO_PACKET_LIMIT;
		if (status < 0 ||
		    (is_packet && window_view(&packets->window, field.payload.at,
					      extent_size(field.payload), &bytes, error) < 0))
			return -1;
		if (!is_packet || !decode(packet, bytes))
			status = skip_damage(packets, &file, is_cut);
		else
			status = is_compressed(packet) ? visit_compressed(packets)
						       : packets->visit(packets->context, packet);
	}
	return status;
}

int packets_each(struct trace *trace, bool is_quiet, packet_visitor *visit, void *context)
{
	struct packets packets = { trace, is_quiet, visit, context,
				   .window = { .stream = trace->stream, .reach = REACH } };
	int status = walk(&packets);

	window_release(&packets.window);
	buffer_release(&packets.unpacked);
	if (packets.zstd_context)
		packets.zstd.ZSTD_freeDCtx(packets.zstd_context);
	return status;
}
