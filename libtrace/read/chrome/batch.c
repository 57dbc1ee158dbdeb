#include "read/chrome/batch.h"

#include "read/json/lex.h"

/* Where events are all unlike, learning must not double the time. */
#define LESSONS_MAX 32

static void batch_clear(struct batch *batch)
{
	batch->records.count = batch->tellings.count = batch->lessons = 0;
	batch->skipped = 0;
	batch->head_count = 0;
	batch->skipped_kinds = 0;
	batch->skipped_producer = NULL;
	arena_clear(&batch->arena);
}

/* BATCH_AFTER_EVENT if it was mended. */
static enum batch_end mend(struct batch *batch, const struct piece *piece, const char *at,
			   bool try_quotes, struct record *record, const char **after)
{
	struct mender *mender = &batch->mender;

	mender->end = piece->end;
	mender->hit_end = mender->too_deep = false;

	enum record_status status =
		repair_event(mender, at, try_quotes, record, &batch->arena, after);

	if (status == RECORD_NO_MEMORY)
		return BATCH_NO_MEMORY;
	if (mender->hit_end && !piece->is_last)
		return BATCH_NEEDS_MORE;
	if (mender->too_deep)
		return BATCH_TOO_DEEP;
	return status == RECORD_READ ? BATCH_AFTER_EVENT : BATCH_UNREADABLE;
}

static void remember_head(struct batch *batch, const struct record *record)
{
	size_t size = (size_t)(record->rest - record->raw.data) + 1;

	if (batch->head_count == HEADS_MAX || size > sizeof(batch->heads[0].words))
		return;

	struct head *head = &batch->heads[batch->head_count++];

	*head = (struct head){ .size = size };
	memcpy(head->words, record->raw.data, size);
	memset(head->masks, 0xFF, size);
}

static ALWAYS_INLINE bool head_differs(const struct head *head, const uint64_t *words, size_t from,
				       size_t to)
{
	uint64_t difference = 0;

	for (size_t i = from; i < to; i++)
		difference |= (words[i] & head->masks[i]) ^ head->words[i];
	return difference;
}

/* Most events begin like one that was skipped, and need no parsing at all. Past it, or NULL. */
static const char *skip_by_head(const struct batch *batch, const char *at,
				const struct record_filter *filter)
{
	uint64_t words[HEAD_WORDS];

	memcpy(words, at, sizeof(words));
	for (const struct head *head = batch->heads; head < batch->heads + batch->head_count;
	     head++) {
		/* These words hold the category, in which heads mostly differ. */
		if (!head_differs(head, words, 2, 4) && !head_differs(head, words, 0, 2) &&
		    !head_differs(head, words, 4, HEAD_WORDS))
			return record_skip_rest(at + head->size - 1, filter);
	}
	return NULL;
}

static void count_skipped(struct batch *batch, const struct record *record)
{
	batch->skipped++;
	if (record->phase != 'X') {
		batch->skipped_kinds |= KIND_BIT(kind_of_phase(record->phase));
		return;
	}
	batch->skipped_kinds |= KIND_BIT(record->known->kind);
	if (!batch->skipped_producer)
		batch->skipped_producer = record->known->producer;
}

/* As read_event(), for one of no known head or shape. The batch has room for its record. */
static enum batch_end parse_event(struct batch *batch, const struct piece *piece, const char **at,
				  const struct record_filter *filter)
{
	struct record *record = &batch->records.items[batch->records.count];
	const char *reached = *at;
	enum record_status status = record_parse(record, *at, filter, &batch->arena, &reached);

	if (status == RECORD_SKIPPED) {
		count_skipped(batch, record);
		remember_head(batch, record);
		*at = text_end(record->raw);
		return BATCH_AFTER_EVENT;
	}
	if (status == RECORD_NO_MEMORY)
		return BATCH_NO_MEMORY;
	if (reached >= piece->end && !piece->is_last)
		return BATCH_NEEDS_MORE;

	const char *after = status == RECORD_READ ? text_end(record->raw) : NULL;

	if (after && filter->learns_shapes && batch->lessons++ < LESSONS_MAX)
		shapes_learn(&batch->shapes, record, filter);
	/* Valid JSON that is no event can be the front of one with "} in its name. */
	if (!after || (record_has_event_member(record) && !record_is_sound(record))) {
		struct record mended;
		const char *after_mended = NULL;
		enum batch_end end = mend(batch, piece, *at, true, &mended, &after_mended);

		if (end == BATCH_AFTER_EVENT) {
			*record = mended;
			after = after_mended;
		} else if (!after || end != BATCH_UNREADABLE) {
			return end;
		}
	}
	record->offset = piece_offset(piece, *at);
	batch->records.count++;
	*at = after;
	return BATCH_AFTER_EVENT;
}

/* Reads one event and moves `*at` past it, giving BATCH_AFTER_EVENT, or leaves `*at` alone. */
static enum batch_end read_event(struct batch *batch, const struct piece *piece, const char **at,
				 const struct record_filter *filter)
{
	const char *skipped = skip_by_head(batch, *at, filter);

	if (skipped) {
		batch->skipped++;
		*at = skipped;
		return BATCH_AFTER_EVENT;
	}
	if (!array_reserve(&batch->records, batch->records.count + 1) ||
	    !array_reserve(&batch->tellings, batch->tellings.count + SHAPE_VALUES_MAX))
		return BATCH_NO_MEMORY;

	struct record *record = &batch->records.items[batch->records.count];

	if (shapes_read(&batch->shapes, *at, filter, record,
			batch->tellings.items + batch->tellings.count)) {
		record->offset = piece_offset(piece, *at);
		record->first_telling = (uint32_t)batch->tellings.count;
		batch->tellings.count += record->telling_count;
		batch->records.count++;
		*at = text_end(record->raw);
		return BATCH_AFTER_EVENT;
	}
	return parse_event(batch, piece, at, filter);
}

const char *batch_read(struct batch *batch, const struct piece *piece, const char *at,
		       const char *limit, const struct record_filter *filter)
{
	batch_clear(batch);
	for (;;) {
		batch->end = at < limit ? read_event(batch, piece, &at, filter) : BATCH_AT_LIMIT;
		if (batch->end != BATCH_AFTER_EVENT)
			return at;

		const char *next = json_space(at);

		if (*next != ',' || *(next = json_indent(next + 1)) != '{')
			return at;
		at = next;
	}
}

enum batch_end batch_probe(struct batch *batch, const struct piece *piece, const char *at)
{
	struct record record;
	const char *after;

	batch_clear(batch);

	enum batch_end end = mend(batch, piece, at, false, &record, &after);

	return end == BATCH_AFTER_EVENT ? BATCH_AT_LIMIT : end;
}

const char *batch_guess_start(const struct piece *piece)
{
	for (const char *at = piece->begin; (at = memchr(at, '}', (size_t)(piece->end - at)));) {
		at = json_space(at + 1);
		if (*at == ',' && *(at = json_space(at + 1)) == '{')
			return at;
	}
	return NULL;
}

void batch_release(struct batch *batch)
{
	array_release(&batch->records);
	array_release(&batch->tellings);
	shapes_release(&batch->shapes);
	arena_release(&batch->arena);
	buffer_release(&batch->mender.out);
}
