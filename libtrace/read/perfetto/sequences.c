#include "read/perfetto/sequences.h"

/* A key has the generation, the table and the iid. */
enum {
	IID_BITS = 33,
	TABLE_BITS = 3,
	GENERATIONS_LIMIT = 1 << 28
};

const struct cause cause_lost_packets = {
	SEVERITY_FLAW,
	"the profiler lost packets, as when its buffer is full, so totals are low and gaps may not be idle"
};

static uint64_t key_of(uint32_t generation, enum interned_table table, uint64_t short_iid)
{
	return ((uint64_t)generation << TABLE_BITS | table) << IID_BITS | short_iid;
}

struct interned *sequences_find(const struct sequences *sequences, uint32_t generation,
				enum interned_table table, uint64_t iid)
{
	const uint64_t *found = iid > UINT32_MAX ? map_find(&sequences->wide_iids, iid) : &iid;

	if (found)
		found = map_find(&sequences->by_iid, key_of(generation, table, *found));
	return found ? sequences->interned.items[*found] : NULL;
}

static int number_text(struct sequences *sequences, struct text text, uint32_t *number)
{
	int is_new = names_intern(&sequences->texts, text, number, sequences->trace->error);

	if (is_new <= 0)
		return is_new;

	struct interned *interned = arena_alloc(&sequences->arena, sizeof(*interned));

	if (!interned || !array_push(&sequences->interned, interned))
		return fail_memory(sequences->trace->error);
	*interned = (struct interned){ .text = names_text(&sequences->texts, *number) };
	return 0;
}

struct interned *sequences_intern(struct sequences *sequences, struct text text)
{
	uint32_t number;

	return number_text(sequences, text, &number) < 0 ? NULL : sequences->interned.items[number];
}

static int define(struct sequences *sequences, uint32_t generation, enum interned_table table,
		  struct text entry)
{
	uint64_t iid = wire_number(entry, VARINT_TAG(INTERNED_IID));
	struct text demangled = table == TABLE_OF_KERNELS
					? wire_member(entry, BYTES_TAG(INTERNED_DEMANGLED))
					: TEXT("");
	uint32_t number;

	if (sequences_find(sequences, generation, table, iid))
		return 0;

	uint64_t *short_iid = iid > UINT32_MAX ? map_insert(&sequences->wide_iids, iid) : &iid;

	if (short_iid && iid > UINT32_MAX && !*short_iid)
		*short_iid = UINT32_MAX + sequences->wide_iids.count;
	if (number_text(sequences,
			demangled.size ? demangled : wire_member(entry, BYTES_TAG(INTERNED_TEXT)),
			&number) < 0)
		return -1;

	uint64_t *slot =
		short_iid ? map_insert(&sequences->by_iid, key_of(generation, table, *short_iid))
			  : NULL;

	if (!slot)
		return fail_memory(sequences->trace->error);
	*slot = number;
	return 0;
}

static int define_all(struct sequences *sequences, uint32_t generation, struct text data)
{
	static const uint32_t fields[INTERNED_TABLES] = {
		INTERNED_CATEGORIES,         INTERNED_EVENT_NAMES, INTERNED_ANNOTATION_NAMES,
		INTERNED_ANNOTATION_STRINGS, INTERNED_GPU_NAMES,   INTERNED_KERNELS,
		INTERNED_LAUNCH_ARG_NAMES
	};
	struct wire wire = wire_over(data);
	struct wire_field field;

	while (wire_next(&wire, &field))
		for (enum interned_table table = 0; table < INTERNED_TABLES; table++)
			if (field.tag == BYTES_TAG(fields[table]) &&
			    define(sequences, generation, table, field.bytes) < 0)
				return -1;
	return 0;
}

static struct local_clock *find_clock(const struct sequence *sequence, uint32_t id)
{
	for (size_t i = 0; i < sequence->clocks.count; i++)
		if (sequence->clocks.items[i].id == id)
			return &sequence->clocks.items[i];
	return NULL;
}

/* The first shared clock of a snapshot; clock 0 if it has none. */
static struct reading anchor_of(struct text snapshot)
{
	struct wire wire = wire_over(snapshot);
	struct reading anchor;
	struct text clock;

	while (wire_next_member(&wire, BYTES_TAG(SNAPSHOT_CLOCKS), &clock)) {
		uint64_t unit = wire_number(clock, VARINT_TAG(SNAPSHOT_CLOCK_UNIT));

		anchor.clock = (uint32_t)wire_number(clock, VARINT_TAG(SNAPSHOT_CLOCK_ID));
		if (!clock_is_local(anchor.clock) &&
		    !__builtin_mul_overflow(
			    wire_number(clock, VARINT_TAG(SNAPSHOT_CLOCK_TIMESTAMP)),
			    unit ? unit : 1, &anchor.time))
			return anchor;
	}
	return (struct reading){ 0 };
}

