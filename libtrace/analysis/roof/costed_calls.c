#include "analysis/roof/costed_calls.h"

#include "analysis/work_class.h"
#include "base/sort.h"
#include "result/groups.h"
#include "spans/inherited.h"
#include "spans/instructions.h"

#define VARIANT_KEYS 7
#define POOL_KEYS 5

/* One kernel of one call. */
struct kernel_sum {
	wide_picos time;
	uint64_t runs;
	uint32_t span;
	uint32_t call;
};

struct finder {
	struct costed_calls *found;
	const struct store *store;
	struct bulk bulk;
	struct given_peaks given;
	struct map ranks_with_work;
	/* For each host span: the outermost op around it with a formula, else the nearest op or
	 * annotation. Plus 1. */
	uint32_t *owners;
	ARRAY(struct credit) owned; /* with the owner in place of the call */
	struct groups variants;     /* of pooled work: by all that its span says */
	struct groups pools; /* by process, device, instruction or cost, and name: the call */
	struct buffer key;
	struct map peak_places;    /* by process and device, plus 1 */
	struct verdicts roundings; /* of kernels' names */
};

void costed_calls_add_needs(struct needs *needs)
{
	needs->links = needs->reads_setting = needs->self_times = needs->numbers_names = true;
	needs_add_facts(needs, KIND_BIT(KIND_OP) | KIND_BIT(KIND_KERNEL), FACT(COST));
	needs_add_facts(needs, KINDS_DEVICE, FACTS_OF_INSTRUCTION | FACT(CATEGORY) | FACT(DEVICE));
}

const struct hardware *hardware_of(const struct store *store, const struct span *span)
{
	return span->on_device ? setting_hardware(store->trace, store_track(store, span)->process,
						  span->device)
			       : NULL;
}

static bool has_cost(const struct store *store, uint32_t span)
{
	return store_has(store, &store->spans.items[span], FACT(COST));
}

static int find_owners(void *context, void *part, uint32_t from, uint32_t to)
{
	const struct finder *finder = context;
	const struct span *spans = finder->store->spans.items;

	(void)part;
	for (uint32_t i = from; i < to; i++) {
		if (!span_is(&spans[i], KINDS_HOST) && !(spans[i].flags & EVENT_STAND_IN))
			continue;

		uint32_t outer = spans[i].parent == NO_SPAN ? 0 : finder->owners[spans[i].parent];
		bool takes_over = spans[i].kind == KIND_OP
					  ? !outer || !has_cost(finder->store, outer - 1)
					  : spans[i].kind == KIND_ANNOTATION &&
						    (!outer || spans[outer - 1].kind != KIND_OP);

		finder->owners[i] = takes_over ? i + 1 : outer;
	}
	return 0;
}

static bool communicates(const struct store *store, const struct span *work)
{
	const char *said =
		work_class_said(work->flags & EVENT_COLLECTIVE,
				store_text(store, store_fact(store, work, FACT_CATEGORY)));

	return said && !strcmp(said, CLASS_COMM);
}

/* What all runs of pooled work have in common. */
static int find_pool(struct finder *finder, uint32_t index, uint32_t *number)
{
	const struct store *store = finder->store;
	const struct span *work = &store->spans.items[index];
	const struct program_op *op = instruction_of(store, work, &finder->key);
	struct text named = store_text(store, store_fact(store, work, FACT_HLO_OP));
	struct costed_call call = { .cost = { .bytes = -1, .shape = NO_TEXT },
				    .name = work->name,
				    .main = NO_SPAN,
				    .is_pooled = true,
				    .communicates = communicates(store, work) };

	if (finder->key.failed)
		return fail_memory(finder->bulk.error);
	if (op) {
		call.name = op->name;
		call.cost = op->cost;
	} else if (named.size && !instruction_of_kernel(&named, TEXT(""))) {
		call.name = (uint32_t)store_fact(store, work, FACT_HLO_OP);
	}
	store_record(store, work, FACT_COST, &call.cost);

	int64_t key[POOL_KEYS] = { store_track(store, work)->process->index, work->device,
				   op ? op - store->trace->setting.ops.items : -1,
				   store_fact(store, work, FACT_COST), call.name };

	if (groups_row(&finder->pools, key, number, finder->bulk.error) < 0)
		return -1;
	return *number < finder->found->calls.count ||
			       bulk_push(finder->bulk, &finder->found->calls, call)
		       ? 0
		       : -1;
}

