#include "analysis/ops/op_totals.h"

/* A key's bytes are this, then its texts. */
struct key_head {
	int64_t rank;
	int64_t step;
	uint64_t sizes[OP_KEY_TEXTS];
};

static void add_times(struct op_times *into, struct op_times from)
{
	into->host += from.host;
	into->device += from.device;
}

static void add_bytes(struct net_bytes *into, struct net_bytes from)
{
	into->host += from.host;
	into->device += from.device;
}

void op_sums_merge(struct op_sums *into, const struct op_sums *from)
{
	into->count += from->count;
	add_times(&into->self, from->self);
	add_times(&into->total, from->total);
	add_bytes(&into->self_bytes, from->self_bytes);
	add_bytes(&into->total_bytes, from->total_bytes);
	into->flops_count += from->flops_count;
	into->flops += from->flops;
}

int op_totals_row(struct op_totals *totals, const struct op_key *key, uint32_t *row,
		  struct error *error)
{
	struct key_head head = { .rank = key->rank, .step = key->step };
	struct buffer *bytes = &totals->scratch;

	for (size_t i = 0; i < OP_KEY_TEXTS; i++)
		head.sizes[i] = key->texts[i].size;
	bytes->size = 0;
	buffer_add(bytes, &head, sizeof(head));
	for (size_t i = 0; i < OP_KEY_TEXTS; i++)
		buffer_add_text(bytes, key->texts[i]);
	if (bytes->failed)
		return fail_memory(error);
	if (names_intern(&totals->row_keys, buffer_text(bytes), row, error) < 0)
		return -1;
	return array_extend(&totals->rows, (size_t)*row + 1) ? 0 : fail_memory(error);
}

struct op_key op_totals_key(const struct op_totals *totals, uint32_t row)
{
	const char *bytes = names_text(&totals->row_keys, row).data;
	struct key_head head;

	memcpy(&head, bytes, sizeof(head));
	bytes += sizeof(head);

	struct op_key key = { .rank = head.rank, .step = head.step };

	for (size_t i = 0; i < OP_KEY_TEXTS; bytes += head.sizes[i++])
		key.texts[i] = (struct text){ bytes, head.sizes[i] };
	return key;
}

void op_totals_release(struct op_totals *totals)
{
	array_release(&totals->rows);
	names_release(&totals->row_keys);
	buffer_release(&totals->scratch);
}
