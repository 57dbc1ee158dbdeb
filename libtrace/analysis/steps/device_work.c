#include "analysis/steps/device_work.h"

#include "analysis/work_class.h"
#include "base/map.h"
#include "base/order.h"
#include "spans/launches.h"
#include "trace/session.h"

/* A span's tag: what the trace says of its class, and above that its membership, from 1. */
enum said {
	SAID_NOTHING,
	SAID_COMM,
	SAID_COMPUTE,
	SAYINGS,
};

#define SAID_BITS 2
#define SAID_MASK ((1U << SAID_BITS) - 1)
#define MEMBERSHIPS_LIMIT (UINT32_MAX >> SAID_BITS)
#define NO_DEVICE UINT32_MAX

/* What a rank has, as bits. */
enum {
	HAS_DEVICE = 1 << 0,
	HAS_KERNELS = 1 << 1, /* on a device or not, recorded or only launched */
	HAS_STEPS = 1 << 2,
};

struct extent {
	wide_picos start;
	wide_picos end;
};

/* A kernel that may enclose those that follow, and how much of it has been listed. */
struct open_kernel {
	struct piece rest;
	wide_picos end;
};

struct lister {
	struct device_work *work;
	struct error *error;
	bool with_memberships;
	bool needs_ops;

	struct details details;
	ARRAY(struct extent) last_ops; /* by track: the last that was kept */

	uint8_t (*roles)[SAYINGS]; /* by name: a kernel's role plus 1, once it is known */
	uint32_t *launches;        /* by span */
	struct names device_keys;
	struct map devices_of_rank;
	struct map rank_facts;
	uint32_t last_track; /* of the last work on a device, plus 1 */
	uint32_t last_device;
	ARRAY(struct open_kernel) open;
};

static int tag_membership(struct lister *lister, const struct event *event, uint32_t *tag)
{
	struct memberships *memberships = &lister->work->memberships;
	int found = lister->with_memberships ? memberships_read(memberships, event) : 0;

	if (found <= 0)
		return found;
	if (memberships->list.count >= MEMBERSHIPS_LIMIT)
		return fail_memory(lister->error);
	*tag |= (uint32_t)memberships->list.count << SAID_BITS;
	return 0;
}

static int tag_kernel(struct lister *lister, const struct event *event, uint32_t *tag)
{
	const char *said;

	if (work_class_said(event, &lister->details, &said) < 0)
		return -1;
	if (said)
		*tag = strcmp(said, CLASS_COMM) ? SAID_COMPUTE : SAID_COMM;
	return event->flags & EVENT_XLA ? 0 : tag_membership(lister, event, tag);
}

/* The outermost are kept in case the trace turns out to have no kernels. */
static int skip_inner_op(struct lister *lister, const struct event *event)
{
	if (!array_extend(&lister->last_ops, (size_t)event->track->index + 1))
		return fail_memory(lister->error);

	struct extent *last = &lister->last_ops.items[event->track->index];

	if (event->start >= last->start && event_end(event) <= last->end)
		return STORE_SKIP;
	*last = (struct extent){ event->start, event_end(event) };
	return 0;
}

static int inspect(void *context, const struct event *event, uint32_t *tag)
{
	struct lister *lister = context;

	if (event->kind == KIND_OTHER)
		return text_is(event->name, DROPPED_EVENTS_MARKER) ? 0 : STORE_SKIP;
	if (event->phase != 'X')
		return 0;
	/* Ops are most of Kineto's traces, and only XLA and Ascend link work through them. */
	if (event->kind == KIND_OP && !lister->needs_ops && !(event->flags & EVENT_XLA) &&
	    event->trace->has_schema_version)
		return skip_inner_op(lister, event);
	if (event->kind == KIND_KERNEL)
		return tag_kernel(lister, event, tag);
	return lister->with_memberships && is_collective_call(event->name)
		       ? tag_membership(lister, event, tag)
		       : 0;
}

/* An enum role, or -1. */
static int role_of_kernel(const struct lister *lister, struct text name, enum said said)
{
	/* ROCm files some copies as kernels, and a TPU waits for its copies in ordinary ops. */
	static const char *const copies[] = { "MEMORY_COPY_", "__amd_rocclr_copyBuffer",
					      "copy-start", "copy-done" };
	static const char *const classes[SAYINGS] = { NULL, CLASS_COMM, "other" };
	const char *class = work_class(&lister->work->store.trace->session->selection, name,
				       classes[said], lister->error);

	if (!class)
		return -1;
	if (!strcmp(class, CLASS_COMM))
		return ROLE_COMM;
	for (size_t i = 0; i < COUNT_OF(copies); i++)
		if (text_starts(name, copies[i]))
			return ROLE_COPY;
	return ROLE_COMPUTE;
}

