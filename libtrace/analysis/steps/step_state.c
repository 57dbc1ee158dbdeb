#include "analysis/steps/step_state.h"

#include "analysis/steps/collective_state.h"
#include "result/state.h"

/* The lists of a state, each a count and that many items. */
typedef int item_adder(struct step_totals *totals, struct state_reader *reader);

static int add_items(struct step_totals *totals, struct state_reader *reader, item_adder *add)
{
	for (uint64_t left = state_take_count(reader); left && state_goes_on(reader); left--)
		if (add(totals, reader) < 0)
			return -1;
	return 0;
}

static void put_name(struct buffer *out, const struct step_totals *totals, uint32_t name)
{
	state_put_text(out, names_text(&totals->names, name));
}

static int take_name(struct step_totals *totals, struct state_reader *reader, uint32_t *name)
{
	return names_intern(&totals->names, state_take_text(reader), name, reader->trace->error);
}

static void save_row(struct buffer *out, const struct step_totals *totals,
		     const struct step_row *row)
{
	state_put_signed(out, row->rank);
	state_put_signed(out, row->device);
	state_put_signed(out, row->step);
	state_put_number(out, row->is_whole);
	for (size_t i = 0; i < STEP_TIMES; i++)
		state_put_time(out, row->figures.times[i]);
	state_put_time(out, row->figures.longest_launch_delay);
	state_put_number(out, row->figures.launches);
	state_put_number(out, row->figures.kernels);
	state_put_number(out, row->figures.steps);
	put_name(out, totals, row->file);
	put_name(out, totals, row->marker);
}

static int add_row(struct step_totals *totals, struct state_reader *reader)
{
	/* Version 1 has no length, and counts other steps' work in TIME_IDLE_WAIT. */
	size_t times = reader->version < 2 ? TIME_OTHER_STEPS : STEP_TIMES;
	struct step_row row = { 0 };

	row.rank = state_take_rank(reader);
	row.device = state_take_signed(reader);
	row.step = state_take_signed(reader);
	row.is_whole = state_take_number(reader, 1);
	for (size_t i = 0; i < times; i++)
		row.figures.times[i] = state_take_time(reader);
	row.figures.longest_launch_delay = state_take_time(reader);
	row.figures.launches = state_take_count(reader);
	row.figures.kernels = state_take_count(reader);
	row.figures.steps = state_take_count(reader);
	if (take_name(totals, reader, &row.file) < 0 ||
	    names_intern(&totals->names, reader->version < 2 ? TEXT("") : state_take_text(reader),
			 &row.marker, reader->trace->error) < 0)
		return -1;
	if (!row.is_whole && !totals->settings.with_steps)
		return 0;
	return array_push(&totals->rows, row) ? 0 : fail_memory(reader->trace->error);
}

static void save_gap(struct buffer *out, const struct step_totals *totals, const struct gap *gap)
{
	state_put_signed(out, gap->rank);
	state_put_signed(out, gap->device);
	state_put_signed(out, gap->step);
	state_put_time(out, gap->start);
	state_put_time(out, gap->duration);
	state_put_time(out, gap->host_time);
	state_put_number(out, gap->cause);
	put_name(out, totals, gap->host);
	put_name(out, totals, gap->previous);
	put_name(out, totals, gap->next);
}

static int add_gap(struct step_totals *totals, struct state_reader *reader)
{
	struct gap gap;

	gap.rank = state_take_rank(reader);
	gap.device = state_take_signed(reader);
	gap.step = state_take_signed(reader);
	gap.start = state_take_time(reader);
	gap.duration = state_take_time(reader);
	gap.host_time = state_take_time(reader);
	gap.cause = (uint32_t)state_take_number(reader, GAP_CAUSES - 1);
	if (take_name(totals, reader, &gap.host) < 0 ||
	    take_name(totals, reader, &gap.previous) < 0 ||
	    take_name(totals, reader, &gap.next) < 0)
		return -1;
	return totals->settings.gap_count ? step_totals_add_gap(totals, &gap, reader->trace->error)
					  : 0;
}

static void save_host_waits(struct buffer *out, const struct step_totals *totals)
{
	const struct host_wait *waits = totals->host_waits.items;
	size_t count = 0;

	for (size_t name = 0; name < totals->host_waits.count; name++)
		count += waits[name].time != 0;
	state_put_number(out, count);
	for (uint32_t name = 0; name < totals->host_waits.count; name++) {
		if (!waits[name].time)
			continue;
		put_name(out, totals, name);
		state_put_time(out, waits[name].time);
		state_put_number(out, waits[name].gaps);
	}
}

static int add_host_wait(struct step_totals *totals, struct state_reader *reader)
{
	struct text host = state_take_text(reader);
	struct host_wait wait;

	wait.time = state_take_time(reader);
	wait.gaps = state_take_count(reader);
	return step_totals_add_host_wait(totals, host, wait, reader->trace->error);
}

static struct text inside_of(const struct step_totals *totals)
{
	return text_of(totals->settings.inside_source ? totals->settings.inside_source : "");
}

void step_totals_save(struct step_totals *totals, struct buffer *out)
{
	state_put_text(out, inside_of(totals));
	state_put_time(out, totals->settings.short_gap);
	state_put_number(out, totals->settings.gap_count);
	state_put_number(out, totals->kinds_seen);
	state_put_number(out, totals->lossy_files);
	state_put_number(out, totals->rows.count);
	for (size_t i = 0; i < totals->rows.count; i++)
		save_row(out, totals, &totals->rows.items[i]);
	step_totals_trim_gaps(totals);
	state_put_number(out, totals->gaps.count);
	for (size_t i = 0; i < totals->gaps.count; i++)
		save_gap(out, totals, &totals->gaps.items[i]);
	save_host_waits(out, totals);
	collectives_save(out, &totals->collectives);
}

int step_totals_add_state(struct step_totals *totals, struct state_reader *reader)
{
	if (reader->version < 2 && state_check_step_marker(reader) < 0)
		return -1;
	if (reader->version < 2 && totals->settings.needs_markers)
		return state_refuse(reader, "without a key that this table has");
	if (!text_equal(reader->version < 2 ? TEXT("") : state_take_text(reader),
			inside_of(totals)))
		return state_refuse(reader, "with another --inside");
	if (state_take_time(reader) != totals->settings.short_gap)
		return state_refuse(reader, "with another --short-gap");
	if (state_take_number(reader, SIZE_MAX) < totals->settings.gap_count)
		return state_refuse(reader, "with fewer --gaps");
	totals->kinds_seen |= (unsigned)state_take_number(reader, KINDS_ALL);
	totals->lossy_files += state_take_count(reader);
	/* A count of steps, which its rows tell too. */
	if (reader->version < 2)
		state_take_count(reader);
	if (add_items(totals, reader, add_row) < 0 || add_items(totals, reader, add_gap) < 0 ||
	    add_items(totals, reader, add_host_wait) < 0)
		return -1;
	return collectives_add_state(&totals->collectives, reader);
}
