#include "result/saved_groups.h"

#include <stdalign.h>

#define UNUSED (-1)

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
	reader->wire.broken |= !distribution_is_possible(&times);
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

static void save_field(struct buffer *out, const char *name, unsigned type)
{
	state_put_text(out, text_of(name));
	state_put_number(out, type);
}

static void save_figure(struct buffer *out, const struct groups *groups, enum rule rule,
			const void *figure)
{
	uint64_t number = *(const uint64_t *)figure;

	if (rule == RULE_SUM)
		state_put_time(out, *(const wide_picos *)figure);
	else if (rule == RULE_DISTRIBUTION)
		save_times(out, figure);
	else if (rule == RULE_FIRST_TEXT)
		state_put_text(out, groups_text(groups, number ? (int64_t)number - 1 : NO_NUMBER));
	else
		state_put_number(out, number);
}

void groups_save(const struct groups *groups, struct buffer *out)
{
	const struct measure *measures = groups->type.measures;
	bool has_histograms = false;
	struct buckets buckets;

	out->failed |= !buckets_list(&buckets, &groups->histograms);
	state_put_number(out, groups->key_count + groups->type.measure_count);
	for (size_t i = 0; i < groups->key_count; i++)
		save_field(out, groups->keys[i].name,
			   groups->keys[i].is_text ? FIELD_TEXT_KEY : FIELD_NUMBER_KEY);
	for (size_t i = 0; i < groups->type.measure_count; i++) {
		save_field(out, measures[i].name, measures[i].rule);
		has_histograms |= measures[i].rule == RULE_DISTRIBUTION;
	}
	state_put_number(out, groups->count);
	for (uint32_t row = 0; row < groups->count; row++) {
		for (size_t i = 0; i < groups->key_count; i++) {
			if (groups->keys[i].is_text)
				state_put_text(out,
					       groups_text(groups, groups_key(groups, row)[i]));
			else
				state_put_signed(out, groups_key(groups, row)[i]);
		}
		for (size_t i = 0; i < groups->type.measure_count; i++)
			save_figure(out, groups, measures[i].rule,
				    (const char *)groups_figures(groups, row) + measures[i].offset);
		if (has_histograms)
			save_buckets(out, &buckets, row);
	}
	array_release(&buckets.list);
}

struct loading {
	struct groups *groups;
	struct state_reader *reader;
	struct saved_layout layout;
	/* For each field: the place of its key, the offset of its measure, or UNUSED. */
	int targets[SAVED_FIELDS_MAX];
};

/* One saved row, with the groups' own keys and figures. */
struct loaded_row {
	int64_t key[GROUP_KEYS_MAX];
	alignas(wide_picos) char figures[ROW_SIZE_MAX];
	bool has_histogram;
	bool needs_histogram;
};

static void take_layout(struct state_reader *reader, struct saved_layout *layout)
{
	layout->count = state_take_number(reader, SAVED_FIELDS_MAX);
	for (size_t i = 0; i < layout->count; i++) {
		struct saved_field *field = &layout->fields[i];

		field->name = state_take_text(reader);
		field->type = (unsigned)state_take_number(reader, FIELD_TEXT_KEY);
		reader->wire.broken |= field->type >= RULES && field->type < FIELD_NUMBER_KEY;
	}
}

static bool claim_field(struct loading *loading, const char *name, unsigned type, size_t target)
{
	for (size_t i = 0; i < loading->layout.count; i++) {
		if (loading->layout.fields[i].type == type &&
		    text_is(loading->layout.fields[i].name, name)) {
			loading->targets[i] = (int)target;
			return true;
		}
	}
	return false;
}

static int match_fields(struct loading *loading)
{
	const struct groups *groups = loading->groups;

	for (size_t i = 0; i < loading->layout.count; i++)
		loading->targets[i] = UNUSED;
	for (size_t i = 0; i < groups->key_count; i++)
		if (!claim_field(loading, groups->keys[i].name,
				 groups->keys[i].is_text ? FIELD_TEXT_KEY : FIELD_NUMBER_KEY, i))
			return state_refuse(loading->reader, "without a key that this table has");
	for (size_t i = 0; i < groups->type.measure_count; i++) {
		const struct measure *measure = &groups->type.measures[i];

		if (!claim_field(loading, measure->name, measure->rule, measure->offset))
			return state_refuse(loading->reader, "without the columns on request");
	}
	return 0;
}

static int take_field(const struct loading *loading, size_t index, struct loaded_row *row)
{
	const struct saved_field *field = &loading->layout.fields[index];
	struct state_reader *reader = loading->reader;
	int target = loading->targets[index];
	union {
		int64_t number;
		wide_picos sum;
		struct distribution times;
	} value;
	size_t size = sizeof(value.number);

	if (field->type == FIELD_TEXT_KEY || field->type == RULE_FIRST_TEXT) {
		struct text text = state_take_text(reader);

		if (groups_number(loading->groups, target == UNUSED ? TEXT("") : text,
				  &value.number, reader->trace->error) < 0)
			return -1;
		if (field->type == RULE_FIRST_TEXT)
			value.number = text.size ? value.number + 1 : 0;
	} else if (field->type == FIELD_NUMBER_KEY) {
		value.number = text_is(field->name, "rank") ? state_take_rank(reader)
							    : state_take_signed(reader);
	} else if (field->type == RULE_SUM) {
		value.sum = state_take_time(reader);
		size = sizeof(value.sum);
	} else if (field->type == RULE_DISTRIBUTION) {
		value.times = take_times(reader);
		size = sizeof(value.times);
		row->has_histogram = true;
		row->needs_histogram |= target != UNUSED && !distribution_is_uniform(&value.times);
	} else {
		/* Only what is summed could overflow. */
		value.number =
			(int64_t)(field->type == RULE_MOST ? state_take_number(reader, INT64_MAX)
							   : state_take_count(reader));
	}
	if (target != UNUSED)
		memcpy(field->type >= FIELD_NUMBER_KEY ? (char *)&row->key[target]
						       : row->figures + target,
		       &value, size);
	return 0;
}

static int load_row(const struct loading *loading)
{
	struct state_reader *reader = loading->reader;
	struct groups *groups = loading->groups;
	struct loaded_row loaded = { 0 };
	uint32_t row;

	for (size_t i = 0; i < loading->layout.count; i++)
		if (take_field(loading, i, &loaded) < 0)
			return -1;
	if (!state_goes_on(reader))
		return 0;
	if (groups_row(groups, loaded.key, &row, reader->trace->error) < 0 ||
	    groups_add(groups, row, loaded.figures, reader->trace->error) < 0)
		return -1;
	for (uint64_t count; loaded.has_histogram && (count = state_take_count(reader));) {
		uint32_t bucket = (uint32_t)state_take_number(reader, BUCKET_MAX);
		uint64_t *sum = loaded.needs_histogram ? map_insert(&groups->histograms.counts,
								    histogram_key(row, bucket))
						       : &count;

		if (!sum)
			return fail_memory(reader->trace->error);
		*sum += count;
	}
	return 0;
}

int groups_load(struct groups *groups, struct state_reader *reader,
		const struct saved_layout *layout)
{
	struct loading loading = { .groups = groups, .reader = reader };

	if (reader->version < 2 && layout)
		loading.layout = *layout;
	else
		take_layout(reader, &loading.layout);
	if (match_fields(&loading) < 0)
		return -1;
	for (uint64_t left = state_take_count(reader); left && state_goes_on(reader); left--)
		if (load_row(&loading) < 0)
			return -1;
	return 0;
}
