#include "analysis/path/path_totals.h"

#include "analysis/path/pieces.h"
#include "result/saved_groups.h"

#define FIGURE(member, name, rule) MEASURE(struct path_sums, member, name, rule)

static const struct measure measures[] = {
	FIGURE(count, "count", COUNT),
	FIGURE(time, "time", SUM),
	FIGURE(parts[PATH_HOST], "host", SUM),
	FIGURE(parts[PATH_LAUNCH], "launch", SUM),
	FIGURE(parts[PATH_COMPUTE], "compute", SUM),
	FIGURE(parts[PATH_COMM], "comm", SUM),
	FIGURE(parts[PATH_COPY], "copy", SUM),
	FIGURE(parts[PATH_GAP], "gap", SUM),
	FIGURE(parts[PATH_SYNC], "sync", SUM),
	FIGURE(unlaunched, "unlaunched", COUNT),
};

static const struct row_type row_type = { sizeof(struct path_sums), measures, COUNT_OF(measures) };

struct adder {
	struct path_totals *totals;
	const struct store *store;
	const struct builder *builder;
	struct host_activity activity;
	struct keying keying;
	struct groups raw;
	int class_place;
	struct path_step *step; /* the one at hand */
	struct path_sums sums;  /* its own */
};

struct groups path_totals_rows(const struct grouping *grouping)
{
	return grouping_groups(grouping, row_type);
}

void path_totals_add_needs(const struct path_totals *totals, const struct trace *trace,
			   struct needs *needs)
{
	builder_add_needs(needs);
	grouping_add_needs(totals->grouping, trace, KINDS_DEVICE | KINDS_HOST, needs);
	if (!totals->replays)
		return;
	collectives_add_needs(needs);
	savings_add_needs(&totals->search, needs);
}

/* `span` may be NULL. NULL is a failure. */
static struct path_sums *row_of(struct adder *adder, const struct span *span, int64_t rank,
				int64_t step, int64_t subject)
{
	const struct grouping *grouping = adder->totals->grouping;
	int64_t raw[GROUP_KEYS_MAX];
	uint32_t row;

	if (span)
		keying_read(&adder->keying, adder->store->facts.items, span, raw);
	for (size_t i = 0; i < grouping->count && !span; i++)
		raw[i] = NO_NUMBER;
	if (adder->class_place >= 0 && span && !span_is(span, KINDS_DEVICE))
		raw[adder->class_place] = NO_NUMBER;
	grouping_give(grouping, raw, PATH_RANK, rank);
	grouping_give(grouping, raw, PATH_STEP, step);
	grouping_give(grouping, raw, PATH_FILE, 0);
	grouping_give(grouping, raw, PATH_NAME,
		      span ? span->name + (span_is(span, KINDS_DEVICE) ? PATH_NAME_OF_KERNEL : 0)
			   : NO_NUMBER);
	grouping_give(grouping, raw, PATH_SUBJECT, subject);
	return groups_row(&adder->raw, raw, &row, adder->store->trace->error) < 0
		       ? NULL
		       : groups_figures(&adder->raw, row);
}

/* The step is selected already, and its pieces stay whole. */
static int is_selected(const struct store *store, const struct span *span)
{
	const struct selection *selection = &store->trace->session->selection;

	if (!span)
		return !selection->name && !selection->kinds && !selection->within &&
		       !selection->min_duration;
	if ((selection->kinds && !span_is(span, selection->kinds)) ||
	    span->duration < selection->min_duration || (selection->within && !span->in_scope))
		return 0;
	return selection->name || selection->exclude
		       ? selection_accepts_name(selection, store_name(store, span),
						store->trace->error)
		       : 1;
}

static int add_leg(void *context, const struct leg *leg)
{
	struct adder *adder = context;

	adder->sums.parts[leg->part] += leg->end - leg->start;
	adder->sums.time += leg->end - leg->start;
	const struct span *span =
		leg->span == NO_SPAN ? NULL : &adder->store->spans.items[leg->span];

	if (adder->step->unlaunched && span && span->cause == NO_SPAN &&
	    span_is_launched(adder->store, span))
		adder->step->is_in_doubt = true;
	if (adder->totals->view != MLTRACE_PATH_PIECES)
		return 0;

	int selected = is_selected(adder->store, span);
	struct path_sums *sums = selected > 0 ? row_of(adder, span, adder->step->rank,
						       adder->step->number, leg->part)
					      : NULL;

	if (!sums)
		return selected ? -1 : 0;
	sums->time += leg->end - leg->start;
	sums->count += !span || sums->last_span != (uint64_t)leg->span + 1;
	sums->last_span = (uint64_t)leg->span + 1;
	return 0;
}

static int add_step(struct adder *adder, struct path_step *step)
{
	struct path_totals *totals = adder->totals;
	struct error *error = adder->store->trace->error;

	adder->step = step;
	adder->sums = (struct path_sums){ .count = 1, .unlaunched = step->unlaunched };
	if ((totals->view == MLTRACE_PATH_PIECES
		     ? pieces_walk(adder->builder, &adder->activity, step, add_leg, adder)
		     : graph_walk(adder->builder->graph, step, add_leg, adder)) < 0)
		return -1;
	figures_merge(&row_type, &totals->all, &adder->sums);
	if (totals->view != MLTRACE_PATH_STEPS)
		return 0;
	return groups_row(&totals->rows, (int64_t[]){ step->rank, step->number }, &step->row,
			  error) < 0
		       ? -1
		       : groups_add(&totals->rows, step->row, &adder->sums, error);
}

