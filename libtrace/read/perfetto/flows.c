/* Perfetto's flows, which are fields of slices, as events of their own. */
#include "read/perfetto/reader.h"

struct link {
	uint64_t offset;
	uint32_t descriptor;
	uint32_t is_last;
};

struct adding {
	struct perfetto_reader *reader;
	const struct moment *moment;
	struct link link;
};

static int add_link(void *context, uint64_t id, bool is_last)
{
	struct adding *adding = context;

	adding->link.is_last = is_last;
	if (!(++adding->link.offset % OFFSETS_PER_PACKET))
		return 1;
	return sorter_add(adding->reader->flows,
			  (struct sort_key){ id, adding->moment->time, is_last }, &adding->link,
			  sizeof(adding->link), adding->reader->relay.trace->error);
}

int flows_add(struct perfetto_reader *reader, const struct descriptor *descriptor,
	      const struct moment *moment)
{
	struct adding adding = {
		reader, moment, { moment->ordinal * OFFSETS_PER_PACKET, descriptor->index, false }
	};

	if (!reader->flows && !(reader->flows = sorter_new(SORT_MEMORY)))
		return fail_memory(reader->relay.trace->error);
	return track_event_each_flow(moment->bytes, add_link, &adding) < 0 ? -1 : 0;
}

static int deliver_flow(struct perfetto_reader *reader, struct descriptor *descriptor,
			struct perfetto_source *source, char phase, struct text category)
{
	source->item.name = category;
	source->item.track = descriptor ? descriptor_track(&reader->descriptors, descriptor) : NULL;
	source->has_id = true;
	return deliver_point(reader, source, phase, category);
}

/* A link's phase is known once the next is. One that stands alone leads nowhere. */
int flows_finish(struct perfetto_reader *reader)
{
	struct sort_key key = { 0 };
	struct link link = { .is_last = true };
	uint64_t chains = 0;
	bool is_in_chain = false;

	for (int has_next = reader->flows != NULL; has_next;) {
		struct sort_key next;
		struct text payload;
		struct perfetto_source source;

		has_next = sorter_next(reader->flows, &next, &payload, reader->relay.trace->error);

		bool goes_on = has_next > 0 && !link.is_last && next.group == key.group;

		source_begin(&source, reader, link.offset);
		source.item.start_ns = (int64_t)key.time;
		source.id = chains += goes_on && !is_in_chain;
		if (has_next < 0 ||
		    ((goes_on || is_in_chain) &&
		     deliver_flow(reader, reader->descriptors.list.items[link.descriptor], &source,
				  (char)(!is_in_chain ? 's'
					 : goes_on    ? 't'
						      : 'f'),
				  TEXT("flow")) < 0))
			return -1;
		is_in_chain = goes_on;
		if (has_next) {
			key = next;
			memcpy(&link, payload.data, sizeof(link));
		}
	}
	return 0;
}

int deliver_arrow(struct perfetto_reader *reader, const struct moment *arrow)
{
	uint64_t phase = wire_number(arrow->bytes, VARINT_TAG(OWN_ARROW_PHASE));
	struct perfetto_source source;

	source_begin(&source, reader, arrow->ordinal * OFFSETS_PER_PACKET);
	source.item.start_ns = arrow->time;
	source.id = wire_number(arrow->bytes, VARINT_TAG(OWN_ARROW_ID));
	return deliver_flow(
		reader,
		descriptors_find(&reader->descriptors,
				 wire_number(arrow->bytes, VARINT_TAG(OWN_ARROW_TRACK_UUID))),
		&source, (char)(phase == 's' || phase == 't' ? phase : 'f'),
		wire_member(arrow->bytes, BYTES_TAG(OWN_ARROW_CATEGORY)));
}
