#include "analysis/path/savings.h"

#include "analysis/roof/costed_calls.h"
#include "base/sort.h"
#include "spans/inherited.h"

#define SITE_DEPTH_MAX 256

struct searcher {
	struct savings *savings;
	const struct builder *builder;
	const struct store *store;
	struct bulk bulk;
	struct buffer key;
};

/* Time that a chain spends in some spans. */
struct stay_on_host {
	picos start;
	picos end;
	uint32_t chain;
};

static bool seeks(const struct saving_search *search, enum what_if_kind kind)
{
	return search->kinds >> kind & 1;
}

void savings_add_needs(const struct saving_search *search, struct needs *needs)
{
	if (seeks(search, IF_ROOF))
		costed_calls_add_needs(needs);
}

static int save(struct searcher *searcher, enum what_if_kind kind, struct text name, uint32_t edge,
		picos amount)
{
	struct savings *savings = searcher->savings;
	struct saving saving = { .edge = edge, .amount = amount };

	searcher->key.size = 0;
	buffer_add_byte(&searcher->key, (char)kind);
	buffer_add_text(&searcher->key, name);

	int is_new = searcher->key.failed
			     ? fail_memory(searcher->bulk.error)
			     : names_intern(&savings->keys, buffer_text(&searcher->key),
					    &saving.lever, searcher->bulk.error);

	if (is_new < 0)
		return -1;
	if (is_new &&
	    !array_push(&savings->levers,
			(struct lever){
				kind, text_from(names_text(&savings->keys, saving.lever), 1), 0 }))
		return fail_memory(searcher->bulk.error);
	if (searcher->builder->graph->edges.items[edge].is_on_path)
		savings->levers.items[saving.lever].on_path += amount;
	return bulk_push(searcher->builder->graph->bulk, &savings->list, saving) ? 0 : -1;
}

static inline bool precedes(const void *left, const void *right, const void *context)
{
	const struct stay_on_host *a = left;
	const struct stay_on_host *b = right;

	(void)context;
	return a->chain != b->chain ? a->chain < b->chain : a->start < b->start;
}

/* The stays are sorted, and may overlap. */
static int save_overlaps(struct searcher *searcher, enum what_if_kind kind, struct text name,
			 const struct stay_on_host *stay, const struct stay_on_host *end)
{
	const struct builder *builder = searcher->builder;

	for (size_t i = 1; i < builder->moments.count && stay < end; i++) {
		const struct moment *moment = &builder->moments.items[i];
		picos done = moment[-1].time, amount = 0;

		if (moment->edge == NO_EDGE)
			continue;
		for (; stay < end && (stay->chain < moment->chain ||
				      (stay->chain == moment->chain && stay->start < moment->time));
		     stay++) {
			if (stay->chain < moment->chain || stay->end <= done)
				continue;
			amount += (picos)(earlier(stay->end, moment->time) -
					  later(stay->start, done));
			done = stay->end;
			if (done > moment->time)
				break;
		}
		if (amount && save(searcher, kind, name, moment->edge, amount) < 0)
			return -1;
	}
	return 0;
}

static int save_host_spans(struct searcher *searcher, enum what_if_kind kind, struct text name,
			   const struct verdicts *chosen)
{
	const struct builder *builder = searcher->builder;
	ARRAY(struct stay_on_host) stays = { 0 };
	int status = 0;

	for (size_t i = 0; i < searcher->store->spans.count && status >= 0; i++) {
		const struct span *span = &searcher->store->spans.items[i];

		if (span_is(span, KINDS_HOST | KIND_BIT(KIND_PYTHON)) && span_is_timed(span) &&
		    (status = verdict_of(chosen, span->name)) > 0 &&
		    !bulk_push(searcher->bulk, &stays,
			       (struct stay_on_host){ builder_time(builder, span->start),
						      builder_time(builder, span_end(span)),
						      builder->chains[span->track] }))
			status = -1;
	}
	if (status >= 0 && stays.count)
		status = sort_array(searcher->bulk, &stays, precedes, NULL) < 0
				 ? -1
				 : save_overlaps(searcher, kind, name, stays.items,
						 stays.items + stays.count);
	bulk_release(&stays);
	return status < 0 ? -1 : 0;
}

static int judge_input(const void *context, struct text name, struct error *error)
{
	(void)context;
	(void)error;
	return text_starts(name, "enumerate(DataLoader)") ||
	       text_starts(name, "enumerate(DataPipe)") || text_is(name, "Dataloader") ||
	       text_find(name, "IteratorGetNext") ||
	       (text_find(name, "dataloader.py") && text_ends(name, "__next__"));
}

