#include "analysis/ops/allocations.h"

#include "base/order.h"

/* The values of c10::DeviceType that mean the host's memory. */
enum {
	TYPE_CPU = 0,
	TYPE_MKLDNN = 2,
	TYPE_IDEEP = 5,
};

struct memory_args {
	int64_t bytes;
	bool has_bytes;
	bool is_on_device;
};

static int read_arg(void *context, const struct arg *arg)
{
	struct memory_args *args = context;
	int64_t type;

	if (text_is(arg->key, "Bytes") || text_is(arg->key, "increase_bytes"))
		args->has_bytes = arg_to_i64(arg, &args->bytes);
	else if (text_is(arg->key, "Device Type") && arg_to_i64(arg, &type))
		args->is_on_device = type != TYPE_CPU && type != TYPE_MKLDNN && type != TYPE_IDEEP;
	else if (text_is(arg->key, "place") && arg->type == ARG_STRING)
		args->is_on_device =
			!text_find(arg->text, "cpu") && !text_find(arg->text, "pinned");
	return 0;
}

int allocations_add(struct allocations *allocations, const struct event *event)
{
	struct allocation added = { .time = event->start, .group = event->track->process->index };
	struct memory_args args = { 0 };

	/* Paddle also records what its pool takes from the system, which is no op's own. */
	if (!text_is(event->name, "[memory]") || (event->flags & EVENT_UNTIMED) ||
	    text_starts(event->category, "Reserved"))
		return 0;
	if (event_each_arg(event, read_arg, &args) < 0)
		return -1;
	if (!args.has_bytes)
		return 0;
	if (args.is_on_device)
		added.bytes.device = args.bytes;
	else
		added.bytes.host = args.bytes;
	return array_push(&allocations->events, added) ? 0 : fail_memory(event->trace->error);
}

static int compare(const void *left, const void *right)
{
	const struct allocation *a = left;
	const struct allocation *b = right;

	return a->group != b->group ? ORDER(a->group, b->group) : ORDER(a->time, b->time);
}

void allocations_seal(struct allocations *allocations, const struct trace *trace)
{
	struct allocation *events = allocations->events.items;
	size_t count = allocations->events.count;

	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		events[i].group = trace_rank(trace, trace->processes.items[events[i].group]);
	qsort(events, count, sizeof(*events), compare);
	for (size_t i = 1; i < count; i++) {
		events[i].bytes.host += events[i - 1].bytes.host;
		events[i].bytes.device += events[i - 1].bytes.device;
	}
}

void allocations_release(struct allocations *allocations)
{
	array_release(&allocations->events);
}

static struct net_bytes sum_before(const struct allocations *allocations, int64_t rank,
				   wide_picos time)
{
	struct allocation limit = { .time = time, .group = rank };
	size_t low = 0;

	for (size_t high = allocations->events.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (compare(&allocations->events.items[middle], &limit) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? allocations->events.items[low - 1].bytes : (struct net_bytes){ 0, 0 };
}

struct net_bytes allocations_between(const struct allocations *allocations, int64_t rank,
				     wide_picos start, wide_picos end)
{
	struct net_bytes before = sum_before(allocations, rank, start);
	struct net_bytes after = sum_before(allocations, rank, end + 1);

	return (struct net_bytes){ after.host - before.host, after.device - before.device };
}
