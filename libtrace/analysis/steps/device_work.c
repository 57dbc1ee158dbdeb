#include "analysis/steps/device_work.h"

#include "analysis/work_class.h"
#include "base/sort.h"
#include "spans/inherited.h"
#include "spans/launches.h"

#define NO_PIECE SIZE_MAX

/* What the trace says of a kernel's class. */
enum said {
	SAID_NOTHING,
	SAID_COMM,
	SAID_COMPUTE,
	SAYINGS,
};

/* What a rank has, as bits. */
enum {
	HAS_DEVICE = 1 << 0,
	HAS_KERNELS = 1 << 1, /* on a device or not, recorded or only launched */
	HAS_STEPS = 1 << 2,
};

/* A kernel that may enclose those that follow, and how much of it has been listed. */
struct open_kernel {
	struct piece rest;
	wide_picos end;
	bool is_listed;
};

/* What one section gives. Until the commit, a piece's `device` is the number of that, or -1. */
struct part {
	ARRAY(struct piece) pieces;
	ARRAY(struct exchange) exchanges;
	ARRAY(uint32_t) lone_launches;
	ARRAY(struct open_kernel) open;
	uint64_t kernel_launches;
	/* The tracks of its first and last work in a stream, plus 1, and the piece of that first.
	 */
	uint32_t first_stream;
	uint32_t last_stream;
	size_t first_piece;
};

struct role_judge {
	const struct selection *selection;
	enum said said;
};

struct lister {
	struct device_work *work;
	const struct store *store;
	struct bulk bulk;
	unsigned extras;
	struct role_judge judges[SAYINGS];
	struct verdicts roles[SAYINGS];
	struct verdicts sayings;      /* of categories */
	struct verdicts kernel_calls; /* the names of calls that launch kernels */
	struct inherited launches;
	_Atomic uint8_t *traits; /* by track, and later by track but of its whole rank */
	_Atomic bool *has_work;  /* by span */

	/* The commits'. */
	struct names device_keys;
	struct map devices_of_rank;
	uint32_t last_stream;
};

void device_work_add_needs(struct needs *needs)
{
	needs->selects = needs->links = true;
	needs_add_facts(needs, KIND_BIT(KIND_KERNEL), FACT(CATEGORY));
}

static int judge_role(const void *context, struct text name, struct error *error)
{
	/* ROCm files some copies as kernels, and a TPU waits for its copies in ordinary ops. */
	static const char *const copies[] = { "MEMORY_COPY_", "__amd_rocclr_copyBuffer",
					      "copy-start", "copy-done" };
	static const char *const classes[SAYINGS] = { NULL, CLASS_COMM, "other" };
	const struct role_judge *judge = context;
	const char *class = work_class(judge->selection, name, classes[judge->said], error);

	if (!class)
		return -1;
	if (!strcmp(class, CLASS_COMM))
		return ROLE_COMM;
	for (size_t i = 0; i < COUNT_OF(copies); i++)
		if (text_starts(name, copies[i]))
			return ROLE_COPY;
	return ROLE_COMPUTE;
}

static int judge_category(const void *context, struct text category, struct error *error)
{
	const char *said = work_class_said(false, category);

	(void)context;
	(void)error;
	return !said ? SAID_NOTHING : strcmp(said, CLASS_COMM) ? SAID_COMPUTE : SAID_COMM;
}

static int judge_call(const void *context, struct text name, struct error *error)
{
	(void)context;
	(void)error;
	return launch_asks_for_kernels(name);
}

/* An enum role, or -1. */
static int role_of(const struct lister *lister, const struct span *span)
{
	if (span->kind == KIND_OTHER)
		return ROLE_HOLE;
	if (span->kind == KIND_MEMCPY)
		return ROLE_COPY;
	if (span->kind != KIND_KERNEL)
		return is_gloo_call(store_name(lister->store, span)) ? ROLE_COMM : ROLE_COMPUTE;

	int64_t category = store_fact(lister->store, span, FACT_CATEGORY);
	int said = category != NO_NUMBER ? verdict_of(&lister->sayings, (uint32_t)category)
		   : span->flags & EVENT_COLLECTIVE ? SAID_COMM
						    : SAID_NOTHING;

	return verdict_of(&lister->roles[said], span->name);
}

static bool launches_kernels(const struct lister *lister, const struct span *span)
{
	return span->kind == KIND_LAUNCH && span_is_timed(span) &&
	       verdict_of(&lister->kernel_calls, span->name);
}