static int add_pooled(struct finder *finder, uint32_t index)
{
	const struct store *store = finder->store;
	const struct span *work = &store->spans.items[index];
	int64_t key[VARIANT_KEYS] = { store_track(store, work)->process->index,
				      work->device,
				      store_fact(store, work, FACT_MODULE),
				      store_fact(store, work, FACT_PROGRAM),
				      store_fact(store, work, FACT_COST),
				      store_fact(store, work, FACT_HLO_OP),
				      work->name };
	size_t known = finder->variants.count;
	uint32_t row;

	if (groups_row(&finder->variants, key, &row, finder->bulk.error) < 0)
		return -1;

	struct kernel_sum *sum = groups_figures(&finder->variants, row);
	picos time = span_cost(store, work);

	if (row == known && find_pool(finder, sum->span = index, &sum->call) < 0)
		return -1;
	sum->time += time;
	sum->runs += span_count(store->facts.items, work);
	return bulk_push(finder->bulk, &finder->found->credits,
			 (struct credit){ sum->call, index, time })
		       ? 0
		       : -1;
}

/* A kernel may have several variants, as when it runs in a graph and outside one. */
static int choose_main_kernels(struct finder *finder)
{
	struct groups kernels = { .type.size = sizeof(struct kernel_sum), .key_count = 2 };
	const struct span *spans = finder->store->spans.items;
	int status = 0;

	for (size_t i = 0; i < finder->variants.count && !status; i++) {
		const struct kernel_sum *variant = groups_figures(&finder->variants, i);
		struct costed_call *call = &finder->found->calls.items[variant->call];
		uint32_t row, best;

		if ((status = groups_row(&kernels,
					 (int64_t[]){ variant->call, spans[variant->span].name },
					 &row, finder->bulk.error)) < 0)
			break;

		struct kernel_sum *sum = groups_figures(&kernels, row);

		sum->time += variant->time;
		sum->runs += variant->runs;
		call->time += variant->time;
		if (call->main == NO_SPAN ||
		    !groups_find(&kernels, (int64_t[]){ variant->call, spans[call->main].name },
				 &best) ||
		    best == row ||
		    sum->time > ((struct kernel_sum *)groups_figures(&kernels, best))->time) {
			call->main = variant->span;
			call->runs = sum->runs;
		}
	}
	groups_release(&kernels);
	return status;
}

static int add_work(struct finder *finder, uint32_t index)
{
	const struct span *work = &finder->store->spans.items[index];
	uint32_t call = work->on_device ? work->cause : index;
	uint32_t owner = call == NO_SPAN || (work->flags & EVENT_NESTS) ||
					 store_has(finder->store, work, FACT(HLO_OP))
				 ? 0
				 : finder->owners[call];

	if (!owner)
		return add_pooled(finder, index);
	return bulk_push(finder->bulk, &finder->owned,
			 (struct credit){ owner - 1, index, work->duration })
		       ? 0
		       : -1;
}

/* An outermost op keeps the time that is in no op with a formula. `outermost` is its place in
 * `owned`, plus 1. */