static int role_of(struct lister *lister, const struct span *span)
{
	struct text name = store_name(&lister->work->store, span);
	uint8_t *known = &lister->roles[span->name][span->tag & SAID_MASK];

	if (span->kind == KIND_OTHER)
		return ROLE_HOLE;
	if (span->kind == KIND_MEMCPY)
		return ROLE_COPY;
	if (span->kind != KIND_KERNEL)
		return is_gloo_call(name) ? ROLE_COMM : ROLE_COMPUTE;
	if (!*known)
		*known = (uint8_t)(role_of_kernel(lister, name, span->tag & SAID_MASK) + 1);
	return *known - 1;
}

static int add_device(struct lister *lister, int64_t rank, int64_t number)
{
	uint64_t *count = map_insert(&lister->devices_of_rank, (uint64_t)rank);

	if (!count ||
	    !array_push(&lister->work->devices, (struct device){ .rank = rank, .number = number }))
		return fail_memory(lister->error);
	if (++*count > DEVICES_PER_RANK_LIMIT)
		return fail(lister->error, "more than %d devices in one rank, which is the limit",
			    DEVICES_PER_RANK_LIMIT);
	return 0;
}

/* Leaves the device in `last_device`. */
static int find_device(struct lister *lister, int64_t rank, int64_t number)
{
	struct device_work *work = lister->work;
	int64_t key[2] = { rank, number < 0 ? NO_NUMBER : number };

	if (work->devices.count && work->devices.items[lister->last_device].rank == key[0] &&
	    work->devices.items[lister->last_device].number == key[1])
		return 0;

	int is_new = names_intern(&lister->device_keys, (struct text){ (char *)key, sizeof(key) },
				  &lister->last_device, lister->error);

	return is_new > 0 ? add_device(lister, key[0], key[1]) : is_new;
}

/* A piece that is not selected has no device. */
static int add_piece(struct lister *lister, struct piece piece)
{
	if (piece.device == NO_DEVICE)
		return 0;
	lister->work->devices.items[piece.device].count++;
	return array_push(&lister->work->pieces, piece) ? 0 : fail_memory(lister->error);
}

/* Lists an open kernel's own time up to `until`, and goes on from `resume`. */
static int list_until(struct lister *lister, struct open_kernel *open, wide_picos until,
		      wide_picos resume)
{
	struct piece part = open->rest;

	if (resume > open->rest.start)
		open->rest.start = resume;
	open->rest.is_rest = true;
	if (until <= part.start && part.is_rest)
		return 0;
	part.duration = (picos)(until - part.start);
	return add_piece(lister, part);
}

static int close_kernels(struct lister *lister, uint32_t parent)
{
	for (; lister->open.count; lister->open.count--) {
		struct open_kernel *open = &lister->open.items[lister->open.count - 1];

		if (open->rest.span == parent)
			break;
		if (list_until(lister, open, open->end, open->end) < 0)
			return -1;
	}
	return 0;
}

/* A loop on a TPU encloses its body, and would hide the collectives in it if it counted whole. */
static int add_nesting(struct lister *lister, const struct span *span, struct piece piece)
{
	if (close_kernels(lister, span->parent) < 0)
		return -1;
	if (lister->open.count && list_until(lister, &lister->open.items[lister->open.count - 1],
					     span->start, span_end(span)) < 0)
		return -1;
	if (!array_push(&lister->open, (struct open_kernel){ piece, span_end(span) }))
		return fail_memory(lister->error);
	return 0;
}

