#include "read/survey/copies.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/order.h"
#include "base/platform.h"

#define HOW_TO_READ "; name it to read it"

/*
 * What a trace shares with its copies, and with few other traces; or 0. Our own merges and
 * conversions have none, since their header follows their events.
 */
static uint64_t lineage_of(const struct look *look, bool all_have_ids)
{
	uint64_t facts[3] = { (uint64_t)look->rank };

	if (look->is_merge || !look->is_glanced || look->format == &format_torch_trace)
		return 0;
	if (look->format == &format_xplane && look->base_ns != NO_NUMBER)
		facts[1] = (uint64_t)look->base_ns;
	else if (look->format == &format_xplane && look->host)
		facts[2] = look->host;
	else if (all_have_ids)
		facts[1] = look->trace_id;
	else if (look->rank == NO_NUMBER && look->has_schema_version && look->pid != NO_NUMBER)
		facts[2] = (uint64_t)look->pid;
	else if (look->rank == NO_NUMBER)
		return 0;
	return hash_text((struct text){ (const char *)facts, sizeof(facts) }, 0);
}

enum {
	LINEAGE_SEEN = 1,
	LINEAGE_SEEN_UNDER_ANY_NAME,
};

/* Traces of one lineage are different recordings if a profiler gave each a name of its own. */
static int may_be_copy(const struct look *look, uint64_t lineage, struct map *seen,
		       struct error *error)
{
	bool has_given_name = look_has_given_name(look);
	uint64_t name = hash_text(name_without_compression(look->entry->name), lineage);
	const uint64_t *before = map_find(seen, lineage);

	if (has_given_name ? map_find(seen, name) || (before && *before != LINEAGE_SEEN)
			   : before || !lineage)
		return 1;

	uint64_t *mark = map_insert(seen, name) ? map_insert(seen, lineage) : NULL;

	if (!mark)
		return fail_memory(error);
	*mark = has_given_name ? LINEAGE_SEEN : LINEAGE_SEEN_UNDER_ANY_NAME;
	return 0;
}

int copies_are_possible(const struct looks *looks, struct error *error)
{
	const struct format *format = NULL;
	struct map seen = { 0 };
	bool all_have_ids = true;
	size_t traces = 0;
	int status = 0;

	for (size_t i = 0; i < looks->list.count; i++) {
		const struct look *look = looks->list.items[i];

		traces += look_is_kept_trace(look);
		if (!look_is_kept_trace(look) || look->format == &format_torch_trace)
			continue;
		if (format && look->format != format)
			return 1;
		format = look->format;
		all_have_ids &= look->trace_id != 0;
	}
	for (size_t i = 0; i < looks->list.count && traces > 1 && !status; i++) {
		const struct look *look = looks->list.items[i];

		if (look_is_kept_trace(look))
			status = may_be_copy(look, lineage_of(look, all_have_ids), &seen, error);
	}
	map_release(&seen);
	return status;
}

int copies_compare_suspicion(const void *left, const void *right)
{
	const struct look *a = *(struct look *const *)left;
	const struct look *b = *(struct look *const *)right;
	int order = ORDER(!a->archive, !b->archive);

	if (!order)
		order = ORDER(look_has_given_name(a), look_has_given_name(b));
	if (!order)
		order = ORDER(a->has_schema_version, b->has_schema_version);
	if (!order)
		order = entry_compare_age(b->entry, a->entry);
	return order ? order : compare_naturally(b->entry->path, a->entry->path);
}

int copies_sort_traces(struct looks *sorted, const struct looks *looks, struct error *error)
{
	for (size_t i = 0; i < looks->list.count; i++) {
		struct look *look = looks->list.items[i];

		if (look_is_kept_trace(look) && look->is_read && look->spans &&
		    !array_push(&sorted->list, look))
			return fail_memory(error);
	}
	if (sorted->list.count)
		qsort(sorted->list.items, sorted->list.count, sizeof(struct look *),
		      copies_compare_suspicion);
	return 0;
}

static int drop_copy(struct look *copy, const struct look *source, bool has_more_sources,
		     struct arena *arena, struct error *error)
{
	copy->entry->is_dropped = true;
	copy->entry->original = source->entry;
	return entry_remark(copy->entry, arena, error, "skipped as a copy of %s%s" HOW_TO_READ,
			    source->entry->path, has_more_sources ? " and others" : "");
}

static uint64_t twin_key(const struct look *look)
{
	uint64_t facts[8] = { look_digest(look), look->spans, (uint64_t)look->rank };

	if (look->sample_count < SAMPLES_SURE) {
		facts[3] = (uint64_t)look->start;
		facts[4] = (uint64_t)look->base_ns;
		facts[5] = (uint64_t)look->pid;
		facts[6] = look->host;
	}
	if (look_is_anonymous(look))
		facts[7] = hash_text(name_without_compression(look->entry->name), 0);
	return hash_text((struct text){ (const char *)facts, sizeof(facts) },
			 hash_text((struct text){ (const char *)look->process_ranks.items,
						  look->is_merge * look->process_ranks.count *
							  sizeof(int64_t) },
				   0));
}

