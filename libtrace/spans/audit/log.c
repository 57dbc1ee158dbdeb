#include "spans/audit/log.h"

#include "base/wire.h"
#include "base/wire_write.h"
#include "trace/trace.h"

/* Up to here, which is gigabytes of JSON, a plain sum of kernels needs no $TMPDIR. */
#define BLOCK_SIZE ((size_t)8 << 20)
#define ENTRY_SIZE_MAX (8 * WIRE_VARINT_MAX)

/* The low bits of an entry's first number. Its place is above them. */
enum {
	TYPE_MASK = 3,
	IS_FAR = 4, /* its start is too far from the last for 64 bits, and is given whole */
	PLACE_SHIFT = 3,
};

/* Differences of either sign stay short. */
static uint64_t fold(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static uint64_t unfold(uint64_t folded)
{
	return folded >> 1 ^ -(folded & 1);
}

static char *put(char *at, uint64_t number)
{
	return at + wire_encode_varint(at, number);
}

static uint64_t take(struct wire *wire)
{
	uint64_t number = 0;

	wire_varint(wire, &number);
	return number;
}

static int spill(struct audit_log *log, struct error *error)
{
	size_t size = log->tail.size;

	log->tail.size = 0;
	if (spool_append(&log->blocks, &size, sizeof(size), error) < 0)
		return -1;
	return spool_append(&log->blocks, log->tail.data, size, error);
}

int audit_log_add(struct audit_log *log, const struct log_entry *entry, struct error *error)
{
	struct log_entry *last = &log->last;
	wide_picos step = entry->start - last->start;
	bool is_far = step != (int64_t)step;
	char *at = buffer_room(&log->tail, ENTRY_SIZE_MAX);

	if (!at)
		return fail_memory(error);
	at = put(at, (uint64_t)entry->place << PLACE_SHIFT | (is_far ? IS_FAR : 0) | entry->type);
	if (is_far)
		at = put(at, (uint64_t)(entry->start >> 64));
	at = put(at, is_far ? (uint64_t)entry->start : fold((uint64_t)step));
	at = put(at, (uint64_t)entry->duration);
	at = put(at, fold(entry->offset - last->offset));
	at = put(at, fold((uint64_t)entry->id - (uint64_t)last->id));
	at = put(at, entry->name);
	*last = *entry;
	log->tail.size = (size_t)(at - log->tail.data);
	return log->tail.size + ENTRY_SIZE_MAX < BLOCK_SIZE ? 0 : spill(log, error);
}

static int replay_block(struct text block, struct log_entry *last, entry_visitor *visit,
			void *context)
{
	for (struct wire wire = wire_over(block); wire.at < wire.end;) {
		uint64_t head = take(&wire);
		struct log_entry entry = {
			.place = (uint32_t)(head >> PLACE_SHIFT),
			.type = head & TYPE_MASK,
		};

		if (head & IS_FAR) {
			last->start = (int64_t)take(&wire) * ((wide_picos)1 << 64);
			last->start += take(&wire);
		} else {
			last->start += (int64_t)unfold(take(&wire));
		}
		entry.start = last->start;
		entry.duration = (picos)take(&wire);
		entry.offset = last->offset + unfold(take(&wire));
		entry.id = (int64_t)((uint64_t)last->id + unfold(take(&wire)));
		entry.name = (uint32_t)take(&wire);
		*last = entry;
		if (visit(context, &entry) < 0)
			return -1;
	}
	return 0;
}

static int read_block(const struct spool *blocks, uint64_t at, struct buffer *block,
		      struct error *error)
{
	size_t size;

	block->size = 0;
	if (spool_read(blocks, at, &size, sizeof(size), error) < 0)
		return -1;
	if (!buffer_room(block, size))
		return fail_memory(error);
	block->size = size;
	return spool_read(blocks, at + sizeof(size), block->data, size, error);
}

int audit_log_replay(const struct audit_log *log, entry_visitor *visit, void *context,
		     struct error *error)
{
	struct log_entry last = { 0 };
	struct buffer block = { 0 };
	int status = 0;

	for (uint64_t at = 0; at < log->blocks.size && !status; at += sizeof(size_t) + block.size) {
		status = read_block(&log->blocks, at, &block, error);
		if (!status)
			status = replay_block(buffer_text(&block), &last, visit, context);
	}
	buffer_release(&block);
	return status < 0 ? -1 : replay_block(buffer_text(&log->tail), &last, visit, context);
}

void audit_log_release(struct audit_log *log)
{
	spool_release(&log->blocks);
	buffer_release(&log->tail);
}
