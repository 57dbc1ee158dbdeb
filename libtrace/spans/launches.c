#include "spans/launches.h"

#include "base/sorter.h"
#include "base/spool.h"

#define SORT_MEMORY ((size_t)16 << 20)
#define RANK_UNIT (INSTANT_MAX * 4)

const struct cause cause_no_launch = {
	SEVERITY_NOTICE, "device work has no recorded launch, so its step, op and mode are unknown"
};

/* The events with one id. */
struct pairing {
	launch_visitor *visit;
	void *context;
	struct error *error;
	struct sort_key key;
	bool has_launch;
	struct launch_end launch; /* the latest */
	struct spool early;       /* work that seems to precede its launch, as clocks differ */
};

bool launch_asks_for_kernels(struct text name)
{
	return text_find(name, "LaunchKernel") || text_find(name, "KernelLaunch") ||
	       text_find(name, "LaunchCooperativeKernel") || text_find(name, "GraphLaunch") ||
	       text_is(name, "cudaLaunch") || text_starts(name, "cuLaunchGrid");
}

static int read_flow_id(void *id, const struct arg *member)
{
	return text_is(member->key, "id") && arg_to_u64(member, id);
}

int arrow_read(const struct event *flow, struct details *details, int64_t *id, bool *is_tail)
{
	if (flow->phase != 'X') {
		*is_tail = flow->phase == 's';
		if (!text_is(flow->category, "async_npu") && !text_is(flow->category, "api_op"))
			return 0;
		return event_each_extra(flow, read_flow_id, id);
	}
	if (details_read(details, flow,
			 DETAIL_BIT(DETAIL_ARROW_TAIL) | DETAIL_BIT(DETAIL_ARROW_HEAD)) < 0)
		return -1;
	*is_tail = details_have(details, DETAIL_ARROW_TAIL);
	*id = details_number(details, *is_tail ? DETAIL_ARROW_TAIL : DETAIL_ARROW_HEAD);
	return details->found != 0;
}

int launches_add(struct launches *launches, const struct event *event, uint32_t lane)
{
	struct error *error = event->trace->error;
	bool is_work = KIND_BIT(event->kind) & KINDS_DEVICE;

	if (!details_have(&launches->details, DETAIL_CORRELATION))
		return 0;
	if (!launches->sorter)
		launches->sorter = sorter_new(SORT_MEMORY);
	if (!launches->sorter)
		return fail_memory(error);

	/* An id holds within one rank, which goes in the bits that no time needs. */
	struct sort_key key = { (uint64_t)launches->details.number[DETAIL_CORRELATION],
				(uint32_t)event->track->process->rank * RANK_UNIT +
					INSTANT_MAX * 2 + event->start,
				is_work };
	struct launch_end end = { event->start, event->duration, event->track->index, lane };

	return sorter_add(launches->sorter, key, &end, sizeof(end), error);
}

static int take_launch(struct pairing *pairing, const struct launch_end *launch)
{
	struct launch_end work;

	for (uint64_t at = 0; !pairing->has_launch && at < pairing->early.size; at += sizeof(work))
		if (spool_read(&pairing->early, at, &work, sizeof(work), pairing->error) < 0 ||
		    pairing->visit(pairing->context, launch, &work) < 0)
			return -1;
	pairing->has_launch = true;
	pairing->launch = *launch;
	return 0;
}

static int take(struct pairing *pairing, struct sort_key key, struct text payload)
{
	struct launch_end end;

	memcpy(&end, payload.data, sizeof(end));
	if (key.group != pairing->key.group || (key.time ^ pairing->key.time) >= RANK_UNIT) {
		pairing->key = key;
		pairing->has_launch = false;
		spool_release(&pairing->early);
	}
	if (!key.tie)
		return take_launch(pairing, &end);
	if (!pairing->has_launch)
		return spool_append(&pairing->early, &end, sizeof(end), pairing->error);
	return pairing->visit(pairing->context, &pairing->launch, &end);
}

int launches_each_pair(struct launches *launches, launch_visitor *visit, void *context,
		       struct error *error)
{
	struct pairing pairing = { .visit = visit, .context = context, .error = error };
	struct sort_key key;
	struct text payload;
	int status = 0;

	while (launches->sorter && status >= 0 &&
	       (status = sorter_next(launches->sorter, &key, &payload, error)) > 0)
		status = take(&pairing, key, payload);
	spool_release(&pairing.early);
	return status;
}

void launches_release(struct launches *launches)
{
	sorter_free(launches->sorter);
	details_release(&launches->details);
	*launches = (struct launches){ 0 };
}