static int survey_section(void *context, void *part, uint32_t from, uint32_t to)
{
	const struct lister *lister = context;
	const struct span *spans = lister->store->spans.items;

	(void)part;
	for (const struct span *span = spans + from; span < spans + to; span++) {
		bool is_of_device = span_is(span, KINDS_DEVICE);
		uint8_t traits =
			(is_of_device || launches_kernels(lister, span) ? HAS_KERNELS : 0) |
			(is_of_device && span->on_device ? HAS_DEVICE : 0);

		inherited_prefetch(&lister->launches, (uint32_t)(span - spans), to);
		if (traits && (traits & ~lister->traits[span->track]))
			lister->traits[span->track] |= traits;
		if (!is_of_device || !span->on_device || span->cause == NO_SPAN)
			continue;
		/* A runtime call may wrap a driver call, and then either of them may hold the
		 * kernel's id. */
		atomic_store_explicit(&lister->has_work[span->cause], true, memory_order_relaxed);
		if (spans[span->cause].parent != NO_SPAN)
			atomic_store_explicit(&lister->has_work[spans[span->cause].parent], true,
					      memory_order_relaxed);
	}
	return 0;
}

static bool add_traits(struct map *ranks, int64_t rank, unsigned traits)
{
	uint64_t *known = map_insert(ranks, (uint64_t)rank);

	if (known)
		*known |= traits;
	return known;
}

/* Gives each track the traits of its rank. */
static int survey_ranks(struct lister *lister, struct map *ranks)
{
	const struct store *store = lister->store;
	const struct trace *trace = store->trace;
	bool has_room = true;

	if (store_sweep(store, (struct sweep){ .context = lister, .work = survey_section }) < 0)
		return -1;
	for (size_t i = 0; i < store->steps.count && has_room; i++)
		has_room = add_traits(ranks, store->steps.items[i].rank, HAS_STEPS);
	for (size_t i = 0; i < trace->tracks.count && has_room; i++)
		has_room = add_traits(ranks, trace_rank(trace, trace->tracks.items[i]->process),
				      lister->traits[i]);
	for (size_t i = 0; i < trace->tracks.count && has_room; i++)
		lister->traits[i] = (uint8_t)*map_find(
			ranks, (uint64_t)trace_rank(trace, trace->tracks.items[i]->process));
	return has_room ? 0 : fail_memory(trace->error);
}

/* Lists an open kernel's own time up to `until`, and goes on from `resume`. */
static bool list_until(const struct lister *lister, struct part *part, wide_picos until,
		       wide_picos resume)
{
	struct open_kernel *open = &part->open.items[part->open.count - 1];
	struct piece piece = open->rest;

	open->rest.start = later(open->rest.start, resume);
	open->rest.is_rest = true;
	piece.duration = (picos)(until - piece.start);
	return !open->is_listed || (until <= piece.start && piece.is_rest) ||
	       bulk_push(lister->bulk, &part->pieces, piece);
}

static bool close_kernels(const struct lister *lister, struct part *part, uint32_t parent)
{
	for (; part->open.count; part->open.count--) {
		const struct open_kernel *open = &part->open.items[part->open.count - 1];

		if (open->rest.span == parent)
			break;
		if (!list_until(lister, part, open->end, open->end))
			return false;
	}
	return true;
}

static bool add_span(const struct lister *lister, struct part *part, uint32_t index)
{
	const struct span *span = &lister->store->spans.items[index];
	unsigned kinds = lister->store->trace->session->selection.kinds;
	bool is_selected = span->selected && (!kinds || span_is(span, kinds));
	int role = role_of(lister, span);
	bool is_whole = lister->extras & WORK_WHOLE;
	bool is_listed = is_selected || is_whole || role == ROLE_HOLE;
	struct piece piece = { .start = span->start,
			       .duration = span->duration,
			       .span = index,
			       .launch = span->on_device || is_whole
						 ? inherited_of(&lister->launches, span_outer(span))
						 : NO_SPAN,
			       .device = (uint32_t)span->device,
			       .step = span->step,
			       .kind = span->kind,
			       .role = (uint8_t)role,
			       .is_whole_graph = span->is_whole_graph };

	if (role < 0 || (role == ROLE_COMM && span->kind == KIND_KERNEL &&
			 (lister->extras & WORK_WITH_EXCHANGES) &&
			 !bulk_push(lister->bulk, &part->exchanges,
				    (struct exchange){ index, piece.launch, is_selected })))
		return false;
	/* A loop on a TPU encloses its body, and would hide the collectives in it if it counted
	 * whole. */
	if (span->flags & EVENT_NESTS)
		return close_kernels(lister, part, span->parent) &&
		       (!part->open.count ||
			list_until(lister, part, span->start, span_end(span))) &&
		       bulk_push(lister->bulk, &part->open,
				 (struct open_kernel){ piece, span_end(span), is_listed });
	if (span->on_device && role != ROLE_HOLE && part->last_stream != span->track + 1) {
		piece.opens_stream = true;
		part->last_stream = span->track + 1;
		if (!part->first_stream) {
			part->first_stream = part->last_stream;
			part->first_piece = is_listed ? part->pieces.count : NO_PIECE;
		}
	}
	return !is_listed || bulk_push(lister->bulk, &part->pieces, piece);
}

