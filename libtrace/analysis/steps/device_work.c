#include "analysis/steps/device_work.h"

#include "analysis/kernel_class.h"
#include "base/map.h"
#include "base/order.h"
#include "model/launches.h"
#include "model/session.h"

/* A span's tag: this bit, and above it its place in `memberships`, from 1. */
#define TAG_COMM 1U
#define NO_DEVICE UINT32_MAX
#define MEMBERSHIPS_LIMIT (UINT32_MAX >> 1)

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

	/* Of the event at hand. */
	struct buffer group;
	int64_t sequence;
	bool is_comm;

	uint8_t *roles;     /* by name: a kernel's role plus 1, once it is known */
	uint32_t *launches; /* by span */
	struct names device_keys;
	struct map devices_of_rank;
	struct map ranks_with_devices;
	uint32_t last_device;
	ARRAY(struct open_kernel) open;
};

static bool is_comm_name(struct text name)
{
	return !strcmp(kernel_class(name), "comm");
}

static int take_arg(void *context, const struct arg *arg)
{
	struct lister *lister = context;
	bool is_text = arg->type == ARG_STRING || arg->type == ARG_JSON;

	/* JAX names a TPU collective after its primitive, as in "psum.7". */
	if (is_text && text_is(arg->key, "hlo_category")) {
		lister->is_comm = is_comm_name(arg->text);
	} else if (text_is(arg->key, "Seq")) {
		if (!arg_to_i64(arg, &lister->sequence))
			lister->sequence = NO_NUMBER;
	} else if (is_text && (text_is(arg->key, "Process Group Name") ||
			       text_is(arg->key, "Process Group Ranks") ||
			       text_is(arg->key, "Collective name"))) {
		buffer_add_text(&lister->group, arg->text);
		buffer_add_byte(&lister->group, '\n');
	}
	return 0;
}

static int tag_kernel(struct lister *lister, const struct event *event, uint32_t *tag)
{
	struct device_work *work = lister->work;
	struct membership membership;

	lister->group.size = 0;
	lister->sequence = NO_NUMBER;
	lister->is_comm = false;
	if (event_each_arg(event, take_arg, lister) < 0 || lister->group.failed)
		return fail_memory(lister->error);
	*tag = lister->is_comm ? TAG_COMM : 0;
	if (!lister->with_memberships || !lister->group.size)
		return 0;
	if (names_intern(&work->groups, buffer_text(&lister->group), &membership.group,
			 lister->error) < 0)
		return -1;
	membership.sequence = lister->sequence;
	if (work->memberships.count >= MEMBERSHIPS_LIMIT ||
	    !array_push(&work->memberships, membership))
		return fail_memory(lister->error);
	*tag |= (uint32_t)work->memberships.count << 1;
	return 0;
}

static int inspect(void *context, const struct event *event, uint32_t *tag)
{
	struct lister *lister = context;

	if (event->kind == KIND_OTHER)
		return text_is(event->name, DROPPED_EVENTS_MARKER) ? 0 : STORE_SKIP;
	/* Ops are most of Kineto's traces, and only XLA and Ascend link work through them. */
	if (event->kind == KIND_OP && !lister->needs_ops && !(event->flags & EVENT_XLA) &&
	    event->trace->has_schema_version)
		return STORE_SKIP;
	if (event->kind != KIND_KERNEL || event->phase != 'X')
		return 0;
	if (event->flags & EVENT_XLA ? event->flags & EVENT_NESTS : lister->with_memberships)
		return tag_kernel(lister, event, tag);
	return 0;
}

static enum role role_of_kernel(struct text name)
{
	/* ROCm files some copies as kernels, and a TPU waits for its copies in ordinary ops. */
	static const char *const copies[] = { "MEMORY_COPY_", "__amd_rocclr_copyBuffer",
					      "copy-start", "copy-done" };

	for (size_t i = 0; i < COUNT_OF(copies); i++)
		if (text_starts(name, copies[i]))
			return ROLE_COPY;
	return is_comm_name(name) ? ROLE_COMM : ROLE_COMPUTE;
}

static enum role role_of(struct lister *lister, const struct span *span)
{
	uint8_t *known = &lister->roles[span->name];

