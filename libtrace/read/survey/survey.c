#include "read/survey/survey.h"

#include "read/survey/lost.h"
#include "read/survey/overlaps.h"
#include "read/survey/runs.h"
#include "read/survey/siblings.h"
#include "read/survey/states.h"
#include "trace/session.h"

struct surveyor {
	struct survey *survey;
	struct mltrace *session;
	struct error *error;
	struct overlap_search search;
};

typedef int file_visitor(void *context, const struct found *file);

static struct walker walker_of(struct surveyor *surveyor, file_visitor *visit)
{
	return (struct walker){ .context = surveyor,
				.error = surveyor->error,
				.again = true,
				.salvage = surveyor->session->input.salvage,
				.file = visit };
}

static int walk(struct surveyor *surveyor, struct input *input, file_visitor *visit)
{
	struct walker walker = walker_of(surveyor, visit);

	return input_walk(input, &walker);
}

static int glance_at(void *context, const struct found *file)
{
	struct surveyor *surveyor = context;
	struct mltrace *session = surveyor->session;
	/* A question can hardly undo its start on a file, unless that is the end of it. */
	bool is_alone = !file->is_listed && session->input.path_count == 1;
	struct look *look = calloc(1, sizeof(*look));

	if (!look || !array_push(&surveyor->survey->looks.list, look)) {
		free(look);
		return fail_memory(surveyor->error);
	}
	file->entry->look = look;
	if (look_identify(look, session, file, is_alone) < 0)
		return -1;
	return is_alone || look_is_costly(look, file) ? 0 : look_glance(look, session, file);
}

/* In the order of reading. Entries no longer move, so looks can point to them. */
/* NOLINTNEXTLINE(misc-no-recursion): archives nest only so deep */
static bool gather(struct looks *looks, struct entry *entry, struct entry *archive, bool is_top)
{
	if (entry->is_dropped)
		return true;
	if (entry->look) {
		entry->look->entry = entry;
		entry->look->archive = archive;
		return array_push(&looks->list, entry->look);
	}
	for (size_t i = 0; entry->members && i < entry->members->entries.count; i++)
		if (!gather(looks, &entry->members->entries.items[i],
			    archive || is_top ? archive : entry, false))
			return false;
	return true;
}

static int glance_at_rest(void *context, const struct found *file)
{
	return look_glance(file->entry->look, ((struct surveyor *)context)->session, file);
}

/* What must be unpacked whole is glanced at only if there is something to hold it against. */
static int finish_glancing(struct surveyor *surveyor, struct input *input,
			   const struct looks *looks)
{
	size_t traces = 0;
	bool has_unseen = false;

	for (size_t i = 0; i < looks->list.count; i++) {
		traces += looks->list.items[i]->verdict == VERDICT_TRACE;
		has_unseen |= look_is_kept_trace(looks->list.items[i]) &&
			      !looks->list.items[i]->is_glanced;
	}
	return traces > 1 && has_unseen ? walk(surveyor, input, glance_at_rest) : 0;
}

static int read_through(void *context, const struct found *file)
{
	struct look *look = file->entry->look;

	if (!look_is_kept_trace(look) || look->is_read)
		return 0;
	return look_read(look, ((struct surveyor *)context)->session, file, NULL, NULL);
}

static int search_in(void *context, const struct found *file)
{
	struct surveyor *surveyor = context;
	struct look *look = file->entry->look;

	if (!look_is_kept_trace(look) || !look->is_read)
		return 0;
	return overlaps_search(&surveyor->search, look, surveyor->session, file);
}

static int drop_held(struct surveyor *surveyor, struct input *input, const struct looks *looks)
{
	int status = copies_are_possible(looks, surveyor->error);

	if (status > 0 && (overlaps_begin(&surveyor->search, looks, surveyor->error) < 0 ||
			   walk(surveyor, input, search_in) < 0 ||
			   copies_drop_held(&surveyor->search.found, &surveyor->survey->arena,
					    surveyor->error) < 0))
		status = -1;
	overlaps_release(&surveyor->search);
	surveyor->search = (struct overlap_search){ 0 };
	return status < 0 ? -1 : 0;
}