static bool add_host_op(struct finder *finder, uint32_t index, size_t *outermost)
{
	const struct span *spans = finder->store->spans.items;
	struct credit *outer = *outermost ? &finder->owned.items[*outermost - 1] : NULL;
	struct credit credit = { index, index, spans[index].duration };

	if (!outer || spans[outer->span].track != spans[index].track ||
	    span_end(&spans[index]) > span_end(&spans[outer->span]))
		*outermost = finder->owned.count + 1;
	else if (finder->owners[index] == index + 1 && has_cost(finder->store, index))
		outer->time -= (picos)earlier(credit.time, outer->time);
	else
		return true;
	return bulk_push(finder->bulk, &finder->owned, credit);
}

enum {
	HAS_WORK = 1 << 0,
	HAS_DEVICE = 1 << 1,
};

static int survey_ranks(struct finder *finder)
{
	const struct store *store = finder->store;
	const struct span *last = NULL;

	for (size_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];

		if (!span_is(span, KINDS_DEVICE) ||
		    (last && last->track == span->track && last->on_device == span->on_device))
			continue;

		uint64_t *traits = map_insert(&finder->ranks_with_work,
					      (uint64_t)span_rank(store, last = span));

		if (!traits)
			return fail_memory(finder->bulk.error);
		*traits |= HAS_WORK | (span->on_device ? HAS_DEVICE : 0);
	}
	return 0;
}

static int list_work(struct finder *finder)
{
	const struct store *store = finder->store;
	size_t outermost = 0;
	uint64_t traits = 0;

	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];

		if (!i || span->track != span[-1].track) {
			const uint64_t *known = map_find(&finder->ranks_with_work,
							 (uint64_t)span_rank(store, span));

			traits = known ? *known : 0;
		}
		if (span_is(span, KINDS_DEVICE) && (span->on_device || !(traits & HAS_DEVICE))) {
			if (add_work(finder, i) < 0)
				return -1;
		} else if (!traits && span->kind == KIND_OP && span_is_timed(span) &&
			   !span->is_aside && !add_host_op(finder, i, &outermost)) {
			return -1;
		}
	}
	return 0;
}

static inline bool precedes(const void *left, const void *right, const void *context)
{
	const struct credit *a = left;
	const struct credit *b = right;

	(void)context;
	return a->call < b->call;
}

/* A copy to or from the host, or another device, is not bound by this one's memory. */
static bool leaves_device(const struct store *store, const struct span *work)
{
	struct text name = work->kind == KIND_MEMCPY ? store_name(store, work) : TEXT("");

	return work->kind == KIND_MEMCPY && !text_find(name, "DtoD") && !text_find(name, "D2D");
}

static int add_owned_calls(struct finder *finder)
{
	const struct store *store = finder->store;
	struct costed_calls *found = finder->found;
	struct credit *credits = finder->owned.items;

	for (size_t first = 0, end = 0; first < finder->owned.count; first = end) {
		uint32_t index = credits[first].call;
		const struct span *op = &store->spans.items[index];
		int64_t shape = store_fact(store, op, FACT_SHAPE);
		struct costed_call call = {
			.cost = { .bytes = -1,
				  .shape = shape == NO_NUMBER ? NO_TEXT : (uint32_t)shape },
			.name = op->name,
			.runs = 1
		};
		const struct credit *longest = &credits[first];
		bool is_local = true;

		for (; end < finder->owned.count && credits[end].call == index; end++) {
			longest = credits[end].time > longest->time ? &credits[end] : longest;
			call.time += credits[end].time;
			is_local &= !leaves_device(store, &store->spans.items[credits[end].span]);
			credits[end].call = (uint32_t)found->calls.count;
		}
		call.main = longest->span;
		if (is_local)
			store_record(store, op, FACT_COST, &call.cost);
		if (!bulk_push(finder->bulk, &found->calls, call))
			return -1;
	}
	return bulk_append(finder->bulk, &found->credits, &finder->owned) ? 0 : -1;
}

