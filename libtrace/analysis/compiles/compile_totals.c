#include "analysis/compiles/compile_totals.h"

#define WHOLE_FRAME UINT32_MAX

static struct text bytes_of(const struct compile_identity *identity)
{
	return (struct text){ (const char *)identity, sizeof(*identity) };
}

/* NULL is a failure. It moves when another is added. */
static struct compile_row *row_of(struct compile_totals *totals, const struct track *track,
				  uint32_t frame, uint32_t phase)
{
	struct compile_identity identity = {
		.rank = compile_totals_by(totals, COMPILE_KEY_RANK)
				? trace_rank(totals->trace, track->process)
				: 0,
		.frame = compile_totals_by(totals, COMPILE_KEY_FRAME) ? frame : 0,
		.phase = phase,
	};
	struct error *error = totals->trace->error;
	uint32_t index;
	int is_new = names_intern(&totals->identities, bytes_of(&identity), &index, error);

	if (is_new > 0 && !array_push(&totals->rows, (struct compile_row){ .identity = identity }))
		is_new = fail_memory(error);
	return is_new < 0 ? NULL : &totals->rows.items[index];
}

const struct compile_row *compile_totals_facts(const struct compile_totals *totals,
					       const struct compile_row *row)
{
	struct compile_identity identity = row->identity;
	uint32_t index;

	identity.phase = WHOLE_FRAME;
	return names_find(&totals->identities, bytes_of(&identity), &index)
		       ? &totals->rows.items[index]
		       : NULL;
}

static uint64_t pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

static int count_compile(struct compile_totals *totals, const struct phase *phase)
{
	struct compile_counts *compiles = &totals->compiles;

	if (!phase->frame_passes) {
		compiles->filtered++;
	} else if (phase->role == COMPILE_NESTED) {
		compiles->ignored++;
	} else if (phase->is_unfinished) {
		compiles->failed++;
	} else {
		uint64_t *running = map_insert(&totals->running,
					       pair(phase->track->process->index, phase->frame));

		if (!running)
			return fail_memory(totals->trace->error);
		++*running;
		compiles->profiled++;
	}
	return 0;
}

/* XLA gives every compile of a function the same name, so they have to be counted. */
static int count_module(struct compile_totals *totals, const struct phase *phase)
{
	struct compile_row *row = row_of(totals, phase->track, phase->frame, WHOLE_FRAME);
	uint64_t run = pair(phase->xla_run, phase->frame);

	if (!row)
		return -1;
	row->is_module = true;
	if (!phase->xla_run || map_find(&totals->module_runs, run))
		return 0;

	uint64_t *compiles = map_insert(&totals->module_compiles,
					pair(phase->track->process->index, phase->frame));

	if (!compiles || !map_insert(&totals->module_runs, run))
		return fail_memory(totals->trace->error);
	if (++*compiles > row->most_compiles)
		row->most_compiles = *compiles;
	return 0;
}

static bool is_inside_row(const struct compile_totals *totals, uint32_t row,
			  const struct track *track, const struct phase *phase)
{
	const uint64_t *index = map_find(&totals->entered, pair(row, track->index));

	if (!index)
		return false;

	wide_picos end = totals->ends.items[*index - 1];

	return phase->start < end && phase->start + phase->duration <= end;
}

/* A phase inside another of its row adds nothing to the count or the total. */
static int enter_row(struct compile_totals *totals, uint32_t row, const struct phase *phase)
{
	if (is_inside_row(totals, row, phase->track, phase) ||
	    is_inside_row(totals, row, phase->home, phase))
		return 0;

	uint64_t *index = map_insert(&totals->entered, pair(row, phase->track->index));

	if (!index || (!*index && !array_push(&totals->ends, 0)))
		return fail_memory(totals->trace->error);
	if (!*index)
		*index = totals->ends.count;
	totals->ends.items[*index - 1] = phase->start + phase->duration;
	totals->rows.items[row].count++;
	totals->rows.items[row].total += phase->duration;
	return 0;
}

static int add_phase(void *context, const struct phase *phase, uint32_t *tag)
{
	struct compile_totals *totals = context;
	struct compile_row *row;

	totals->has_phases = true;
	if (phase->parent != NO_TAG)
		totals->rows.items[phase->parent].self -= phase->taken;
	if (phase->role != COMPILE_PART && count_compile(totals, phase) < 0)
		return -1;
	if (phase->is_xla && compile_totals_by(totals, COMPILE_KEY_FRAME) &&
	    count_module(totals, phase) < 0)
		return -1;
	if (!phase->is_selected || !phase->frame_passes)
		return 0;
	if (phase->is_unfinished) {
		if (!(row = row_of(totals, phase->track, phase->frame, WHOLE_FRAME)))
			return -1;
		row->is_unfinished = true;
	}
	row = row_of(totals, phase->track, phase->frame,
		     compile_totals_by(totals, COMPILE_KEY_PHASE) ? phase->name : WHOLE_FRAME);
	if (!row)
		return -1;
	row->self += phase->duration;
	*tag = (uint32_t)(row - totals->rows.items);
	return enter_row(totals, *tag, phase);
}

static int add_fact(void *context, const struct track *track, uint32_t frame, enum fact fact,
		    struct text detail)
{
	struct compile_totals *totals = context;
	struct compile_row *row = row_of(totals, track, frame, WHOLE_FRAME);

	if (!row)
		return -1;
	if (!row->facts[fact]++ &&
	    !(row->details[fact] = arena_copy(&totals->details, detail)).data)
		return fail_memory(totals->trace->error);
	if (fact != FACT_IS_FAILED)
		return 0;

	uint64_t *running = map_insert(&totals->running, pair(track->process->index, frame));

	if (!running)
		return fail_memory(totals->trace->error);
	if (*running) {
		--*running;
		totals->compiles.profiled--;
		totals->compiles.failed++;
	}
	return 0;
}

int compile_totals_add(struct compile_totals *totals, struct trace *trace)
{
	struct phase_sink sink = { totals, &totals->names, totals->frames, add_phase, add_fact };

	totals->trace = trace;

	int status = phases_scan(trace, &sink);

	map_release(&totals->entered);
	map_release(&totals->running);
	map_release(&totals->module_runs);
	map_release(&totals->module_compiles);
	array_release(&totals->ends);
	return status;
}

void compile_totals_release(struct compile_totals *totals)
{
	if (totals->frames)
		pattern_free(totals->frames);
	names_release(&totals->names);
	names_release(&totals->identities);
	array_release(&totals->rows);
	arena_release(&totals->details);
}
