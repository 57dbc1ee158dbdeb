/* Listing the ids by which a store's spans are linked, and the markers of its steps. */
#include "spans/launches.h"
#include "spans/store_loader.h"

#define KINDS_CALLS (KINDS_HOST | KIND_BIT(KIND_PYTHON))

static const struct cause cause_one_tick = {
	SEVERITY_NOTICE, "a span ends one microsecond after its caller, and still counts inside it"
};

struct track_traits {
	uint32_t process;
	struct process_traits traits;
};

/* Of one section. */
struct part {
	struct labels labels[LABEL_KINDS];
	ARRAY(struct track_traits) tracks;
	struct late_ends late;
	unsigned kinds;
};

struct labeller {
	struct loader *loader;
	struct verdicts asides;
	struct verdicts markers; /* with a step marker */
};

/* PyTorch leaves these out of its tables, and their time to their callers. */
static int is_bookkeeping(const void *context, struct text name, struct error *error)
{
	static const struct text names[] = {
		TEXT_INIT("profiler::_record_function_enter"),
		TEXT_INIT("profiler::_record_function_enter_new"),
		TEXT_INIT("profiler::_record_function_exit"),
		TEXT_INIT("aten::is_leaf"),
		TEXT_INIT("aten::output_nr"),
		TEXT_INIT("aten::_version"),
	};

	(void)context;
	(void)error;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (text_equal(name, names[i]))
			return true;
	return false;
}

static bool can_launch(const struct store *store, const struct span *span)
{
	return span->kind == KIND_LAUNCH ||
	       (span->kind == KIND_OTHER && launch_is_nested_call(store_name(store, span)));
}

/* `label` has its span and rank. */
static bool label_links(const struct loader *loader, struct part *part, struct label label)
{
	static const struct {
		enum label_kind kind;
		enum fact type; /* FACT_COUNT if it has none */
	} links[] = {
		[FACT_CORRELATION] = { LABEL_LAUNCHED, FACT_COUNT },
		[FACT_GROUP] = { LABEL_GROUP, FACT_COUNT },
		[FACT_PRODUCER] = { LABEL_PRODUCER, FACT_PRODUCER_TYPE },
		[FACT_CONSUMER] = { LABEL_CONSUMER, FACT_CONSUMER_TYPE },
		[FACT_RUN] = { LABEL_RUN, FACT_RUN_DEVICE },
		[FACT_ARROW_TAIL] = { LABEL_ARROW_TAIL, FACT_COUNT },
		[FACT_ARROW_HEAD] = { LABEL_ARROW_HEAD, FACT_COUNT },
	};
	const struct store *store = loader->store;
	const struct span *span = &store->spans.items[label.span];
	uint64_t ids =
		FACT(CORRELATION) | FACT(GROUP) | FACT(PRODUCER) | FACT(CONSUMER) | FACT(RUN);

	/* An arrow is between the spans around the two ends of a flow. */
	if (span->kind == KIND_FLOW || span->is_point) {
		label.span = span->parent;
		ids = span->parent == NO_SPAN ? 0 : FACTS_ARROW;
	}
	for (ids &= (uint64_t)store->facts.items[span->facts]; ids; ids &= ids - 1) {
		enum fact id = (enum fact)__builtin_ctzll(ids);
		enum label_kind kind = id == FACT_CORRELATION && can_launch(store, span)
					       ? LABEL_LAUNCH
					       : links[id].kind;

		label.id = store_fact(store, span, id);
		label.type = id == FACT_RUN || store_has(store, span, FACT_BIT(links[id].type))
				     ? store_fact(store, span, links[id].type)
				     : 0;
		if (!bulk_push(loader->bulk, &part->labels[kind], label))
			return false;
	}
	return true;
}

static bool label_marker(const struct labeller *labeller, struct part *part, struct label label)
{
	const struct store *store = labeller->loader->store;
	const struct span *span = &store->spans.items[label.span];
	bool can_mark = !span->is_point &&
			span_is(span, KINDS_CALLS | KINDS_DEVICE | KIND_BIT(KIND_DERIVED));
	int is_marker = labeller->markers.known && can_mark
				? verdict_of(&labeller->markers, span->name)
				: !labeller->markers.known;

	label.id = store_fact(store, span, FACT_STEP);
	return !is_marker ||
	       (is_marker > 0 &&
		bulk_push(labeller->loader->bulk,
			  &part->labels[span_is(span, KINDS_CALLS) ? LABEL_MARKER
								   : LABEL_DEVICE_STEP],
			  label));
}