static int add_span(struct lister *lister, uint32_t index)
{
	struct device_work *work = lister->work;
	const struct span *span = &work->store.spans.items[index];
	unsigned kinds = work->store.trace->session->selection.kinds;
	bool is_selected = span->selected && (!kinds || (KIND_BIT(span->kind) & kinds));
	int role = role_of(lister, span);
	struct piece piece = { .start = span->start,
			       .duration = span->duration,
			       .span = index,
			       .launch = span->on_device ? lister->launches[index] : NO_SPAN,
			       .device = NO_DEVICE,
			       .role = (uint8_t)role };

	if (role < 0)
		return -1;
	if (span->on_device && role != ROLE_HOLE && !(span->flags & EVENT_NESTS)) {
		piece.opens_stream = lister->last_track != span->track + 1;
		lister->last_track = span->track + 1;
	}
	if (role == ROLE_COMM && span->kind == KIND_KERNEL && lister->with_memberships &&
	    !array_push(&work->exchanges, (struct exchange){ index, piece.launch, is_selected }))
		return fail_memory(lister->error);
	if (role == ROLE_HOLE || is_selected) {
		if (find_device(lister, span_rank(&work->store, span), span->device) < 0)
			return -1;
		piece.device = lister->last_device;
	}
	return span->flags & EVENT_NESTS ? add_nesting(lister, span, piece)
					 : add_piece(lister, piece);
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left;
	const struct piece *b = right;

	if (a->device != b->device)
		return ORDER(a->device, b->device);
	return a->start != b->start ? ORDER(a->start, b->start) : ORDER(a->span, b->span);
}

static bool launches_kernels(const struct store *store, const struct span *span)
{
	return span->kind == KIND_LAUNCH && !(span->flags & EVENT_UNTIMED) &&
	       launch_asks_for_kernels(store_name(store, span));
}

static int note_rank(struct lister *lister, int64_t rank, unsigned facts)
{
	uint64_t *known = map_insert(&lister->rank_facts, (uint64_t)rank);

	if (!known)
		return fail_memory(lister->error);
	*known |= facts;
	return 0;
}

static uint64_t facts_of(const struct lister *lister, int64_t rank)
{
	const uint64_t *facts = map_find(&lister->rank_facts, (uint64_t)rank);

	return facts ? *facts : 0;
}

static int survey_ranks(struct lister *lister)
{
	const struct store *store = &lister->work->store;
	const struct span *last = NULL;

	for (size_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];
		bool is_of_device = KIND_BIT(span->kind) & KINDS_DEVICE;

		if ((last && last->track == span->track && last->on_device == span->on_device) ||
		    !(is_of_device || launches_kernels(store, span)))
			continue;
		last = span;
		if (note_rank(lister, span_rank(store, span),
			      HAS_KERNELS | (is_of_device && span->on_device ? HAS_DEVICE : 0)) < 0)
			return -1;
	}
	for (size_t i = 0; i < store->steps.count; i++)
		if (note_rank(lister, store->steps.items[i].rank, HAS_STEPS) < 0)
			return -1;
	return 0;
}

static bool is_outermost_op(const struct span *span, const struct span *last_op)
{
	return span->kind == KIND_OP &&
	       !(last_op && last_op->track == span->track && span_end(span) <= span_end(last_op));
}

/* A rank that has steps but no kernels does its work in ops. */
static int list_ops(struct lister *lister)
{
	struct device_work *work = lister->work;
	const struct store *store = &work->store;
	const struct span *last_op = NULL;
	bool has_such_rank = false;

	for (size_t i = 0; i < store->steps.count; i++) {
		if (facts_of(lister, store->steps.items[i].rank) != HAS_STEPS)
			continue;
		if (find_device(lister, store->steps.items[i].rank, NO_NUMBER) < 0)
			return -1;
		work->devices.items[lister->last_device].runs_ops = has_such_rank = true;
	}
	for (uint32_t i = 0; i < store->spans.count && has_such_rank; i++) {
		const struct span *span = &store->spans.items[i];
		bool is_op = is_outermost_op(span, last_op);

		if ((span->flags & EVENT_UNTIMED) || span->aggregate || span->on_device ||
		    !(is_op || is_gloo_call(store_name(store, span))) ||
		    facts_of(lister, span_rank(store, span)) != HAS_STEPS)
			continue;
		last_op = is_op ? span : last_op;
		if (add_span(lister, i) < 0)
			return -1;
	}
	return 0;
}

/* Beside a device, a few kernels on the host would look like one more device, nearly always idle.
 */
static bool is_work(const struct lister *lister, const struct span *span)
{
	return (KIND_BIT(span->kind) & (KINDS_DEVICE | KIND_BIT(KIND_OTHER))) &&
	       !(span->flags & EVENT_UNTIMED) && !span->aggregate &&
	       (span->on_device ||
		!(facts_of(lister, span_rank(&lister->work->store, span)) & HAS_DEVICE));
}