static const struct peaks *peaks_for(struct finder *finder, const struct span *work)
{
	uint64_t process = store_track(finder->store, work)->process->index;
	uint64_t *place =
		map_insert(&finder->peak_places,
			   work->on_device ? (process + 1) << 32 | (uint32_t)work->device : 0);

	if (!place ||
	    (!*place && !array_push(&finder->found->peaks,
				    peaks_of(hardware_of(finder->store, work), finder->given))))
		return NULL;
	*place = *place ? *place : finder->found->peaks.count;
	return &finder->found->peaks.items[*place - 1];
}

static picos time_at(int64_t amount, int64_t per_second)
{
	if (!amount || !per_second)
		return amount ? NO_FLOOR : 0;
	return (picos)earlier(((wide_picos)amount * PICOS_PER_SECOND + per_second / 2) / per_second,
			      DURATION_MAX);
}

static int judge_rounding(const void *context, struct text kernel, struct error *error)
{
	(void)context;
	(void)error;
	/* CUTLASS calls them s1688gemm, after the shape of the instruction. */
	return text_find(kernel, "tf32") || text_find(kernel, "s1688")   ? DTYPE_TF32
	       : text_find(kernel, "sgemm") || text_find(kernel, "ffma") ? DTYPE_FP32
									 : DTYPE_UNKNOWN;
}

static int set_floors(struct finder *finder)
{
	for (size_t i = 0; i < finder->found->calls.count; i++) {
		struct costed_call *call = &finder->found->calls.items[i];
		const struct span *main = &finder->store->spans.items[call->main];
		struct cost *cost = &call->cost;

		call->floor = call->compute_time = NO_FLOOR;
		if (!call_has_formula(call))
			continue;

		const struct peaks *peaks = peaks_for(finder, main);

		if (!peaks)
			return fail_memory(finder->bulk.error);
		call->peaks = (uint32_t)(peaks - finder->found->peaks.items);
		if (cost->is_matrix && (cost->dtype == DTYPE_FP32 || cost->dtype == DTYPE_TF32)) {
			int said = verdict_of(&finder->roundings, main->name);

			cost->dtype = said              ? (uint16_t)said
				      : main->on_device ? cost->dtype
							: DTYPE_FP32;
		}
		if (call->communicates)
			continue;
		call->compute_time = time_at(cost->flops, peaks->flops[cost->dtype]);
		if (call->compute_time != NO_FLOOR && (peaks->bytes || cost->flops))
			call->floor = (picos)later(call->compute_time,
						   time_at(cost->bytes, peaks->bytes));
	}
	return 0;
}

int costed_calls_find(struct costed_calls *found, const struct store *store,
		      struct given_peaks given)
{
	struct finder finder = { .found = found,
				 .store = store,
				 .bulk = store->trace->bulk,
				 .given = given,
				 .owners = store_new_array(store, sizeof(*finder.owners)),
				 .variants = { .type.size = sizeof(struct kernel_sum),
					       .key_count = VARIANT_KEYS },
				 .pools.key_count = POOL_KEYS };
	bool failed =
		!finder.owners ||
		verdicts_init(&finder.roundings, store, judge_rounding, NULL) < 0 ||
		store_sweep(store, (struct sweep){ .context = &finder, .work = find_owners }) < 0 ||
		survey_ranks(&finder) < 0 || list_work(&finder) < 0 ||
		choose_main_kernels(&finder) < 0 ||
		sort_array(finder.bulk, &finder.owned, precedes, NULL) < 0 ||
		add_owned_calls(&finder) < 0 || set_floors(&finder) < 0;

	map_release(&finder.ranks_with_work);
	bulk_free(finder.owners);
	bulk_release(&finder.owned);
	groups_release(&finder.variants);
	groups_release(&finder.pools);
	buffer_release(&finder.key);
	map_release(&finder.peak_places);
	verdicts_release(&finder.roundings);
	return -failed;
}

void costed_calls_release(struct costed_calls *found)
{
	bulk_release(&found->calls);
	bulk_release(&found->credits);
	array_release(&found->peaks);
}