static int set_clocks(struct sequences *sequences, struct sequence *sequence, struct text snapshot)
{
	struct reading anchor = anchor_of(snapshot);
	struct wire wire = wire_over(snapshot);
	struct text clock;

	while (wire_next_member(&wire, BYTES_TAG(SNAPSHOT_CLOCKS), &clock)) {
		uint64_t id = wire_number(clock, VARINT_TAG(SNAPSHOT_CLOCK_ID));
		uint64_t unit = wire_number(clock, VARINT_TAG(SNAPSHOT_CLOCK_UNIT));
		uint64_t count = wire_number(clock, VARINT_TAG(SNAPSHOT_CLOCK_TIMESTAMP));
		struct local_clock local = { (uint32_t)id,
					     wire_number(clock,
							 VARINT_TAG(SNAPSHOT_CLOCK_IS_INCREMENTAL)),
					     unit ? unit : 1,
					     count,
					     anchor.clock ? count : 0,
					     anchor };
		struct local_clock *known = find_clock(sequence, local.id);

		if (!clock_is_local(id))
			continue;
		if (known)
			*known = local;
		else if (!array_push(&sequence->clocks, local))
			return fail_memory(sequences->trace->error);
	}
	return sequences->is_second_pass
		       ? 0
		       : clocks_add_snapshot(&sequences->clocks, snapshot, sequences->trace->error);
}

static int take_state(struct sequences *sequences, struct sequence *sequence, struct text packet)
{
	struct wire wire = wire_over(packet);
	struct wire_field field;
	int status = 0;

	while (!status && wire_next(&wire, &field)) {
		if (field.tag == BYTES_TAG(PACKET_INTERNED_DATA) && !sequences->is_second_pass) {
			status = define_all(sequences, sequence->generation, field.bytes);
		} else if (field.tag == BYTES_TAG(PACKET_CLOCK_SNAPSHOT)) {
			status = set_clocks(sequences, sequence, field.bytes);
		} else if (field.tag == BYTES_TAG(PACKET_DEFAULTS)) {
			sequence->default_clock =
				(uint32_t)wire_number(field.bytes, VARINT_TAG(DEFAULTS_CLOCK_ID));
			sequence->default_track = wire_number(
				wire_member(field.bytes, BYTES_TAG(DEFAULTS_TRACK_EVENT)),
				VARINT_TAG(DEFAULTS_TRACK_UUID));
		}
	}
	return status;
}

static bool read_time(const struct sequences *sequences, const struct sequence *sequence,
		      const struct packet *packet, struct reading *time)
{
	uint32_t id = packet->clock ? packet->clock : sequence->default_clock;
	struct local_clock *clock = clock_is_local(id) ? find_clock(sequence, id) : NULL;
	int64_t since;

	if (!clock)
		return clocks_scale(&sequences->clocks, id ? id : CLOCK_BOOTTIME_ID, packet->time,
				    time);
	clock->count = packet->time + (clock->is_incremental ? clock->count : 0);
	time->clock = clock->anchor.clock;
	return !__builtin_sub_overflow(clock->count, clock->anchor_count, &since) &&
	       !__builtin_mul_overflow(since, clock->unit, &since) &&
	       !__builtin_add_overflow(since, clock->anchor.time, &time->time) && time->time >= 0;
}

/* NULL is a failure. */
static struct sequence *find_sequence(struct sequences *sequences, uint32_t id)
{
	if (sequences->last && sequences->last_id == id)
		return sequences->last;

	uint64_t *place = map_insert(&sequences->places, id);

	if (!place || (!*place && !array_push(&sequences->list, (struct sequence){ 0 }))) {
		fail_memory(sequences->trace->error);
		return NULL;
	}
	if (!*place)
		*place = sequences->list.count;
	sequences->last_id = id;
	sequences->last = &sequences->list.items[*place - 1];
	return sequences->last;
}

int sequences_advance(struct sequences *sequences, const struct packet *packet,
		      struct footing *footing)
{
	struct sequence *sequence = find_sequence(sequences, packet->sequence);

	if (!sequence)
		return -1;

	/* Perfetto's library says so on the first packet of every sequence too. */
	bool has_lost = packet->follows_loss && sequence->generation;

	sequence->is_lost |= packet->follows_loss;
	if (packet->flags & SEQUENCE_BEGINS)
		*sequence = (struct sequence){ .clocks = sequence->clocks };
	if (!sequence->generation &&
	    (sequence->generation = ++sequences->generations) == GENERATIONS_LIMIT)
		return fail(sequences->trace->error,
			    "its sequences begin anew %d times, which is the limit",
			    GENERATIONS_LIMIT);

	bool is_usable = !sequence->is_lost || !(packet->flags & SEQUENCE_USES_INTERNED);

	if ((has_lost || !is_usable) && sequences->is_second_pass)
		packet_note(sequences->trace, &cause_lost_packets, packet->offset);
	if (!is_usable)
		return 0;
	if (packet->has_state && take_state(sequences, sequence, packet->bytes) < 0)
		return -1;
	footing->generation = sequence->generation;
	footing->default_track = sequence->default_track;
	footing->has_time =
		packet->has_time && read_time(sequences, sequence, packet, &footing->time);
	return 1;
}

static void forget_sequences(struct sequences *sequences)
{
	for (size_t i = 0; i < sequences->list.count; i++)
		array_release(&sequences->list.items[i].clocks);
	array_release(&sequences->list);
	map_release(&sequences->places);
	sequences->last = NULL;
	sequences->generations = 0;
}

int sequences_restart(struct sequences *sequences)
{
	forget_sequences(sequences);
	sequences->is_second_pass = true;
	return clocks_link(&sequences->clocks, sequences->trace->error);
}

void sequences_release(struct sequences *sequences)
{
	forget_sequences(sequences);
	clocks_release(&sequences->clocks);
	map_release(&sequences->by_iid);
	map_release(&sequences->wide_iids);
	names_release(&sequences->texts);
	array_release(&sequences->interned);
	arena_release(&sequences->arena);
}
