#include "analysis/ops/op_state.h"

#include "result/state.h"

enum {
	WIDE_SUMS = 9
};

/* In the order in which they are saved. */
static wide_picos *wide_sum(struct op_sums *sums, size_t index)
{
	wide_picos *const all[WIDE_SUMS] = {
		&sums->self.host,        &sums->self.device,        &sums->total.host,
		&sums->total.device,     &sums->self_bytes.host,    &sums->self_bytes.device,
		&sums->total_bytes.host, &sums->total_bytes.device, &sums->flops,
	};

	return all[index];
}

static void save_row(struct buffer *out, const struct op_totals *totals, uint32_t row)
{
	struct op_key key = op_totals_key(totals, row);
	struct op_sums sums = totals->rows.items[row];

	for (size_t part = 0; part < OP_KEY_TEXTS; part++)
		state_put_text(out, key.texts[part]);
	if (totals->keys & OP_KEY_BIT(OP_KEY_RANK))
		state_put_signed(out, key.rank);
	state_put_signed(out, key.step);
	state_put_number(out, sums.count);
	state_put_number(out, sums.flops_count);
	for (size_t i = 0; i < WIDE_SUMS; i++)
		state_put_time(out, *wide_sum(&sums, i));
}

/* Keys that the question does not split by are summed over. */
static int add_row(struct op_totals *totals, struct state_reader *reader, unsigned saved_keys)
{
	struct op_key key;
	struct op_sums sums;
	uint32_t row;

	for (size_t part = 0; part < OP_KEY_TEXTS; part++) {
		key.texts[part] = state_take_text(reader);
		if (!(totals->keys & OP_KEY_BIT(part)))
			key.texts[part].size = 0;
	}
	key.rank = saved_keys & OP_KEY_BIT(OP_KEY_RANK) ? state_take_rank(reader) : NO_NUMBER;
	key.step = state_take_signed(reader);
	if (!(totals->keys & OP_KEY_BIT(OP_KEY_RANK)))
		key.rank = NO_NUMBER;
	if (!(totals->keys & OP_KEY_BIT(OP_KEY_STEP)))
		key.step = NO_NUMBER;
	sums.count = state_take_count(reader);
	sums.flops_count = state_take_count(reader);
	for (size_t i = 0; i < WIDE_SUMS; i++)
		*wide_sum(&sums, i) = state_take_time(reader);
	reader->wire.broken |= !sums.count;
	if (!state_goes_on(reader))
		return 0;
	if (op_totals_row(totals, &key, &row, reader->trace->error) < 0)
		return -1;
	op_sums_merge(&totals->rows.items[row], &sums);
	return 0;
}

static void save(void *context, struct buffer *out)
{
	const struct op_totals *totals = context;
	const struct op_overall *overall = &totals->overall;

	state_put_number(out, totals->keys);
	state_put_number(out, totals->stack_depth);
	state_put_number(out, totals->top_level);
	state_put_time(out, overall->covered.host);
	state_put_time(out, overall->covered.device);
	state_put_time(out, overall->uncredited_time);
	state_put_number(out, overall->uncredited_count);
	state_put_number(out, overall->allocation_count);
	state_put_number(out, overall->kinds_seen);
	state_put_number(out, totals->rows.count);
	for (uint32_t row = 0; row < totals->rows.count; row++)
		save_row(out, totals, row);
}

static int add_state(void *context, struct state_reader *reader)
{
	struct op_totals *totals = context;
	struct op_overall *overall = &totals->overall;
	unsigned keys = (unsigned)state_take_number(reader, OP_KEY_BIT(OP_KEY_PARTS) - 1);
	uint64_t stack_depth = state_take_number(reader, UINT32_MAX);
	bool top_level = state_take_number(reader, 1);

	if (totals->keys & ~keys)
		return state_refuse(reader, "without a key that this table has");
	if ((totals->keys & OP_KEY_BIT(OP_KEY_STACK)) && stack_depth != totals->stack_depth)
		return state_refuse(reader, "with another --stack-depth");
	if (top_level != totals->top_level)
		return state_refuse(reader, top_level ? "with --top-level" : "without --top-level");
	overall->covered.host += state_take_time(reader);
	overall->covered.device += state_take_time(reader);
	overall->uncredited_time += state_take_time(reader);
	overall->uncredited_count += state_take_count(reader);
	overall->allocation_count += state_take_count(reader);
	overall->kinds_seen |= (unsigned)state_take_number(reader, KINDS_ALL);
	for (uint64_t left = state_take_count(reader); left && state_goes_on(reader); left--)
		if (add_row(totals, reader, keys) < 0)
			return -1;
	return 0;
}

static int add_trace(void *totals, struct trace *trace)
{
	return op_totals_add(totals, trace);
}

int op_totals_gather(struct op_totals *totals, struct mltrace *session)
{
	return state_gather(session,
			    &(struct mergeable){ "opstats", totals, add_trace, add_state, save });
}