int copies_drop_twins(const struct looks *looks, struct arena *arena, struct error *error)
{
	struct looks sorted = { 0 };
	struct map firsts = { 0 };
	int status = copies_sort_traces(&sorted, looks, error);

	for (size_t i = sorted.list.count; i && !status; i--) {
		struct look *look = sorted.list.items[i - 1];
		uint64_t *first = map_insert(&firsts, twin_key(look));

		if (!first)
			status = fail_memory(error);
		else if (*first)
			status =
				drop_copy(look, sorted.list.items[*first - 1], false, arena, error);
		else
			*first = i;
	}
	array_release(&sorted.list);
	map_release(&firsts);
	return status;
}

/* A trace, and the overlaps that are its own. */
struct suspect {
	struct look *look;
	const struct overlap *begin;
	const struct overlap *end;
	bool is_union;
};

static int compare_overlaps(const void *left, const void *right)
{
	const struct overlap *a = left;
	const struct overlap *b = right;
	int order = ORDER((uintptr_t)a->sampled, (uintptr_t)b->sampled);

	return order ? order : compare_naturally(a->holder->entry->path, b->holder->entry->path);
}

static int compare_suspects(const void *left, const void *right)
{
	const struct suspect *a = left;
	const struct suspect *b = right;
	int order = ORDER(b->is_union, a->is_union);

	if (!order)
		order = ORDER(a->look->spans, b->look->spans);
	return order ? order : copies_compare_suspicion(&a->look, &b->look);
}

/* Whether it holds smaller traces of different processes. */
static bool is_union(const struct suspect *suspect)
{
	const struct look *first = NULL;

	for (const struct overlap *overlap = suspect->begin; overlap < suspect->end; overlap++) {
		const struct look *part = overlap->holder;

		if (part->spans >= suspect->look->spans)
			continue;
		if (first && (part->rank != first->rank || part->host != first->host ||
			      (part->pid != first->pid && part->pid != NO_NUMBER &&
			       first->pid != NO_NUMBER)))
			return true;
		first = first ? first : part;
	}
	return suspect->look->is_merge;
}

static int drop_if_held(const struct suspect *suspect, struct arena *arena, struct error *error)
{
	struct look *look = suspect->look;
	const struct look *source = NULL;
	uint64_t held = 0;
	uint64_t spans = 0;
	size_t holders = 0;

	for (const struct overlap *overlap = suspect->begin; overlap < suspect->end; overlap++) {
		const struct look *holder = overlap->holder;

		/* With as many spans but not the same, neither has all of the other's. */
		if (holder->entry->is_dropped ||
		    (holder->spans == look->spans && look_digest(holder) != look_digest(look)))
			continue;
		held |= overlap->samples;
		spans += holder->spans;
		holders++;
		if (!source && overlap->is_same_rank)
			source = holder;
	}
	if (!source || spans < look->spans ||
	    (size_t)__builtin_popcountll(held) < look->sample_count)
		return 0;
	return drop_copy(look, source, holders > 1, arena, error);
}

static int warn_if_shared(const struct overlap *overlap, struct arena *arena, struct error *error)
{
	if (overlap->sampled->entry->is_dropped || overlap->holder->entry->is_dropped ||
	    !overlap->is_same_rank || __builtin_popcountll(overlap->samples) < SAMPLES_SURE ||
	    overlap->holder->entry->remark)
		return 0;
	return entry_remark(
		overlap->sampled->entry, arena, error,
		"some of its events are also in %s, and count twice: name the files to read",
		overlap->holder->entry->path);
}

int copies_drop_held(struct overlaps *overlaps, struct arena *arena, struct error *error)
{
	ARRAY(struct suspect) suspects = { 0 };
	int status = 0;

	if (!overlaps->list.count)
		return 0;

	const struct overlap *end = overlaps->list.items + overlaps->list.count;

	qsort(overlaps->list.items, overlaps->list.count, sizeof(*end), compare_overlaps);
	for (const struct overlap *at = overlaps->list.items; at < end;) {
		struct suspect suspect = { .look = at->sampled, .begin = at };

		while (at < end && at->sampled == suspect.look)
			at++;
		suspect.end = at;
		suspect.is_union = is_union(&suspect);
		if (!array_push(&suspects, suspect)) {
			array_release(&suspects);
			return fail_memory(error);
		}
	}
	if (suspects.count)
		qsort(suspects.items, suspects.count, sizeof(struct suspect), compare_suspects);
	for (size_t i = 0; i < suspects.count && !status; i++)
		status = drop_if_held(&suspects.items[i], arena, error);
	for (size_t i = 0; i < suspects.count; i++)
		for (const struct overlap *at = suspects.items[i].begin;
		     at < suspects.items[i].end && !status; at++)
			status = warn_if_shared(at, arena, error);
	array_release(&suspects);
	return status;
}
