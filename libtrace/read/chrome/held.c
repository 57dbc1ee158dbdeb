#include "read/chrome/held.h"

#include "read/json/lex.h"

enum {
	/* How far down an E looks for a B of its own name, before it ends the innermost. */
	MATCH_REACH = 64,
};

/* A B that waits for its E. Its JSON and then its name lie in `stacked`, from `at`. */
struct open_span {
	size_t at;
	size_t size;
	size_t name_size;
	uint64_t offset;
};

struct replay {
	struct delivery *delivery;
	struct track *track;
	ARRAY(struct open_span) open;
	struct buffer stacked;
	struct buffer current;
	struct buffer pair;
	struct arena arena;
	/* Pairs end innermost first. To order ties, their track's spans go here, by offset. */
	struct sorter *ended;
};

static bool note_held(struct delivery *delivery, const struct record *record,
		      const struct track *track)
{
	if (!array_extend(&delivery->held_tracks, (size_t)track->index + 1))
		return false;

	struct held_track *held = &delivery->held_tracks.items[track->index];

	held->latest_start =
		held->has_records ? later(held->latest_start, record->start) : record->start;
	held->has_records = true;
	held->has_pairs |= record->phase == 'B';
	return true;
}

int held_add(struct delivery *delivery, const struct record *record, const struct track *track)
{
	struct error *error = delivery->trace->error;
	struct buffer *payload = &delivery->scratch;

	payload->size = 0;
	buffer_add(payload, &record->offset, sizeof(record->offset));
	buffer_add_text(payload, record->raw);
	if (!delivery->held)
		delivery->held = sorter_new(SORT_MEMORY);
	if (!delivery->held || payload->failed ||
	    (delivery->feed->sink->orders_ties && !note_held(delivery, record, track)))
		return fail_memory(error);
	return sorter_add(delivery->held, (struct sort_key){ track->index, record->start, 0 },
			  payload->data, payload->size, error);
}

/* Parses the first event in `json`, which was valid when it was held. */
static int parse_again(struct replay *replay, struct buffer *json, uint64_t offset,
		       struct record *record)
{
	static const struct record_filter everything = { .kinds = KINDS_ALL, .checks_args = true };
	char *padding = buffer_room(json, JSON_PADDING);
	const char *reached = json->data;

	if (!padding || json->failed)
		return fail_memory(replay->delivery->trace->error);
	memset(padding, 0, JSON_PADDING);
	if (record_parse(record, json->data, &everything, &replay->arena, &reached) != RECORD_READ)
		return fail_memory(replay->delivery->trace->error);
	record->offset = offset;
	return 0;
}

static int begin_span(struct replay *replay, const struct record *begin)
{
	struct open_span span = { replay->stacked.size, begin->raw.size, begin->name.size,
				  begin->offset };

	buffer_add_text(&replay->stacked, begin->raw);
	buffer_add_text(&replay->stacked, begin->name);
	if (replay->stacked.failed || !array_push(&replay->open, span))
		return fail_memory(replay->delivery->trace->error);
	return 0;
}

/* Moves an open span's JSON off the stack, into `pair`. */
static uint64_t take_open(struct replay *replay, size_t index)
{
	struct open_span span = replay->open.items[index];

	replay->pair.size = 0;
	buffer_add(&replay->pair, replay->stacked.data + span.at, span.size);
	replay->open.count--;
	memmove(&replay->open.items[index], &replay->open.items[index + 1],
		(replay->open.count - index) * sizeof(span));
	if (index == replay->open.count)
		replay->stacked.size = span.at;
	return span.offset;
}

static size_t span_ended_by(const struct replay *replay, struct text name)
{
	size_t count = replay->open.count;

	for (size_t depth = 1; name.size && depth <= count && depth <= MATCH_REACH; depth++) {
		const struct open_span *span = &replay->open.items[count - depth];

		if (text_equal(name, (struct text){ replay->stacked.data + span->at + span->size,
						    span->name_size }))
			return count - depth;
	}
	return count - 1;
}

/* `replay->pair` holds the B, and then this E. */
static int deliver_pair(struct replay *replay, uint64_t offset, const struct record *end)
{
	struct record span;

	if (parse_again(replay, &replay->pair, offset, &span) < 0)
		return -1;
	span.phase = 'X';
	span.raw = buffer_text(&replay->pair);
	span.duration = end->start - span.start;
	span.faults = (span.faults | end->faults) & FAULT_BAD_UTF8;
	span.marks |= end->marks;
	return deliver_span(replay->delivery, &span, replay->track, &end->args);
}

