/*
 * --max-size. What an event adds to the output depends on the format, on its flows and on
 * scrubbing, so each guess at a cutoff is checked by writing the trace to nowhere.
 */
#include "base/human.h"
#include "base/sorter.h"
#include "base/spool.h"
#include "edit/filter/filter.h"
#include "trace/losses.h"
#include "trace/session.h"

enum {
	GUESSES_MAX = 6,
};

/* Shares of the limit. */
#define AIM 0.99
#define NEAR_ENOUGH 0.95

/* The events of one worth. */
struct rung {
	picos worth;
	uint64_t cost_below; /* of all that are worth less */
};

struct survey {
	struct filter *filter;
	struct sorter *sorter;
	struct spool rungs; /* ascending */
	uint64_t cost;      /* of all but Python frames */
};

/* The size of the output once the least events, of this cost in all, are gone. */
struct trial {
	uint64_t cut;
	uint64_t size;
};

static int measure(struct filter *filter, uint64_t *size)
{
	struct output nowhere;
	int status = output_open(&nowhere, filter->trace->session, "/dev/null", 0);

	if (status == 0)
		status = filter->write(filter, &nowhere);
	*size = nowhere.flushed + nowhere.buffer.size;
	return output_close(&nowhere, status);
}

static int survey_event(void *context, const struct event *event)
{
	struct survey *survey = context;
	struct filter *filter = survey->filter;
	uint64_t cost = filter_cost(event);

	if (event->kind == KIND_METADATA ||
	    (event->kind == KIND_FLOW && filter_follows_flows(filter)))
		return 0;

	int verdict = filter_judge(filter, event);

	if (verdict <= 0)
		return verdict;
	return sorter_add(survey->sorter,
			  (struct sort_key){ .time = worth_of(&filter->worths, event) }, &cost,
			  sizeof(cost), filter->trace->error);
}

static int build_rungs(struct survey *survey)
{
	struct error *error = survey->filter->trace->error;
	struct rung rung = { .worth = -1 };
	struct sort_key key;
	struct text payload;
	int status;

	survey->sorter = sorter_new(SORT_MEMORY);
	if (!survey->sorter)
		return fail_memory(error);
	if (filter_scan(survey->filter, (struct sink){ .context = survey, .event = survey_event }) <
	    0)
		return -1;
	while ((status = sorter_next(survey->sorter, &key, &payload, error)) > 0) {
		uint64_t cost;

		if (key.time != rung.worth) {
			rung = (struct rung){ (picos)key.time, survey->cost };
			if (spool_append(&survey->rungs, &rung, sizeof(rung), error) < 0)
				return -1;
		}
		memcpy(&cost, payload.data, sizeof(cost));
		survey->cost += cost;
	}
	sorter_free(survey->sorter);
	survey->sorter = NULL;
	return status;
}

static int set_cutoff(struct survey *survey, uint64_t cut)
{
	struct filter *filter = survey->filter;
	uint64_t low = 0;
	uint64_t high = survey->rungs.size / sizeof(struct rung);

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		struct rung rung;

		if (spool_read(&survey->rungs, middle * sizeof(rung), &rung, sizeof(rung),
			       filter->trace->error) < 0)
			return -1;
		if (middle && rung.cost_below >= cut) {
			high = middle;
			continue;
		}
		filter->cutoff.worth = rung.worth;
		filter->cutoff.spare_cost = cut - rung.cost_below;
		low = middle + 1;
	}
	return 0;
}

static int run_trial(struct survey *survey, uint64_t cut, struct trial *trial)
{
	trial->cut = cut;
	return set_cutoff(survey, cut) < 0 ? -1 : measure(survey->filter, &trial->size);
}

static int refuse(const struct filter *filter, uint64_t least)
{
	return fail(filter->trace->error,
		    "its metadata alone takes %llu bytes, which is more than --max-size%s",
		    (unsigned long long)least,
		    filter->options.scrub || filter->cutoff.drops_programs
			    ? ""
			    : "; --scrub may leave less");
}