static int list_pieces(struct lister *lister)
{
	struct device_work *work = lister->work;
	const struct store *store = &work->store;

	if (survey_ranks(lister) < 0)
		return -1;
	for (uint32_t i = 0; i < store->spans.count; i++)
		if (is_work(lister, &store->spans.items[i]) && add_span(lister, i) < 0)
			return -1;
	if (close_kernels(lister, NO_SPAN) < 0 ||
	    (!store->trace->session->selection.kinds && list_ops(lister) < 0))
		return -1;
	if (work->pieces.count)
		qsort(work->pieces.items, work->pieces.count, sizeof(struct piece), compare_pieces);
	for (size_t i = 1; i < work->devices.count; i++)
		work->devices.items[i].first =
			work->devices.items[i - 1].first + work->devices.items[i - 1].count;
	return 0;
}

static int find_launches(struct lister *lister)
{
	const struct store *store = &lister->work->store;

	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];
		bool is_host =
			(KIND_BIT(span->kind) & KINDS_HOST) && !(span->flags & EVENT_UNTIMED);

		lister->launches[i] = is_host ? i : NO_SPAN;
	}
	return store_inherit(store, lister->launches);
}

/* A runtime call may wrap a driver call, and then either of them may hold the kernel's id. */
static int list_lone_launches(struct device_work *work)
{
	const struct store *store = &work->store;
	const struct span *spans = store->spans.items;
	bool *has_work = calloc(store->spans.count + 1, sizeof(*has_work));
	bool has_room = has_work;

	for (size_t i = 0; i < store->spans.count && has_room; i++) {
		uint32_t cause = spans[i].on_device ? spans[i].cause : NO_SPAN;

		if (cause != NO_SPAN)
			has_work[cause] = true;
		if (cause != NO_SPAN && spans[cause].parent != NO_SPAN)
			has_work[spans[cause].parent] = true;
	}
	for (uint32_t i = 0; i < store->spans.count && has_room; i++) {
		if (!launches_kernels(store, &spans[i]) ||
		    (spans[i].parent != NO_SPAN && spans[spans[i].parent].kind == KIND_LAUNCH))
			continue;
		work->kernel_launches++;
		has_room = has_work[i] || array_push(&work->lone_launches, i);
	}
	free(has_work);
	return has_room ? 0 : fail_memory(store->trace->error);
}

static int list_work(struct lister *lister)
{
	const struct store *store = &lister->work->store;

	lister->roles = calloc(names_count(&store->names) + 1, sizeof(*lister->roles));
	lister->launches = calloc(store->spans.count + 1, sizeof(*lister->launches));
	if (!lister->roles || !lister->launches)
		return fail_memory(lister->error);
	if (find_launches(lister) < 0 || list_pieces(lister) < 0)
		return -1;
	return list_lone_launches(lister->work);
}

int device_work_load(struct device_work *work, struct trace *trace,
		     const struct work_options *options)
{
	struct lister lister = { .work = work,
				 .error = trace->error,
				 .with_memberships = options->with_memberships,
				 .needs_ops = options->with_host || options->with_memberships ||
					      options->step_marker ||
					      trace->session->selection.within };
	struct store_options wanted = {
		.kinds = KIND_BIT(KIND_OTHER) | (options->with_host ? KIND_BIT(KIND_PYTHON) : 0),
		.step_marker = options->step_marker,
		.finds_earliest = options->finds_earliest,
		.inspect = inspect,
		.context = &lister,
		.skims_torch_args = true,
		.reads_args_of = options->with_memberships ? is_collective_call : NULL,
	};

	*work = (struct device_work){ 0 };

	int status = store_load(&work->store, trace, &wanted) < 0 ? -1 : list_work(&lister);

	details_release(&lister.details);
	array_release(&lister.last_ops);
	free(lister.roles);
	free(lister.launches);
	names_release(&lister.device_keys);
	map_release(&lister.devices_of_rank);
	map_release(&lister.rank_facts);
	array_release(&lister.open);
	return status;
}

void device_work_release(struct device_work *work)
{
	store_release(&work->store);
	array_release(&work->pieces);
	array_release(&work->devices);
	array_release(&work->lone_launches);
	array_release(&work->exchanges);
	memberships_release(&work->memberships);
}

const struct membership *device_work_membership(const struct device_work *work,
						const struct span *span)
{
	uint32_t place = span->tag >> SAID_BITS;

	return place ? &work->memberships.list.items[place - 1] : NULL;
}

const struct span *device_work_lone_launch_before(const struct device_work *work, uint32_t span)
{
	const struct span *spans = work->store.spans.items;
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
