#include "spans/launches.h"

#include "base/sorter.h"
#include "base/spool.h"
#include "trace/facts.h"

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

int launch_note_of(struct launch_note *note, const struct event *event, uint32_t lane)
{
	struct facts facts;

	bool is_work = (KIND_BIT(event->kind) & KINDS_DEVICE) || event_is_whole_graph(event);
	bool is_call = event->kind == KIND_LAUNCH ||
		       (event->kind == KIND_OTHER && launch_is_nested_call(event->name));

	if (!(is_work || is_call) || (event->flags & EVENT_UNTIMED))
		return 0;
	if (facts_read(&facts, event, FACT(CORRELATION)) < 0)
		return -1;
	*note = (struct launch_note){ { event->start, event->duration, event->track->index, lane },
				      facts_number(&facts, FACT_CORRELATION),
				      (uint32_t)event->track->process->rank,
				      is_work };
	return facts_have(&facts, FACT_CORRELATION);
}

int launches_add(struct launches *launches, const struct launch_note *note, struct error *error)
{
	if (!launches->sorter)
		launches->sorter = sorter_new(SORT_MEMORY);
	if (!launches->sorter)
		return fail_memory(error);

	/* An id holds within one rank, which goes in the bits that no time needs. */
	struct sort_key key = { (uint64_t)note->id,
				note->rank * RANK_UNIT + INSTANT_MAX * 2 + note->end.start,
				note->is_work };

	return sorter_add(launches->sorter, key, &note->end, sizeof(note->end), error);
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
	*launches = (struct launches){ 0 };
}
