/* Work whose start is false did run, in its turn on its stream: after its launch, in id order. */
#include "base/human.h"
#include "base/order.h"
#include "base/sorter.h"
#include "spans/audit/checks.h"

static const struct cause cause_false_start = {
	SEVERITY_FLAW,
	"moved work that was stamped long before its launch to its turn on its stream"
};

struct placer {
	struct audit *audit;
	struct error *error;
	struct map queues; /* those with false starts */
	struct sorter *sound_work;
	const struct early_work *next;
	const struct early_work *end;
	uint32_t queue;
	wide_picos reach; /* of that queue's work so far */
};

static int compare_turns(const void *left, const void *right)
{
	const struct early_work *a = left;
	const struct early_work *b = right;

	if (a->work.place != b->work.place)
		return ORDER(a->work.place, b->work.place);
	if (a->launch_start != b->launch_start)
		return ORDER(a->launch_start, b->launch_start);
	return a->work.start != b->work.start ? ORDER(a->work.start, b->work.start)
					      : ORDER(a->work.offset, b->work.offset);
}

static int sort_if_sound(void *context, const struct log_entry *entry)
{
	struct placer *placer = context;
	const struct amendment *amendment =
		amendments_find(&placer->audit->trace->amendments, entry->offset);
	struct log_entry sound = *entry;

	if (entry->type != ENTRY_WORK || !map_find(&placer->queues, entry->place) ||
	    (entry_is_retimed(placer->audit, entry) && !amendment->cut))
		return 0;
	sound.duration -= amendment ? amendment->cut : 0;
	return sorter_add(placer->sound_work, (struct sort_key){ entry->place, entry->start, 0 },
			  &sound, sizeof(sound), placer->error);
}

static int move_next(struct placer *placer, wide_picos start)
{
	struct trace *trace = placer->audit->trace;
	const struct early_work *early = placer->next++;
	struct amendment *amendment =
		amendments_at(&trace->amendments, early->work.offset, placer->error);
	struct buffer lead = { 0 };

	if (!amendment)
		return -1;
	amendment->shift = start - early->work.start;
	placer->reach = start + early->work.duration;
	buffer_add_string(&lead, "by ");
	human_time(&lead, amendment->shift);
	trace_note(trace, &cause_false_start, early->work.offset, buffer_text(&lead));
	buffer_release(&lead);

	uint32_t track = placer->audit->queues.items[early->work.place].track;
	struct interval stamped =
		amendments_around(&trace->amendments, amendment, track, early->work.start);

	/* Paddle draws a flow to the middle of its work, and here nothing else is near. */
	if (amendment->shift > PICOS_PER_SECOND)
		stamped.duration += early->work.duration;
	return cover_add(&trace->amendments.moved, stamped, placer->audit->trace->bulk);
}

static wide_picos earliest_start(const struct placer *placer)
{
	return later(placer->next->launch_end, placer->reach);
}

static void enter_queue(struct placer *placer, uint32_t queue)
{
	if (placer->queue != queue)
		placer->reach = LONG_AGO;
	placer->queue = queue;
}

/* What is left of the queues before this one comes after all their sound work. */
static int finish_queues_before(struct placer *placer, uint64_t queue)
{
	while (placer->next < placer->end && placer->next->work.place < queue) {
		enter_queue(placer, placer->next->work.place);
		if (move_next(placer, earliest_start(placer)) < 0)
			return -1;
	}
	return 0;
}

static int place_before(struct placer *placer, const struct log_entry *sound)
{
	if (finish_queues_before(placer, sound->place) < 0)
		return -1;
	enter_queue(placer, sound->place);
	while (placer->next < placer->end && placer->next->work.place == sound->place &&
	       placer->next->launch_start <= sound->start && placer->next->work.id <= sound->id) {
		wide_picos latest = sound->start - placer->next->work.duration;
		wide_picos start = earliest_start(placer);

		/* Among the kernels of one graph, its turn is the gap that it fits. */
		if (start > latest && placer->next->work.id == sound->id)
			break;
		if (start > latest)
			start = later(latest, placer->next->launch_start);
		if (move_next(placer, start) < 0)
			return -1;
	}
	placer->reach = later(placer->reach, entry_end(sound));
	return 0;
}

static int place_all(struct placer *placer)
{
	struct sort_key key;
	struct text payload;
	int status;

	for (const struct early_work *early = placer->next; early < placer->end; early++)
		if (!map_insert(&placer->queues, early->work.place))
			return fail_memory(placer->error);
	if (audit_log_replay(&placer->audit->log, sort_if_sound, placer, placer->error) < 0)
		return -1;
	while ((status = sorter_next(placer->sound_work, &key, &payload, placer->error)) > 0) {
		struct log_entry sound;

		memcpy(&sound, payload.data, sizeof(sound));
		if (place_before(placer, &sound) < 0)
			return -1;
	}
	if (status < 0 || finish_queues_before(placer, UINT64_MAX) < 0)
		return -1;
	return cover_seal(&placer->audit->trace->amendments.moved, placer->audit->trace->bulk);
}

int false_starts_place(struct audit *audit, struct false_starts *starts)
{
	struct placer placer = { .audit = audit,
				 .error = audit->trace->error,
				 .sound_work = sorter_new(SORT_MEMORY),
				 .next = starts->list.items,
				 .end = starts->list.items + starts->list.count,
				 .reach = LONG_AGO };

	qsort(starts->list.items, starts->list.count, sizeof(struct early_work), compare_turns);

	int status = placer.sound_work ? place_all(&placer) : fail_memory(placer.error);

	sorter_free(placer.sound_work);
	map_release(&placer.queues);
	return status;
}