static int drop_repeats(struct surveyor *surveyor, struct input *input, const struct looks *looks)
{
	struct arena *arena = &surveyor->survey->arena;
	int is_in_doubt = copies_are_possible(looks, surveyor->error);

	if (!is_in_doubt)
		is_in_doubt = runs_are_possible(looks, surveyor->error);
	if (is_in_doubt <= 0)
		return is_in_doubt;
	if (walk(surveyor, input, read_through) < 0 ||
	    copies_drop_twins(looks, arena, surveyor->error) < 0 ||
	    drop_held(surveyor, input, looks) < 0)
		return -1;
	return runs_drop_older(looks, input->top.members->has_older_runs, arena, surveyor->error);
}

/* An archive that holds nothing but copies is named once, and not opened again. */
static int drop_archived_copies(struct surveyor *surveyor, const struct looks *looks)
{
	for (size_t at = 0; at < looks->list.count;) {
		struct entry *archive = looks->list.items[at]->archive;
		bool has_copy = false;
		bool has_more = false;

		for (; at < looks->list.count && looks->list.items[at]->archive == archive; at++) {
			const struct entry *member = looks->list.items[at]->entry;

			has_copy |= member->original != NULL;
			has_more |= !member->is_dropped;
		}
		if (!archive || !has_copy || has_more)
			continue;
		archive->is_dropped = true;
		if (entry_remark(archive, &surveyor->survey->arena, surveyor->error,
				 "skipped as a copy of the traces beside it; name it to read it") <
		    0)
			return -1;
	}
	return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): archives nest only so deep */
static int name_links(struct surveyor *surveyor, struct listing *listing)
{
	for (size_t i = 0; i < listing->entries.count; i++) {
		struct entry *entry = &listing->entries.items[i];
		const struct entry *original = entry->original;

		if (entry->members && name_links(surveyor, entry->members) < 0)
			return -1;
		if (original && original->look && original->look->verdict == VERDICT_TRACE &&
		    entry_remark(entry, &surveyor->survey->arena, surveyor->error,
				 "skipped as a link to %s", original->path) < 0)
			return -1;
	}
	return 0;
}

static int keep_part(void *context, const struct found *file)
{
	struct surveyor *surveyor = context;
	struct look *lead = file->entry->look->lead;

	if (!lead || file->entry->is_dropped)
		return 0;
	file->entry->is_dropped = true;
	lead->parts.spool = &surveyor->survey->parts;
	return session_note_listed_file(surveyor->session, file->path) < 0
		       ? -1
		       : parts_add(&lead->parts, file, surveyor->error);
}

static int join_siblings(struct surveyor *surveyor, struct input *inputs, size_t count,
			 const struct looks *looks)
{
	int has_set = siblings_choose(looks, &surveyor->survey->arena, surveyor->error);

	for (size_t i = 0; i < count && has_set > 0; i++)
		if ((count == 1 || (inputs[i].top.look && inputs[i].top.look->lead)) &&
		    walk(surveyor, &inputs[i], keep_part) < 0)
			return -1;
	return has_set < 0 ? -1 : 0;
}

/* To name all the files of a run's folder is to name the folder. */
static int join_named_siblings(struct surveyor *surveyor, struct input *inputs, size_t count)
{
	struct looks looks = { 0 };
	int status = 0;

	for (size_t i = 0; i < count && !status; i++)
		if (inputs[i].top.look && !array_push(&looks.list, inputs[i].top.look))
			status = fail_memory(surveyor->error);
	if (!status && count > 1)
		status = join_siblings(surveyor, inputs, count, &looks);
	array_release(&looks.list);
	return status;
}

