#include "analysis/modes/mode_totals.h"

#define FIGURES(mode, name)                                                                        \
	MEASURE(struct mode_row, sums.count[mode], name "_count", COUNT),                          \
		MEASURE(struct mode_row, sums.time[mode], name "_time", SUM)

static const struct measure measures[] = {
	FIGURES(MODE_DYGRAPH, "dygraph"),
	FIGURES(MODE_STATIC, "static"),
	FIGURES(MODE_COMPILE, "compile"),
	MEASURE(struct mode_row, clocks, "clocks", BITS),
};

const struct row_type mode_row_type = { sizeof(struct mode_row), measures, COUNT_OF(measures) };

static void sums_add(struct mode_sums *sums, enum mode mode, picos time, uint64_t count)
{
	sums->count[mode] += count;
	sums->time[mode] += time;
}

int mode_scan_add(struct mode_scan *scan, const int64_t *key, enum mode mode, picos time,
		  uint64_t count)
{
	uint32_t index;

	if (groups_row(&scan->rows, key, &index, scan->keying.trace->error) < 0)
		return -1;

	struct mode_row *row = groups_figures(&scan->rows, index);

	row->clocks |= 1U << scan->clock;
	sums_add(&row->sums, mode, time, count);
	sums_add(&scan->sums, mode, time, count);
	return 0;
}

int modes_add_launches(void *memory, const struct rows *rows)
{
	struct mode_scan *scan = memory;
	unsigned kinds = rows->trace->session->selection.kinds;
	int64_t key[GROUP_KEYS_MAX];

	for (size_t i = 0; i < rows->count && (!kinds || (kinds & KIND_BIT(KIND_KERNEL))); i++) {
		const struct span *span = &rows->spans[i];

		if (!span->selected || !(span->flags & (EVENT_STAND_IN | EVENT_ON_HOST)))
			continue;
		keying_read(&scan->keying, rows->facts, span, key);
		if (mode_scan_add(scan, key,
				  span->flags & EVENT_STATIC ? MODE_STATIC : MODE_DYGRAPH,
				  span->duration, span_count(rows->facts, span)) < 0)
			return -1;
	}
	return 0;
}