/* Beside a device, a few kernels on the host would look like one more device, nearly always idle.
 */
static bool is_work(const struct lister *lister, const struct span *span)
{
	bool is_hole = span->kind == KIND_OTHER && !span->is_point &&
		       text_is(store_name(lister->store, span), DROPPED_EVENTS_MARKER);

	return (span_is(span, KINDS_DEVICE) || is_hole) &&
	       (span->on_device || !(lister->traits[span->track] & HAS_DEVICE));
}

static int list_section(void *context, void *memory, uint32_t from, uint32_t to)
{
	const struct lister *lister = context;
	const struct span *spans = lister->store->spans.items;
	bool may_list_ops =
		!lister->store->trace->session->selection.kinds && !(lister->extras & WORK_WHOLE);
	const struct span *last_op = NULL;
	struct part *part = memory;
	bool has_room = true;

	for (uint32_t i = from; i < to && has_room; i++) {
		const struct span *span = &spans[i];

		inherited_prefetch(&lister->launches, i, to);
		if (launches_kernels(lister, span) &&
		    (span->parent == NO_SPAN || spans[span->parent].kind != KIND_LAUNCH)) {
			part->kernel_launches++;
			has_room = lister->has_work[i] ||
				   bulk_push(lister->bulk, &part->lone_launches, i);
		} else if (!span_is_timed(span) || span->is_aggregate) {
			continue;
		} else if (is_work(lister, span)) {
			has_room = add_span(lister, part, i);
		} else if (lister->traits[span->track] == HAS_STEPS && may_list_ops &&
			   !span->on_device && span_is(span, KINDS_HOST)) {
			/* A rank that has steps but no kernels does its work in its outermost ops.
			 */
			bool is_op = span->kind == KIND_OP &&
				     !(last_op && last_op->track == span->track &&
				       span_end(span) <= span_end(last_op));

			last_op = is_op ? span : last_op;
			has_room = !(is_op || is_gloo_call(store_name(lister->store, span))) ||
				   add_span(lister, part, i);
		}
	}
	return has_room && close_kernels(lister, part, NO_SPAN) ? 0 : -1;
}

static int find_device(struct lister *lister, int64_t rank, int32_t number, uint32_t *device)
{
	struct error *error = lister->bulk.error;
	int64_t key[2] = { rank, number < 0 ? NO_NUMBER : number };
	int is_new = names_intern(&lister->device_keys, (struct text){ (char *)key, sizeof(key) },
				  device, error);

	if (is_new <= 0)
		return is_new;

	uint64_t *count = map_insert(&lister->devices_of_rank, (uint64_t)rank);

	if (!count ||
	    !array_push(&lister->work->devices, (struct device){ .rank = rank, .number = key[1] }))
		return fail_memory(error);
	if (++*count > DEVICES_PER_RANK_LIMIT)
		return fail(error, "more than %d devices in one rank, which is the limit",
			    DEVICES_PER_RANK_LIMIT);
	return 0;
}

/* Turns the numbers of the pieces' devices into their places in the list. */
static int place_on_devices(struct lister *lister, struct piece *pieces, size_t count)
{
	const struct span *spans = lister->store->spans.items;
	bool has_one_track =
		count && spans[pieces[0].span].track == spans[pieces[count - 1].span].track;

	for (size_t i = 0; i < count;) {
		const struct span *first = &spans[pieces[i].span];
		size_t from = i;
		uint32_t device;

		if (find_device(lister, span_rank(lister->store, first), first->device, &device) <
		    0)
			return -1;
		for (; i < count && pieces[i].device == (uint32_t)first->device &&
		       (has_one_track || spans[pieces[i].span].track == first->track);
		     i++)
			pieces[i].device = device;
		lister->work->devices.items[device].count += i - from;
	}
	return 0;
}

static int commit_section(void *context, void *memory)
{
	struct lister *lister = context;
	struct device_work *work = lister->work;
	struct part *part = memory;

	if (part->first_stream && part->first_stream == lister->last_stream &&
	    part->first_piece != NO_PIECE)
		part->pieces.items[part->first_piece].opens_stream = false;
	if (part->last_stream)
		lister->last_stream = part->last_stream;
	work->kernel_launches += part->kernel_launches;
	if (place_on_devices(lister, part->pieces.items, part->pieces.count) < 0 ||
	    !bulk_append(lister->bulk, &work->pieces, &part->pieces) ||
	    !bulk_append(lister->bulk, &work->exchanges, &part->exchanges) ||
	    !bulk_append(lister->bulk, &work->lone_launches, &part->lone_launches))
		return -1;
	part->pieces.count = part->exchanges.count = part->lone_launches.count = 0;
	part->kernel_launches = part->first_stream = part->last_stream = 0;
	return 0;
}

