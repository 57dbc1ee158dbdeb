#include "analysis/kernels/kernel_state.h"

#include "result/state.h"

enum {
	SAVED_SHORT_NAMES = 1 << 0,
	SAVED_RESOURCES = 1 << 1,
};

static void save_resources(struct buffer *out, const struct resources *resources)
{
	state_put_number(out, (uint64_t)resources->registers);
	state_put_number(out, (uint64_t)resources->shared_bytes);
	state_put_number(out, resources->occupancy_count);
	state_put_time(out, resources->occupancy_sum);
	state_put_number(out, resources->transfer_count);
	state_put_time(out, resources->transfer_bytes);
	state_put_time(out, resources->transfer_time);
}

static struct resources take_resources(struct state_reader *reader)
{
	struct resources resources;

	resources.registers = (int64_t)state_take_count(reader);
	resources.shared_bytes = (int64_t)state_take_count(reader);
	resources.occupancy_count = state_take_count(reader);
	resources.occupancy_sum = state_take_time(reader);
	resources.transfer_count = state_take_count(reader);
	resources.transfer_bytes = state_take_time(reader);
	resources.transfer_time = state_take_time(reader);
	return resources;
}

static void save_times(struct buffer *out, const struct distribution *times)
{
	state_put_number(out, times->count);
	state_put_number(out, times->measured);
	state_put_time(out, times->total);
	state_put_number(out, (uint64_t)times->min);
	state_put_number(out, (uint64_t)times->max);
	state_put_number(out, times->square_carries);
	state_put_number(out, (uint64_t)(times->squares >> 64));
	state_put_number(out, (uint64_t)times->squares);
}

static struct distribution take_times(struct state_reader *reader)
{
	struct distribution times;

	times.count = state_take_count(reader);
	times.measured = state_take_number(reader, times.count);
	times.total = state_take_time(reader);
	times.min = state_take_duration(reader);
	times.max = state_take_duration(reader);
	times.square_carries = state_take_number(reader, times.measured);
	times.squares = (wide_natural)state_take_number(reader, UINT64_MAX) << 64;
	times.squares |= state_take_number(reader, UINT64_MAX);
	reader->wire.broken |= times.total < (wide_picos)times.min * times.measured ||
			       times.total > (wide_picos)times.max * times.measured;
	return times;
}

/* Pairs of a count and a bucket, and then a count of 0. */
static void save_buckets(struct buffer *out, struct buckets *buckets, uint32_t row)
{
	for (; buckets->next < buckets->list.count; buckets->next++) {
		const struct map_entry *bucket = &buckets->list.items[buckets->next];

		if (bucket->key >> 32 != row)
			break;
		state_put_number(out, bucket->value);
		state_put_number(out, (uint32_t)bucket->key);
	}
	state_put_number(out, 0);
}

static int add_buckets(struct histograms *histograms, uint32_t row, struct state_reader *reader)
{
	for (uint64_t count; (count = state_take_count(reader));) {
		uint32_t bucket = (uint32_t)state_take_number(reader, BUCKET_MAX);
		uint64_t *sum = map_insert(&histograms->counts, histogram_key(row, bucket));

		if (!sum)
			return fail_memory(reader->trace->error);
		*sum += count;
	}
	return 0;
}

static void save_row(struct buffer *out, const struct kernel_totals *totals, uint32_t row)
{
	struct key_value values[KEY_COUNT];

	kernel_totals_keys(totals, row, values);
	for (int key = 0; key < KEY_COUNT; key++) {
		if (totals->keys & KEY_BIT(key) & NUMBER_KEYS)
			state_put_signed(out, values[key].number);
		else if (totals->keys & KEY_BIT(key))
			state_put_text(out, values[key].text);
	}
	save_times(out, &totals->rows.times.items[row]);
	if (totals->with_resources)
		save_resources(out, &totals->rows.resources.items[row]);
}

static int add_row(struct kernel_totals *totals, struct state_reader *reader, unsigned keys,
		   unsigned saved)
{
	struct key_value values[KEY_COUNT] = { 0 };
	uint32_t row;

	for (int key = 0; key < KEY_COUNT; key++) {
		if (keys & KEY_BIT(key) & NUMBER_KEYS)
			values[key].number = key == KEY_RANK ? state_take_rank(reader)
							     : state_take_signed(reader);
		else if (keys & KEY_BIT(key))
			values[key].text = state_take_text(reader);
	}

	struct distribution times = take_times(reader);
	struct resources resources =
		saved & SAVED_RESOURCES ? take_resources(reader) : (struct resources){ 0 };

	if (!state_goes_on(reader))
		return 0;
	if (kernel_totals_row(totals, values, &row, reader->trace->error) < 0)
		return -1;
	distribution_merge(&totals->rows.times.items[row], &times);
	if (totals->with_resources)
		resources_merge(&totals->rows.resources.items[row], &resources);
	return add_buckets(&totals->rows.histograms, row, reader);
}

static void save(void *context, struct buffer *out)
{
	const struct kernel_totals *totals = context;
	struct buckets buckets;

	out->failed |= !buckets_list(&buckets, &totals->rows.histograms);
	state_put_number(out, totals->keys);
	state_put_number(out, (totals->short_names ? SAVED_SHORT_NAMES : 0) |
				      (totals->with_resources ? SAVED_RESOURCES : 0));
	state_put_number(out, totals->kinds_seen);
	for (size_t mode = 0; mode < COUNT_OF(totals->mode_count); mode++) {
		state_put_number(out, totals->mode_count[mode]);
		state_put_time(out, totals->mode_time[mode]);
	}
	state_put_number(out, totals->rows.times.count);
	for (uint32_t row = 0; row < totals->rows.times.count; row++) {
		save_row(out, totals, row);
		save_buckets(out, &buckets, row);
	}
	array_release(&buckets.list);
}

/* Keys that the question does not need are summed over. */
static int add_state(void *context, struct state_reader *reader)
{
	struct kernel_totals *totals = context;
	unsigned keys = (unsigned)state_take_number(reader, KEY_BIT(KEY_COUNT) - 1);
	unsigned saved = (unsigned)state_take_number(reader, SAVED_SHORT_NAMES | SAVED_RESOURCES);

	if (totals->keys & ~keys)
		return state_refuse(reader, "without a key that --by asks for");
	if (totals->with_resources && !(saved & SAVED_RESOURCES))
		return state_refuse(reader, "without the columns on request");
	if ((totals->keys & KEY_BIT(KEY_NAME)) &&
	    totals->short_names != !!(saved & SAVED_SHORT_NAMES))
		return state_refuse(reader,
				    totals->short_names ? "without --short" : "with --short");
	totals->kinds_seen |= (unsigned)state_take_number(reader, KINDS_ALL);
	for (size_t mode = 0; mode < COUNT_OF(totals->mode_count); mode++) {
		totals->mode_count[mode] += state_take_count(reader);
		totals->mode_time[mode] += state_take_time(reader);
	}
	for (uint64_t left = state_take_count(reader); left && state_goes_on(reader); left--)
		if (add_row(totals, reader, keys, saved) < 0)
			return -1;
	return 0;
}

static int add_trace(void *totals, struct trace *trace)
{
	return kernel_totals_add(totals, trace);
}

int kernel_totals_gather(struct kernel_totals *totals, struct mltrace *session)
{
	return state_gather(session,
			    &(struct mergeable){ "kstats", totals, add_trace, add_state, save });
}