static bool must_reorder(const struct replay *replay)
{
	const struct delivery *delivery = replay->delivery;

	return delivery->feed->sink->orders_ties &&
	       delivery->held_tracks.items[replay->track->index].has_pairs;
}

/* The key's tie is where in `json` its last record begins. */
static int keep_ended(struct replay *replay, uint64_t offset, struct text json, size_t last_size)
{
	struct error *error = replay->delivery->trace->error;
	struct sort_key key = { replay->track->index, offset, (int64_t)(json.size - last_size) };

	if (!replay->ended)
		replay->ended = sorter_new(SORT_MEMORY);
	if (!replay->ended || replay->pair.failed)
		return fail_memory(error);
	return sorter_add(replay->ended, key, json.data, json.size, error);
}

static int end_span(struct replay *replay, const struct record *end)
{
	if (!replay->open.count) {
		trace_note(replay->delivery->trace, &cause_never_begun, end->offset, TEXT(""));
		return deliver_other(replay->delivery, end, replay->track);
	}

	uint64_t offset = take_open(replay, span_ended_by(replay, end->name));

	buffer_add_byte(&replay->pair, ',');
	buffer_add_text(&replay->pair, end->raw);
	return must_reorder(replay)
		       ? keep_ended(replay, offset, buffer_text(&replay->pair), end->raw.size)
		       : deliver_pair(replay, offset, end);
}

static int end_track(struct replay *replay)
{
	while (replay->open.count) {
		uint64_t offset = take_open(replay, replay->open.count - 1);
		struct record begin;

		arena_clear(&replay->arena);
		trace_note(replay->delivery->trace, &cause_never_ended, offset, TEXT(""));
		if (parse_again(replay, &replay->pair, offset, &begin) < 0 ||
		    deliver_other(replay->delivery, &begin, replay->track) < 0)
			return -1;
	}
	replay->stacked.size = 0;
	return 0;
}

static int replay_one(struct replay *replay, struct track *track, struct text payload)
{
	struct record record;
	uint64_t offset;

	if (track != replay->track && end_track(replay) < 0)
		return -1;
	replay->track = track;
	arena_clear(&replay->arena);
	memcpy(&offset, payload.data, sizeof(offset));
	replay->current.size = 0;
	buffer_add_text(&replay->current, text_from(payload, sizeof(offset)));
	if (parse_again(replay, &replay->current, offset, &record) < 0)
		return -1;
	if (record.phase == 'X')
		return must_reorder(replay)
			       ? keep_ended(replay, offset, record.raw, record.raw.size)
			       : deliver_span(replay->delivery, &record, track, NULL);
	return record.phase == 'B' ? begin_span(replay, &record) : end_span(replay, &record);
}

static int deliver_ended(struct replay *replay, struct sort_key key, struct text json)
{
	struct record last;

	replay->track = replay->delivery->trace->tracks.items[key.group];
	arena_clear(&replay->arena);
	replay->current.size = replay->pair.size = 0;
	buffer_add_text(&replay->current, text_from(json, (size_t)key.tie));
	if (parse_again(replay, &replay->current, (uint64_t)key.time, &last) < 0)
		return -1;
	if (last.phase == 'X')
		return deliver_span(replay->delivery, &last, replay->track, NULL);
	buffer_add_text(&replay->pair, json);
	return deliver_pair(replay, (uint64_t)key.time, &last);
}

int held_deliver(struct delivery *delivery)
{
	struct trace *trace = delivery->trace;
	struct replay replay = { .delivery = delivery };
	struct sort_key key;
	struct text payload;
	int status;

	while ((status = sorter_next(delivery->held, &key, &payload, trace->error)) > 0 &&
	       (status = replay_one(&replay, trace->tracks.items[key.group], payload)) == 0 &&
	       (status = feed_commit_if_full(delivery->feed)) == 0)
		;
	if (!status)
		status = end_track(&replay);
	while (!status && replay.ended &&
	       (status = sorter_next(replay.ended, &key, &payload, trace->error)) > 0)
		status = deliver_ended(&replay, key, payload) < 0
				 ? -1
				 : feed_commit_if_full(delivery->feed);
	sorter_free(replay.ended);
	array_release(&replay.open);
	buffer_release(&replay.stacked);
	buffer_release(&replay.current);
	buffer_release(&replay.pair);
	arena_release(&replay.arena);
	return status;
}
