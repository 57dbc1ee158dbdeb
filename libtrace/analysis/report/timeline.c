#include "analysis/report/timeline.h"

#include <inttypes.h>

#include "result/report.h"

#define LEVELS 25
#define BINS_BETWEEN_MARKS 8

enum {
	RANK,
	DEVICE,
	START,
	SPAN,
	FILL,
	MARKS,
	COLUMN_COUNT,
};

static const struct mltrace_column columns[COLUMN_COUNT] = {
	{ "rank", MLTRACE_INTEGER, 0, "the rank", NULL, 0 },
	{ "device", MLTRACE_INTEGER, 0, "the device", NULL, 0 },
	{ "start_ns", MLTRACE_NANOSECONDS, 0, "from the first row's start", NULL, 0 },
	{ "span_ns", MLTRACE_NANOSECONDS, 0, "what the bins cover", NULL, 0 },
	{ "fill", MLTRACE_TEXT, 0, "how full each layer of each bin is, from A to Z", NULL, 0 },
	{ "marks", MLTRACE_TEXT, 0, "step:bin for the first work of steps, between spaces", NULL,
	  0 },
};

/* Its times are from its start, and multiplied by TIMELINE_BINS, so a bin is `span` long. */
struct lane {
	wide_picos start;
	wide_picos span;
	wide_picos edges[TIMELINE_LAYERS];
	wide_picos filled[TIMELINE_BINS][TIMELINE_LAYERS];
	struct buffer marks;
	uint32_t step;
	size_t next_mark;
};

static void measure(struct lane *lane, const struct piece *pieces, size_t count)
{
	bool has_work = false;

	for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
		if (piece->role == ROLE_HOLE)
			continue;
		if (!has_work)
			lane->start = piece->start;
		has_work = true;
		if (piece_end(piece) - lane->start > lane->span)
			lane->span = piece_end(piece) - lane->start;
	}
}

static void fill_layer(struct lane *lane, size_t layer, wide_picos start, wide_picos end)
{
	wide_picos *edge = &lane->edges[layer];

	if (*edge < start)
		*edge = start;
	while (*edge < end && *edge < lane->span * TIMELINE_BINS) {
		size_t bin = (size_t)(*edge / lane->span);
		wide_picos until = end < lane->span * (bin + 1) ? end : lane->span * (bin + 1);

		lane->filled[bin][layer] += until - *edge;
		*edge = until;
	}
}

static void add_piece(struct lane *lane, const struct store *store, const struct piece *piece)
{
	wide_picos start = (piece->start - lane->start) * TIMELINE_BINS;
	uint32_t step = store->spans.items[piece->span].step;

	/* A layer holds the roles up to its own. */
	for (size_t layer = piece->role; layer < TIMELINE_LAYERS; layer++)
		fill_layer(lane, layer, start, (piece_end(piece) - lane->start) * TIMELINE_BINS);
	if (piece->role == ROLE_HOLE || step == NO_STEP || (lane->marks.size && step <= lane->step))
		return;

	size_t bin = (size_t)(start / lane->span);

	lane->step = step;
	if (bin >= lane->next_mark) {
		buffer_printf(&lane->marks, "%s%" PRId64 ":%zu", lane->marks.size ? " " : "",
			      store->steps.items[step].number, bin);
		lane->next_mark = bin + BINS_BETWEEN_MARKS;
	}
}

static void add_row(struct timeline *timeline, const struct trace *trace,
		    const struct device *device, const struct lane *lane)
{
	struct mltrace_table *table = timeline->table;
	wide_picos base = trace->base_ns == NO_NUMBER ? 0 : trace->base_ns;
	wide_picos start = base * PICOS_PER_NS + lane->start;
	char fill[TIMELINE_BINS][TIMELINE_LAYERS];

	if (!mltrace_table_rows(table))
		timeline->origin = start;
	/* Upward, so that the shortest work shows. */
	for (size_t bin = 0; bin < TIMELINE_BINS; bin++)
		for (size_t layer = 0; layer < TIMELINE_LAYERS; layer++)
			fill[bin][layer] =
				(char)('A' + (lane->filled[bin][layer] * LEVELS + lane->span - 1) /
						     lane->span);
	table_add_row(table);
	table_set_integer(table, RANK, device->rank);
	if (device->number != NO_NUMBER)
		table_set_integer(table, DEVICE, device->number);
	start -= timeline->origin;
	if (start > -DURATION_MAX && start < DURATION_MAX)
		table_set_time(table, START, start);
	table_set_time(table, SPAN, lane->span);
	table_set_text(table, FILL, (struct text){ (const char *)fill, sizeof(fill) });
	table_set_text(table, MARKS, buffer_text(&lane->marks));
}

static bool add_lane(struct timeline *timeline, const struct device_work *work,
		     const struct device *device)
{
	const struct piece *pieces = work->pieces.items + device->first;
	struct lane *lane = calloc(1, sizeof(*lane));

	if (!lane)
		return false;
	measure(lane, pieces, device->count);
	if (lane->span) {
		for (size_t i = 0; i < device->count; i++)
			add_piece(lane, work->store, &pieces[i]);
		add_row(timeline, work->store->trace, device, lane);
	}

	bool had_room = !lane->marks.failed;

	buffer_release(&lane->marks);
	free(lane);
	return had_room;
}

int device_timeline_add(struct timeline *timeline, const struct device_work *work)
{
	struct error *error = work->store->trace->error;
	struct column_choice choice;

	if (columns_choose(&choice, columns, COLUMN_COUNT, NULL, NULL, error) < 0)
		return -1;
	if (!timeline->table)
		timeline->table = table_new(columns, &choice);
	if (!timeline->table)
		return fail_memory(error);
	for (size_t i = 0;
	     i < work->devices.count && mltrace_table_rows(timeline->table) < TIMELINE_LANES_MAX;
	     i++)
		if (!add_lane(timeline, work, &work->devices.items[i]))
			return fail_memory(error);
	return 0;
}
