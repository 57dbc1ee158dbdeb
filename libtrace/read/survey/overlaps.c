#include "read/survey/overlaps.h"

#include "trace/session.h"

/* These bound the work on traces that are much alike. The likeliest copies are served first. */
#define TRACES_PER_HASH_MAX 64
#define SHIFTS_MAX (1 << 20)

#define CLOCKS_APART_NS ((uint64_t)2000000000)

struct wanted {
	uint32_t trace;
	uint32_t sample;
	uint32_t previous; /* with the same hash, plus 1 */
	uint32_t depth;
};

struct shift {
	uint64_t trace;
	uint64_t ns;
};

struct votes {
	uint64_t samples;
	bool is_same_rank;
};

struct poll {
	const struct overlap_search *search;
	const struct look *holder;
	struct error *error;
	struct names shifts;
	ARRAY(struct votes) votes;
};

static int add_sample(struct overlap_search *search, size_t trace, size_t sample)
{
	uint64_t *last = map_insert(&search->last_by_hash,
				    search->sampled.list.items[trace]->samples[sample].hash);

	if (!last)
		return -1;

	struct wanted wanted = { (uint32_t)trace, (uint32_t)sample, (uint32_t)*last,
				 *last ? search->wanted.items[*last - 1].depth + 1 : 1 };

	if (wanted.depth > TRACES_PER_HASH_MAX)
		return 0;
	if (!array_push(&search->wanted, wanted))
		return -1;
	*last = search->wanted.count;
	return 0;
}

int overlaps_begin(struct overlap_search *search, const struct looks *looks, struct error *error)
{
	if (copies_sort_traces(&search->sampled, looks, error) < 0)
		return -1;
	for (size_t trace = 0; trace < search->sampled.list.count; trace++)
		for (size_t i = 0; i < search->sampled.list.items[trace]->sample_count; i++)
			if (add_sample(search, trace, i) < 0)
				return fail_memory(error);
	return 0;
}

static bool may_equal(int64_t a, int64_t b)
{
	return a == b || a == NO_NUMBER || b == NO_NUMBER;
}

static uint64_t base_of(const struct look *look)
{
	return look->base_ns == NO_NUMBER ? 0 : (uint64_t)look->base_ns;
}

/* Whether two traces claim the same moment, with this shift between their clocks. */
static bool is_recorded_shift(const struct look *sampled, const struct look *holder, uint64_t ns)
{
	return ns == base_of(sampled) - base_of(holder) ||
	       (!ns && !(base_of(sampled) && base_of(holder)));
}

/* A merge moves a trace with no date to any time, and others only to align their clocks. */
static bool is_shift_of_merge(const struct look *sampled, const struct look *holder, uint64_t ns)
{
	uint64_t moved = ns - base_of(sampled) + base_of(holder);
	wide_picos date;

	return holder->is_merge && (!unix_time_of(sampled->base_ns, sampled->start, &date) ||
				    moved + CLOCKS_APART_NS <= 2 * CLOCKS_APART_NS);
}

static int vote(struct poll *poll, const struct wanted *wanted, const struct sample *span)
{
	const struct look *sampled = poll->search->sampled.list.items[wanted->trace];
	const struct sample *sample = &sampled->samples[wanted->sample];
	struct shift shift = { wanted->trace, span->start_ns - sample->start_ns };
	struct text key = { (const char *)&shift, sizeof(shift) };
	bool is_same_rank = may_equal(look_rank_at(sampled, sample->process),
				      look_rank_at(poll->holder, span->process));
	uint32_t id;

	/* A script that joins traces leaves them all under the rank in the first one's header. */
	if (sampled == poll->holder ||
	    (!is_same_rank && (sampled->is_merge || sampled->spans <= poll->holder->spans)))
		return 0;
	if (names_count(&poll->shifts) >= SHIFTS_MAX && !names_find(&poll->shifts, key, &id) &&
	    !is_recorded_shift(sampled, poll->holder, shift.ns))
		return 0;
	if (names_intern(&poll->shifts, key, &id, poll->error) < 0)
		return -1;
	if (!array_extend(&poll->votes, id + (size_t)1))
		return fail_memory(poll->error);
	poll->votes.items[id].samples |= (uint64_t)1 << wanted->sample;
	poll->votes.items[id].is_same_rank |= is_same_rank;
	return 0;
}