static void release_part(void *memory)
{
	struct part *part = memory;

	bulk_release(&part->pieces);
	bulk_release(&part->exchanges);
	bulk_release(&part->lone_launches);
	bulk_release(&part->open);
}

static int add_devices_that_run_ops(struct lister *lister, const struct map *ranks)
{
	const struct store *store = lister->store;
	uint32_t device;

	for (size_t i = 0; i < store->steps.count && !store->trace->session->selection.kinds; i++) {
		if (*map_find(ranks, (uint64_t)store->steps.items[i].rank) != HAS_STEPS)
			continue;
		if (find_device(lister, store->steps.items[i].rank, -1, &device) < 0)
			return -1;
		lister->work->devices.items[device].runs_ops = true;
	}
	return 0;
}

static inline bool precedes(const void *left, const void *right, const void *context)
{
	const struct piece *a = left;
	const struct piece *b = right;

	(void)context;
	if (a->device != b->device)
		return a->device < b->device;
	return a->start != b->start ? a->start < b->start : a->span < b->span;
}

static uint32_t if_it_is_on_host(const void *context, const struct span *span, uint32_t index)
{
	(void)context;
	return span_is(span, KINDS_HOST) && span_is_timed(span) ? index : INHERITS;
}

static int prepare(struct lister *lister)
{
	const struct store *store = lister->store;

	for (enum said said = 0; said < SAYINGS; said++) {
		lister->judges[said] =
			(struct role_judge){ &store->trace->session->selection, said };
		if (verdicts_init(&lister->roles[said], store, judge_role, &lister->judges[said]) <
		    0)
			return -1;
	}
	if (verdicts_init(&lister->sayings, store, judge_category, NULL) < 0 ||
	    verdicts_init(&lister->kernel_calls, store, judge_call, NULL) < 0 ||
	    inherited_init(&lister->launches, store, if_it_is_on_host, NULL) < 0 ||
	    !(lister->traits =
		      bulk_new(lister->bulk, store->trace->tracks.count, sizeof(*lister->traits))))
		return -1;
	lister->has_work = store_new_array(store, sizeof(*lister->has_work));
	return lister->has_work ? 0 : -1;
}

int device_work_list(struct device_work *work, const struct store *store, unsigned extras)
{
	struct lister lister = {
		.work = work, .store = store, .bulk = store->trace->bulk, .extras = extras
	};
	struct sweep sweep = { .context = &lister,
			       .work = list_section,
			       .part_size = sizeof(struct part),
			       .commit = commit_section,
			       .release = release_part };
	struct map ranks = { 0 };

	*work = (struct device_work){ .store = store };

	bool failed = prepare(&lister) < 0 || survey_ranks(&lister, &ranks) < 0 ||
		      store_sweep(store, sweep) < 0 ||
		      add_devices_that_run_ops(&lister, &ranks) < 0 ||
		      sort_array(lister.bulk, &work->pieces, precedes, NULL) < 0;

	for (size_t i = 1; i < work->devices.count; i++)
		work->devices.items[i].first =
			work->devices.items[i - 1].first + work->devices.items[i - 1].count;
	for (size_t said = 0; said < SAYINGS; said++)
		verdicts_release(&lister.roles[said]);
	verdicts_release(&lister.sayings);
	verdicts_release(&lister.kernel_calls);
	inherited_release(&lister.launches);
	bulk_free(lister.traits);
	bulk_free(lister.has_work);
	names_release(&lister.device_keys);
	map_release(&lister.devices_of_rank);
	map_release(&ranks);
	return -failed;
}

void device_work_release(struct device_work *work)
{
	bulk_release(&work->pieces);
	array_release(&work->devices);
	bulk_release(&work->lone_launches);
	bulk_release(&work->exchanges);
}

const struct span *device_work_lone_launch_before(const struct device_work *work, uint32_t span)
{
	const struct span *spans = work->store->spans.items;
	size_t low = 0;
	size_t high = work->lone_launches.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (work->lone_launches.items[middle] < span)
			low = middle + 1;
		else
			high = middle;
	}

	const struct span *lone = low ? &spans[work->lone_launches.items[low - 1]] : NULL;

	return lone && lone->track == spans[span].track ? lone : NULL;
}