static int choose_members(struct surveyor *surveyor, struct input *input)
{
	struct arena *arena = &surveyor->survey->arena;
	struct looks looks = { 0 };
	int status = gather(&looks, &input->top, NULL, true) ? 0 : fail_memory(surveyor->error);

	if (!status && input->top.members &&
	    (name_links(surveyor, input->top.members) < 0 ||
	     join_siblings(surveyor, input, 1, &looks) < 0 ||
	     lost_find_broken(&looks, surveyor->error) < 0 ||
	     finish_glancing(surveyor, input, &looks) < 0 ||
	     drop_repeats(surveyor, input, &looks) < 0 ||
	     states_drop_copies(&looks, arena, surveyor->error) < 0 ||
	     drop_archived_copies(surveyor, &looks) < 0 ||
	     lost_find_ranks(&looks, &input->top, arena, surveyor->error) < 0))
		status = -1;
	array_release(&looks.list);
	return status;
}

/* JSON may have its header last, though Kineto's never does. */
static bool may_hide_rank(const struct look *look)
{
	return look->format == &format_chrome && look->rank == NO_NUMBER && !look->is_read &&
	       !look->has_schema_version;
}

static bool is_kept(const struct look *look)
{
	return look->entry && look->verdict == VERDICT_TRACE && !look->entry->is_dropped;
}

/* Traces that are all written alike have all a rank or all none, so they need not be read. */
static bool must_find_ranks(const struct looks *looks)
{
	bool has_hidden = false;
	bool has_rankless = false;

	for (size_t i = 0; i < looks->list.count; i++) {
		const struct look *look = looks->list.items[i];

		has_hidden |= is_kept(look) && may_hide_rank(look);
		has_rankless |= is_kept(look) && look->rank == NO_NUMBER && !may_hide_rank(look);
	}
	return has_hidden && has_rankless;
}

static int read_for_rank(void *context, const struct found *file)
{
	return may_hide_rank(file->entry->look) ? read_through(context, file) : 0;
}

static bool take_rank(struct survey *survey, int64_t rank)
{
	if (rank >= survey->rank_ceiling && rank < INT32_MAX)
		survey->rank_ceiling = rank + 1;
	return map_insert(&survey->ranks, (uint64_t)rank);
}

static bool take_ranks(struct survey *survey, const struct look *look)
{
	for (size_t i = 0; i < look->process_ranks.count; i++)
		if (!take_rank(survey, look->process_ranks.items[i]))
			return false;
	return take_rank(survey, look->rank);
}

int survey_inputs(struct survey *survey, struct mltrace *session, struct input *inputs,
		  size_t count)
{
	struct surveyor surveyor = { .survey = survey,
				     .session = session,
				     .error = &session->error };
	struct walker walker = walker_of(&surveyor, glance_at);
	size_t first_look = survey->looks.list.count;
	size_t listed = 0;

	for (; listed < count && (!listed || !input_must_wait(&inputs[listed])); listed++)
		if (input_list(&inputs[listed], count == 1, &walker) < 0 ||
		    choose_members(&surveyor, &inputs[listed]) < 0)
			return -1;

	if (join_named_siblings(&surveyor, inputs, listed) < 0)
		return -1;

	bool reads_ranks = must_find_ranks(&survey->looks);

	for (size_t i = 0; i < listed && reads_ranks; i++)
		if (walk(&surveyor, &inputs[i], read_for_rank) < 0)
			return -1;
	for (size_t i = first_look; i < survey->looks.list.count; i++)
		if (is_kept(survey->looks.list.items[i]) &&
		    !take_ranks(survey, survey->looks.list.items[i]))
			return fail_memory(surveyor.error);
	return 0;
}

int64_t survey_spare_rank(const struct survey *survey, int64_t least, const struct look *look)
{
	int64_t rank = least;

	/* A saved state may take many, one after another. */
	if (look->format == &format_state && rank < survey->rank_ceiling)
		return survey->rank_ceiling;
	while (map_find(&survey->ranks, (uint64_t)rank))
		rank++;
	return rank;
}

void survey_release(struct survey *survey)
{
	for (size_t i = 0; i < survey->looks.list.count; i++)
		look_free(survey->looks.list.items[i]);
	array_release(&survey->looks.list);
	arena_release(&survey->arena);
	map_release(&survey->ranks);
	spool_release(&survey->parts);
	*survey = (struct survey){ 0 };
}
