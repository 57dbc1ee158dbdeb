#include "analysis/compiles/compile_totals.h"

#define WHOLE_FRAME UINT32_MAX

#define FIGURE(member, rule) MEASURE(struct compile_row, member, #member, rule)
#define REMARK(remark, name)                                                                       \
	MEASURE(struct compile_row, remarks[REMARK_IS_##remark], name "_count", COUNT),            \
		MEASURE(struct compile_row, details[REMARK_IS_##remark], name "_detail",           \
			FIRST_TEXT)

static const struct measure measures[] = {
	FIGURE(count, COUNT),
	FIGURE(total, SUM),
	FIGURE(self, SUM),
	FIGURE(is_unfinished, MOST),
	FIGURE(is_module, MOST),
	FIGURE(most_compiles, MOST),
	REMARK(SOURCE, "source"),
	REMARK(RECOMPILE, "recompile"),
	REMARK(GRAPH_BREAK, "graph_break"),
	REMARK(CACHE_HIT, "cache_hit"),
	REMARK(CACHE_MISS, "cache_miss"),
	REMARK(COMPILED, "compiled"),
	REMARK(SKIPPED, "skipped"),
	REMARK(FAILED, "failed"),
};

/* One trace, on its way into the totals. */
struct adding {
	struct compile_totals *totals;
	struct trace *trace;
	const struct names *names;
	struct map entered; /* from a row and a track to an index into `ends` */
	ARRAY(wide_picos) ends;
	struct map running;     /* the processes' frames whose compile is so far taken to succeed */
	struct map module_runs; /* the pairs of a run of XLA's compiler and a module in it */
	struct map module_compiles; /* by process and module */
};

struct compile_totals compile_totals_of(unsigned keys)
{
	return (struct compile_totals){
		.keys = keys,
		.rows = { .type = { sizeof(struct compile_row), measures, COUNT_OF(measures) },
			  .key_count = keys >> COMPILE_KEY_RANK & 1 ? COMPILE_KEY_COUNT
								    : COMPILE_KEY_RANK,
			  .keys = { { "frame", true }, { "phase", true }, { "rank", false } } }
	};
}

/* NULL is a failure. It moves when another is added. `index` may be NULL. */
static struct compile_row *row_of(struct adding *adding, const struct track *track, uint32_t frame,
				  uint32_t phase, uint32_t *index)
{
	struct groups *rows = &adding->totals->rows;
	struct error *error = adding->trace->error;
	int64_t key[COMPILE_KEY_COUNT] = { NO_NUMBER, NO_NUMBER,
					   trace_rank(adding->trace, track->process) };
	uint32_t row;

	if ((compile_totals_by(adding->totals, COMPILE_KEY_FRAME) &&
	     groups_number(rows, names_text(adding->names, frame), &key[COMPILE_KEY_FRAME], error) <
		     0) ||
	    (phase != WHOLE_FRAME && groups_number(rows, names_text(adding->names, phase),
						   &key[COMPILE_KEY_PHASE], error) < 0) ||
	    groups_row(rows, key, &row, error) < 0)
		return NULL;
	if (index)
		*index = row;
	return groups_figures(rows, row);
}

const struct compile_row *compile_totals_remarks(const struct compile_totals *totals, size_t row)
{
	int64_t key[COMPILE_KEY_COUNT];
	uint32_t index;

	memcpy(key, groups_key(&totals->rows, row), totals->rows.key_count * sizeof(*key));
	key[COMPILE_KEY_PHASE] = NO_NUMBER;
	return groups_find(&totals->rows, key, &index) ? groups_figures(&totals->rows, index)
						       : NULL;
}

static struct compile_row *figures_of(const struct adding *adding, uint32_t row)
{
	return groups_figures(&adding->totals->rows, row);
}

static uint64_t pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

static int count_compile(struct adding *adding, const struct phase *phase)
{
	struct compile_counts *compiles = &adding->totals->compiles;

	if (!phase->frame_passes) {
		compiles->filtered++;
	} else if (phase->role == COMPILE_NESTED) {
		compiles->ignored++;
	} else if (phase->is_unfinished) {
		compiles->failed++;
	} else {
		uint64_t *running = map_insert(&adding->running,
					       pair(phase->track->process->index, phase->frame));

		if (!running)
			return fail_memory(adding->trace->error);
		++*running;
		compiles->profiled++;
	}
	return 0;
}

/* XLA gives every compile of a function the same name, so they have to be counted. */
static int count_module(struct adding *adding, const struct phase *phase)
{
	struct compile_row *row = row_of(adding, phase->track, phase->frame, WHOLE_FRAME, NULL);
	uint64_t run = pair(phase->xla_run, phase->frame);

	if (!row)
		return -1;
	row->is_module = true;
	if (!phase->xla_run || map_find(&adding->module_runs, run))
		return 0;

	uint64_t *compiles = map_insert(&adding->module_compiles,
					pair(phase->track->process->index, phase->frame));

	if (!compiles || !map_insert(&adding->module_runs, run))
		return fail_memory(adding->trace->error);
	if (++*compiles > row->most_compiles)
		row->most_compiles = *compiles;
	return 0;
}

static bool is_inside_row(const struct adding *adding, uint32_t row, const struct track *track,
			  const struct phase *phase)
{
	const uint64_t *index = map_find(&adding->entered, pair(row, track->index));

	if (!index)
		return false;

	wide_picos end = adding->ends.items[*index - 1];

	return phase->start < end && phase->start + phase->duration <= end;
}

/* A phase inside another of its row adds nothing to the count or the total. */
static int enter_row(struct adding *adding, uint32_t row, const struct phase *phase)
{
	if (is_inside_row(adding, row, phase->track, phase) ||
	    is_inside_row(adding, row, phase->home, phase))
		return 0;

	uint64_t *index = map_insert(&adding->entered, pair(row, phase->track->index));

	if (!index || (!*index && !array_push(&adding->ends, 0)))
		return fail_memory(adding->trace->error);
	if (!*index)
		*index = adding->ends.count;
	adding->ends.items[*index - 1] = phase->start + phase->duration;
	figures_of(adding, row)->count++;
	figures_of(adding, row)->total += phase->duration;
	return 0;
}

static int add_phase(void *context, const struct phase *phase, uint32_t *tag)
{
	struct adding *adding = context;
	struct compile_row *row;

	adding->totals->has_phases = true;
	if (phase->parent != NO_TAG)
		figures_of(adding, phase->parent)->self -= phase->taken;
	if (phase->role != COMPILE_PART && count_compile(adding, phase) < 0)
		return -1;
	if (phase->is_xla && compile_totals_by(adding->totals, COMPILE_KEY_FRAME) &&
	    count_module(adding, phase) < 0)
		return -1;
	if (!phase->is_selected || !phase->frame_passes)
		return 0;
	if (phase->is_unfinished) {
		if (!(row = row_of(adding, phase->track, phase->frame, WHOLE_FRAME, NULL)))
			return -1;
		row->is_unfinished = true;
	}
	row = row_of(adding, phase->track, phase->frame,
		     compile_totals_by(adding->totals, COMPILE_KEY_PHASE) ? phase->name
									  : WHOLE_FRAME,
		     tag);
	if (!row)
		return -1;
	row->self += phase->duration;
	return enter_row(adding, *tag, phase);
}

static int add_remark(void *context, const struct track *track, uint32_t frame, enum remark remark,
		      struct text detail)
{
	struct adding *adding = context;
	struct compile_row *row = row_of(adding, track, frame, WHOLE_FRAME, NULL);

	if (!row)
		return -1;
	int64_t text = NO_NUMBER;

	row->remarks[remark]++;
	if (!row->details[remark] &&
	    groups_number(&adding->totals->rows, detail, &text, adding->trace->error) < 0)
		return -1;
	if (text != NO_NUMBER)
		row->details[remark] = (uint64_t)text + 1;
	if (remark != REMARK_IS_FAILED)
		return 0;

	uint64_t *running = map_insert(&adding->running, pair(track->process->index, frame));

	if (!running)
		return fail_memory(adding->trace->error);
	if (*running) {
		--*running;
		adding->totals->compiles.profiled--;
		adding->totals->compiles.failed++;
	}
	return 0;
}

int compile_totals_add(struct compile_totals *totals, struct trace *trace, struct clues *clues)
{
	struct adding adding = { .totals = totals, .trace = trace, .names = &clues->names };
	int status =
		phases_find(trace, clues,
			    &(struct phase_sink){ &adding, totals->frames, add_phase, add_remark });

	map_release(&adding.entered);
	map_release(&adding.running);
	map_release(&adding.module_runs);
	map_release(&adding.module_compiles);
	array_release(&adding.ends);
	return status;
}

void compile_totals_save(const struct compile_totals *totals, struct buffer *out)
{
	state_put_number(out, totals->keys);
	state_put_number(out, totals->has_phases);
	state_put_number(out, totals->compiles.profiled);
	state_put_number(out, totals->compiles.failed);
	state_put_number(out, totals->compiles.ignored);
	state_put_number(out, totals->compiles.filtered);
	groups_save(&totals->rows, out);
}

int compile_totals_add_state(struct compile_totals *totals, struct state_reader *reader)
{
	uint64_t keys = state_take_number(reader, (1U << COMPILE_KEY_COUNT) - 1);

	/* A phase inside another of its row is counted once, so only ranks can be summed over. */
	if ((keys ^ totals->keys) & ~(1U << COMPILE_KEY_RANK))
		return state_refuse(reader, "with other keys");
	totals->has_phases |= state_take_number(reader, 1);
	totals->compiles.profiled += state_take_count(reader);
	totals->compiles.failed += state_take_count(reader);
	totals->compiles.ignored += state_take_count(reader);
	totals->compiles.filtered += state_take_count(reader);
	return groups_load(&totals->rows, reader, NULL);
}

void compile_totals_release(struct compile_totals *totals)
{
	pattern_free(totals->frames);
	groups_release(&totals->rows);
}