static int add_syncs(struct adder *adder)
{
	const struct store *store = adder->store;
	unsigned kinds = store->trace->session->selection.kinds;

	for (size_t i = 0; i < adder->builder->blockings.count; i++) {
		const struct blocking *blocking = &adder->builder->blockings.items[i];
		const struct span *call = &store->spans.items[blocking->span];
		const struct span *site = site_of(store, blocking->span);

		if (!call->selected || (kinds && !span_is(call, kinds)))
			continue;

		struct path_sums *sums = row_of(adder, call, span_rank(store, call),
						store_step_number(store, call->step),
						site == call ? NO_NUMBER : site->name);

		if (!sums)
			return -1;
		sums->count++;
		sums->time += call->duration;
		sums->parts[0] += blocking->idle;
	}
	return 0;
}

static int add_steps(struct adder *adder)
{
	struct path_totals *totals = adder->totals;
	struct graph *graph = adder->builder->graph;

	if (keying_init(&adder->keying, totals->grouping, adder->store->trace, adder->store) < 0 ||
	    (totals->view == MLTRACE_PATH_PIECES &&
	     host_activity_init(&adder->activity, adder->store, NULL) < 0))
		return -1;
	totals->traits |= adder->builder->traits;
	for (size_t i = adder->builder->first_step; i < graph->steps.count; i++)
		if (graph->steps.items[i].is_selected &&
		    add_step(adder, &graph->steps.items[i]) < 0)
			return -1;
	if (totals->view == MLTRACE_PATH_SYNCS && add_syncs(adder) < 0)
		return -1;
	return keying_fold(&adder->keying, &adder->raw, &totals->rows);
}

static int add_from(struct path_totals *totals, const struct builder *builder)
{
	struct adder adder = { .totals = totals,
			       .store = builder->store,
			       .builder = builder,
			       .raw = path_totals_rows(totals->grouping),
			       .class_place = grouping_place(totals->grouping, "class") };
	int status = add_steps(&adder);

	host_activity_release(&adder.activity);
	keying_release(&adder.keying);
	groups_release(&adder.raw);
	return status;
}

int path_totals_add(struct path_totals *totals, const struct store *store)
{
	struct graph *graph = &totals->replayer.graph;
	struct bulk own = graph->bulk;
	struct builder builder;

	/* The graph outlasts the trace, but failures are the trace's while it is added. */
	graph->bulk = store->trace->bulk;

	int status = builder_run(&builder, graph, store, totals->replays);

	for (struct path_totals *each = totals; each && !status; each = each->follower)
		status = add_from(each, &builder);
	if (!status && totals->replays)
		status = replayer_add(&totals->replayer, &totals->search, &builder);
	builder_release(&builder);
	graph->bulk = own;
	if (!totals->replays)
		graph_release(graph);
	return status;
}

void path_totals_save(const struct path_totals *totals, struct buffer *out)
{
	grouping_save(totals->grouping, out);
	state_put_number(out, totals->view);
	state_put_number(out, totals->traits);
	state_put_number(out, totals->all.count);
	for (size_t part = 0; part < PATH_PARTS; part++)
		state_put_time(out, totals->all.parts[part]);
	groups_save(&totals->rows, out);
}

int path_totals_add_state(struct path_totals *totals, struct state_reader *reader)
{
	struct key_options saved = key_options_take(reader);

	if (totals->replays)
		return state_refuse(reader, "without what a replay needs: give the traces");
	if (state_take_number(reader, MLTRACE_PATH_SYNCS) != totals->view)
		return state_refuse(reader, "for another table: give the same options again");
	totals->traits |= (unsigned)state_take_number(reader, UINT8_MAX);
	totals->all.count += state_take_count(reader);
	for (size_t part = 0; part < PATH_PARTS; part++) {
		wide_picos time = state_take_time(reader);

		totals->all.parts[part] += time;
		totals->all.time += time;
	}
	return groups_load(&totals->rows, reader, NULL) < 0
		       ? -1
		       : grouping_check_saved(totals->grouping, saved, reader);
}

void path_totals_release(struct path_totals *totals)
{
	groups_release(&totals->rows);
	replayer_release(&totals->replayer);
}

struct mean_step mean_step_of(const struct replayer *replayer, const struct what_if *changes,
			      size_t count)
{
	struct mean_step means[2] = { { 0 }, { 0 } };

	for (size_t i = 0; i < replayer->graph.steps.count; i++) {
		const struct path_step *step = &replayer->graph.steps.items[i];
		struct mean_step *mean = &means[step->is_in_doubt];
		bool counts = step->is_selected;

		for (size_t at = 0; at < count; at++)
			counts &= changes[at].kind != IF_RANK || changes[at].rank != step->rank;
		if (!counts)
			continue;
		mean->count++;
		mean->length += step_path_length(&replayer->graph, step);
		mean->new_length += replayer->lengths[i];
	}

	struct mean_step mean = means[!means[0].count];

	mean.length /= mean.count ? mean.count : 1;
	mean.new_length /= mean.count ? mean.count : 1;
	return mean;
}