/* Up to `to`, or the end of the first span's track. It gives where it stopped, or NO_SPAN. */
static uint32_t label_track(const struct labeller *labeller, struct part *part, uint32_t from,
			    uint32_t to)
{
	const struct store *store = labeller->loader->store;
	const struct span *spans = store->spans.items;
	const struct track *track = store_track(store, &spans[from]);
	struct label label = { .span = from, .rank = store_rank_place(store, track) };
	struct process_traits traits = { .arrival = UINT64_MAX };
	size_t launches = part->labels[LABEL_LAUNCH].count;
	unsigned kinds = 0; /* XLA's aside */
	unsigned all_kinds = 0;
	unsigned flags = 0;

	for (; label.span < to && spans[label.span].track == track->index; label.span++) {
		const struct span *span = &spans[label.span];
		bool may_mark = labeller->markers.known || span->kind == KIND_STEP ||
				(span->flags & EVENT_DEVICE_STEP);

		if (span->offset < traits.arrival && !span->is_point)
			traits.arrival = span->offset;
		kinds |= span->flags & EVENT_XLA ? 0 : KIND_BIT(span->kind);
		flags |= span->flags;
		all_kinds |= KIND_BIT(span->kind);
		if ((span->facts && !label_links(labeller->loader, part, label)) ||
		    (may_mark && !label_marker(labeller, part, label)))
			return NO_SPAN;
	}
	part->kinds |= all_kinds;
	traits.arrival++;
	traits.has_ops = kinds & (KIND_BIT(KIND_OP) | KIND_BIT(KIND_ANNOTATION));
	traits.has_launches = part->labels[LABEL_LAUNCH].count > launches;
	traits.runs_pytorch = flags & EVENT_PYTORCH;
	return bulk_push(labeller->loader->bulk, &part->tracks,
			 (struct track_traits){ track->process->index, traits })
		       ? label.span
		       : NO_SPAN;
}

static int label_section(void *context, void *memory, uint32_t from, uint32_t to)
{
	const struct labeller *labeller = context;
	struct part *part = memory;

	part->late.count = part->kinds = 0;
	store_nest(labeller->loader->store, from, to, &labeller->asides, &part->late);
	while (from < to)
		from = label_track(labeller, part, from, to);
	return from == NO_SPAN ? -1 : 0;
}

static int commit_section(void *context, void *memory)
{
	struct loader *loader = ((struct labeller *)context)->loader;
	struct part *part = memory;

	if (!array_push(&loader->store->section_kinds, part->kinds))
		return fail_memory(loader->error);
	for (uint64_t i = 0; i < part->late.count; i++)
		trace_note(loader->store->trace, &cause_one_tick, part->late.first_offset,
			   TEXT(""));
	for (size_t i = 0; i < part->tracks.count; i++) {
		const struct process_traits *from = &part->tracks.items[i].traits;
		struct process_traits *into =
			&loader->store->index->processes.items[part->tracks.items[i].process];

		if (from->arrival && (!into->arrival || from->arrival < into->arrival))
			into->arrival = from->arrival;
		into->has_ops |= from->has_ops;
		into->has_launches |= from->has_launches;
		into->runs_pytorch |= from->runs_pytorch;
	}
	part->tracks.count = 0;
	for (size_t kind = 0; kind < LABEL_KINDS; kind++) {
		if (!bulk_append(loader->bulk, &loader->labels[kind], &part->labels[kind]))
			return -1;
		part->labels[kind].count = 0;
	}
	return 0;
}

static void release_part(void *memory)
{
	struct part *part = memory;

	for (size_t kind = 0; kind < LABEL_KINDS; kind++)
		bulk_release(&part->labels[kind]);
	bulk_release(&part->tracks);
}

int loader_label(struct loader *loader)
{
	const struct pattern *marker = loader->selection->marker.pattern;
	struct labeller labeller = { .loader = loader };
	bool failed = verdicts_init(&labeller.asides, loader->store, is_bookkeeping, NULL) < 0 ||
		      (marker && verdicts_init(&labeller.markers, loader->store, judge_by_pattern,
					       marker) < 0) ||
		      store_sweep(loader->store, (struct sweep){ .context = &labeller,
								 .work = label_section,
								 .part_size = sizeof(struct part),
								 .commit = commit_section,
								 .release = release_part }) < 0;

	verdicts_release(&labeller.asides);
	verdicts_release(&labeller.markers);
	return -failed;
}