static int see_span(void *context, const struct sample *span)
{
	struct poll *poll = context;
	const uint64_t *last = map_find(&poll->search->last_by_hash, span->hash);

	for (uint64_t at = last ? *last : 0; at; at = poll->search->wanted.items[at - 1].previous)
		if (vote(poll, &poll->search->wanted.items[at - 1], span) < 0)
			return -1;
	return 0;
}

/* Where the spans are too few to prove it, nothing else may speak against it. */
static bool may_be_related(const struct look *sampled, const struct look *holder)
{
	const struct look *larger = sampled->spans > holder->spans ? sampled : holder;
	const struct look *smaller = larger == sampled ? holder : sampled;

	if (sampled->spans == holder->spans && sampled->format == holder->format &&
	    look_is_anonymous(sampled) && look_is_anonymous(holder))
		return false;
	if (sampled->sample_count >= SAMPLES_SURE || larger->is_merge || smaller->is_merge ||
	    (larger->spans > smaller->spans &&
	     larger->process_ranks.count > smaller->process_ranks.count))
		return true;
	return (sampled->host == holder->host || !sampled->host || !holder->host) &&
	       (sampled->format != holder->format || may_equal(sampled->pid, holder->pid)) &&
	       (larger == sampled || sampled->rank == holder->rank);
}

static bool is_believed(const struct look *sampled, const struct look *holder, uint64_t ns,
			uint64_t samples)
{
	size_t count = (size_t)__builtin_popcountll(samples);

	return may_be_related(sampled, holder) &&
	       (count >= SAMPLES_SURE || is_recorded_shift(sampled, holder, ns) ||
		(count == sampled->sample_count && is_shift_of_merge(sampled, holder, ns)));
}

/* One overlap for each sampled trace, with the samples of all the shifts that are believed. */
static int count_votes(struct overlap_search *search, const struct poll *poll, struct look *holder)
{
	struct map by_trace = { 0 };
	int status = 0;

	for (uint32_t id = 0; id < poll->votes.count && !status; id++) {
		const struct votes *votes = &poll->votes.items[id];
		struct shift shift;

		memcpy(&shift, names_text(&poll->shifts, id).data, sizeof(shift));

		struct overlap overlap = { .sampled = search->sampled.list.items[shift.trace],
					   .holder = holder };

		if (!is_believed(overlap.sampled, holder, shift.ns, votes->samples))
			continue;

		uint64_t *at = map_insert(&by_trace, shift.trace);

		if (!at || (!*at && !array_push(&search->found.list, overlap))) {
			status = fail_memory(poll->error);
			break;
		}
		*at = *at ? *at : search->found.list.count;
		search->found.list.items[*at - 1].samples |= votes->samples;
		search->found.list.items[*at - 1].is_same_rank |= votes->is_same_rank;
	}
	map_release(&by_trace);
	return status;
}

int overlaps_search(struct overlap_search *search, struct look *holder, struct mltrace *session,
		    const struct found *file)
{
	struct poll poll = { .search = search, .holder = holder, .error = &session->error };
	/* Reading fills a look anew, while the votes need the finished one. */
	struct look again = { .format = holder->format, .verdict = holder->verdict };
	int status = look_read(&again, session, file, see_span, &poll);

	if (!status)
		status = count_votes(search, &poll, holder);
	array_release(&again.process_ranks);
	names_release(&poll.shifts);
	array_release(&poll.votes);
	return status;
}

void overlaps_release(struct overlap_search *search)
{
	array_release(&search->sampled.list);
	map_release(&search->last_by_hash);
	array_release(&search->wanted);
	array_release(&search->found.list);
}