	if (span->kind == KIND_OTHER)
		return ROLE_HOLE;
	if (span->kind != KIND_KERNEL)
		return span->kind == KIND_MEMCPY ? ROLE_COPY : ROLE_COMPUTE;
	if (span->tag & TAG_COMM)
		return ROLE_COMM;
	if (!*known)
		*known = (uint8_t)(role_of_kernel(store_name(&lister->work->store, span)) + 1);
	return (enum role)(*known - 1);
}

static int add_device(struct lister *lister, int64_t rank, int64_t number)
{
	uint64_t *count = map_insert(&lister->devices_of_rank, (uint64_t)rank);

	if (!count || !array_push(&lister->work->devices, (struct device){ rank, number, 0, 0 }))
		return fail_memory(lister->error);
	if (++*count > DEVICES_PER_RANK_LIMIT)
		return fail(lister->error, "more than %d devices in one rank, which is the limit",
			    DEVICES_PER_RANK_LIMIT);
	return 0;
}

/* Leaves the span's device in `last_device`. */
static int find_device(struct lister *lister, const struct span *span)
{
	struct device_work *work = lister->work;
	int64_t key[2] = { trace_rank(work->store.trace, store_track(&work->store, span)->process),
			   span->device < 0 ? NO_NUMBER : span->device };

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

static int add_span(struct lister *lister, uint32_t index, unsigned kinds)
{
	const struct span *span = &lister->work->store.spans.items[index];
	struct piece piece = { .start = span->start,
			       .duration = span->duration,
			       .span = index,
			       .launch = span->on_device ? lister->launches[index] : NO_SPAN,
			       .device = NO_DEVICE };

	if (span->kind == KIND_OTHER || (span->selected && (KIND_BIT(span->kind) & kinds))) {
		if (find_device(lister, span) < 0)
			return -1;
		piece.device = lister->last_device;
		piece.role = (uint8_t)role_of(lister, span);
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

static uint64_t rank_of(const struct store *store, const struct span *span)
{
	return (uint64_t)trace_rank(store->trace, store_track(store, span)->process);
}

/* Beside a device, a few kernels on the host would look like one more device, nearly always idle.
 */
static int find_ranks_with_devices(struct lister *lister)
{
	const struct store *store = &lister->work->store;
	const struct span *last = NULL;

	for (size_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];

		if (!span->on_device || !(KIND_BIT(span->kind) & KINDS_DEVICE) ||
		    (last && last->track == span->track))
			continue;
		last = span;
		if (!map_insert(&lister->ranks_with_devices, rank_of(store, span)))
			return fail_memory(lister->error);
	}
	return 0;
}

static int list_pieces(struct lister *lister)
{
	struct device_work *work = lister->work;
	const struct store *store = &work->store;
	unsigned kinds = store->trace->session->selection.kinds;

	if (find_ranks_with_devices(lister) < 0)
		return -1;
	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];

		if ((KIND_BIT(span->kind) & (KINDS_DEVICE | KIND_BIT(KIND_OTHER))) &&
		    !(span->flags & EVENT_UNTIMED) && !span->aggregate &&
		    (span->on_device ||
		     !map_find(&lister->ranks_with_devices, rank_of(store, span))) &&
		    add_span(lister, i, kinds ? kinds : KINDS_DEVICE) < 0)
			return -1;
	}
	if (close_kernels(lister, NO_SPAN) < 0)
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

static bool launches_kernels(const struct store *store, const struct span *span)
{
	return span->kind == KIND_LAUNCH && !(span->flags & EVENT_UNTIMED) &&
	       launch_asks_for_kernels(store_name(store, span));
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
	};

	*work = (struct device_work){ 0 };

	int status = store_load(&work->store, trace, &wanted) < 0 ? -1 : list_work(&lister);

	buffer_release(&lister.group);
	free(lister.roles);
	free(lister.launches);
	names_release(&lister.device_keys);
	map_release(&lister.devices_of_rank);
	map_release(&lister.ranks_with_devices);
	array_release(&lister.open);
	return status;
}

void device_work_release(struct device_work *work)
{
	store_release(&work->store);
	array_release(&work->pieces);
	array_release(&work->devices);
	array_release(&work->lone_launches);
	names_release(&work->groups);
	array_release(&work->memberships);
}

const struct membership *device_work_membership(const struct device_work *work,
						const struct span *span)
{
	return span->tag >> 1 ? &work->memberships.items[(span->tag >> 1) - 1] : NULL;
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