static int save_input(struct searcher *searcher)
{
	struct verdicts is_input = { 0 };
	int status = verdicts_init(&is_input, searcher->store, judge_input, NULL) < 0
			     ? -1
			     : save_host_spans(searcher, IF_INPUT, TEXT(""), &is_input);

	verdicts_release(&is_input);
	return status;
}

static int save_named(struct searcher *searcher, const struct pattern *pattern, size_t place)
{
	const struct builder *builder = searcher->builder;
	const struct graph *graph = builder->graph;
	struct text name = { (const char *)&place, sizeof(place) };
	struct verdicts is_named = { 0 };
	size_t before = searcher->savings->list.count;
	int status = verdicts_init(&is_named, searcher->store, judge_by_pattern, pattern);

	for (size_t i = 0; i < builder->jobs.count && status >= 0; i++) {
		uint32_t index = graph->points.items[builder->jobs.items[i].point + 1].edge;
		const struct edge *edge = &graph->edges.items[index];

		if ((status = verdict_of(&is_named,
					 searcher->store->spans.items[edge->span].name)) > 0)
			status = save(searcher, IF_NAME, name, index, edge->length);
	}
	if (status >= 0 && searcher->savings->list.count == before)
		status = save_host_spans(searcher, IF_NAME, name, &is_named);
	verdicts_release(&is_named);
	return status < 0 ? -1 : 0;
}

static int save_roofs(struct searcher *searcher, struct given_peaks peaks)
{
	const struct builder *builder = searcher->builder;
	struct costed_calls found = { 0 };
	int status = costed_calls_find(&found, searcher->store, peaks);

	for (size_t i = 0; i < found.credits.count && !status; i++) {
		const struct credit *credit = &found.credits.items[i];
		const struct costed_call *call = &found.calls.items[credit->call];
		wide_picos excess =
			call->time - (wide_picos)call->floor * earlier(call->runs, UINT32_MAX);

		if (call->floor != NO_FLOOR && excess > 0 && excess <= DURATION_MAX &&
		    builder->ends[credit->span] && !builder->calls[credit->span])
			status = save(
				searcher, IF_ROOF, store_text(searcher->store, call->name),
				builder->graph->points.items[builder->ends[credit->span] - 1].edge,
				(picos)(credit->time * excess / call->time));
	}
	costed_calls_release(&found);
	return status;
}

const struct span *site_of(const struct store *store, uint32_t call)
{
	const struct span *site = &store->spans.items[call];

	for (int depth = 0; call != NO_SPAN && depth < SITE_DEPTH_MAX; depth++) {
		site = store->spans.items[call].kind == KIND_OP ? &store->spans.items[call] : site;
		call = store->spans.items[call].parent;
	}
	return site;
}

static int save_syncs(struct searcher *searcher)
{
	const struct builder *builder = searcher->builder;
	const struct graph *graph = builder->graph;

	for (size_t i = 0; i < builder->blockings.count; i++) {
		const struct blocking *blocking = &builder->blockings.items[i];
		struct text site =
			store_name(searcher->store, site_of(searcher->store, blocking->span));

		for (uint32_t point = builder->starts[blocking->span];
		     point < builder->ends[blocking->span]; point++)
			for (uint32_t at = graph->points.items[point].edge; at != NO_EDGE;
			     at = graph->edges.items[at].next)
				if (graph->edges.items[at].is_from_device &&
				    save(searcher, IF_SYNC, site, at, blocking->idle) < 0)
					return -1;
	}
	return 0;
}

int savings_add(struct savings *savings, const struct saving_search *search,
		const struct builder *builder)
{
	struct searcher searcher = {
		savings, builder, builder->store, builder->store->trace->bulk, { 0 }
	};
	bool failed = ((seeks(search, IF_INPUT) || seeks(search, IF_OVERHEAD)) &&
		       save_input(&searcher) < 0) ||
		      (seeks(search, IF_ROOF) && save_roofs(&searcher, search->peaks) < 0) ||
		      (seeks(search, IF_SYNC) && save_syncs(&searcher) < 0);

	for (size_t i = 0; i < search->change_count && !failed; i++)
		failed = search->changes[i].kind == IF_NAME &&
			 save_named(&searcher, search->changes[i].pattern, i) < 0;
	buffer_release(&searcher.key);
	return -failed;
}

void savings_release(struct savings *savings)
{
	names_release(&savings->keys);
	array_release(&savings->levers);
	bulk_release(&savings->list);
}