/* They can be most of an XPlane, and a timeline does not need them. */
static int drop_programs(struct survey *survey, struct trial *over, struct trial *under)
{
	struct filter *filter = survey->filter;
	uint64_t before = under->size;

	if (filter->write != filter_write_xplane)
		return 0;
	filter->cutoff.drops_programs = true;
	if (measure(filter, &under->size) < 0)
		return -1;
	if (under->size < before)
		return run_trial(survey, 0, over);
	filter->cutoff.drops_programs = false;
	under->size = before;
	return 0;
}

/* Interpolates between a cut that is too small and one that is enough. */
static int search(struct survey *survey, struct trial over)
{
	uint64_t limit = survey->filter->options.max_size;
	struct trial under;

	survey->filter->cutoff.drops_short = true;
	if (worths_find(&survey->filter->worths, survey->filter->trace) < 0 ||
	    build_rungs(survey) < 0 || run_trial(survey, survey->cost, &under) < 0)
		return -1;
	if (under.size > limit / 2 && drop_programs(survey, &over, &under) < 0)
		return -1;
	if (over.size <= limit)
		return set_cutoff(survey, 0);
	if (under.size > limit)
		return refuse(survey->filter, under.size);
	for (int i = 0; i < GUESSES_MAX && (double)under.size < NEAR_ENOUGH * (double)limit; i++) {
		double share = ((double)over.size - AIM * (double)limit) /
			       (double)(over.size - under.size);
		uint64_t step = (uint64_t)(share * (double)(under.cut - over.cut));
		struct trial guess;

		if (run_trial(survey, over.cut + step, &guess) < 0)
			return -1;
		*(guess.size > limit ? &over : &under) = guess;
	}
	return set_cutoff(survey, under.cut);
}

static int fit(struct survey *survey)
{
	struct filter *filter = survey->filter;
	struct trial whole = { 0 };

	if (measure(filter, &whole.size) < 0)
		return -1;
	if (whole.size <= filter->options.max_size)
		return 0;
	filter->cutoff.drops_python = true;
	if (measure(filter, &whole.size) < 0)
		return -1;
	return whole.size <= filter->options.max_size ? 0 : search(survey, whole);
}

int filter_fit(struct filter *filter)
{
	struct survey survey = { .filter = filter };

	filter->is_trial = true;

	int status = fit(&survey);

	filter->is_trial = false;
	sorter_free(survey.sorter);
	spool_release(&survey.rungs);
	return status;
}

unsigned filter_losses(const struct filter *filter)
{
	return (filter->tally.cut_events ? LOSS_BIT(LOSS_THINNED_EVENTS) : 0) |
	       (filter->tally.cut_frames && !filter->tally.cut_events
			? LOSS_BIT(LOSS_THINNED_FRAMES)
			: 0);
}

static void add_count(struct buffer *out, uint64_t count, const char *noun)
{
	human_count(out, (int64_t)count);
	buffer_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

int filter_report_cutoff(const struct filter *filter)
{
	const struct tally *tally = &filter->tally;
	struct buffer line = { 0 };

	if (!filter->cutoff.drops_python)
		return 0;
	if (filter->cutoff.drops_programs)
		buffer_add_string(&line, "the compiled programs");
	if (tally->cut_frames) {
		buffer_add_string(&line, line.size ? " and " : "");
		add_count(&line, tally->cut_frames, "Python frame");
	}
	if (tally->cut_events) {
		buffer_add_string(&line, line.size ? " and " : "");
		add_count(&line, tally->cut_events, "event");
		buffer_add_string(&line, " of up to ");
		human_time(&line, tally->longest_cut);
	}
	if (tally->cut_device_work) {
		buffer_add_string(&line, "; device work is among them (");
		add_count(&line, tally->cut_device_work, "event");
		buffer_add_string(&line, "), so the copy's totals are too low");
	}

	const char *dropped = line.size ? buffer_string(&line) : "flows that lead nowhere";
	int status = line.failed ? fail_memory(filter->trace->error)
				 : session_warn(filter->trace->session,
						"%s: to fit --max-size, dropped %s",
						filter->trace->path, dropped);

	buffer_release(&line);
	return status;
}
