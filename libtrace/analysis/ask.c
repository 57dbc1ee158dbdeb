#include "analysis/ask.h"

#include <stdlib.h>

#include "spans/selector.h"

#define QUESTIONS_MAX 32

struct round {
	struct mltrace *session;
	struct question *const *questions;
	size_t count;
	bool takes_states;
	struct provenance provenance;
	bool has_store;
	bool has_steps;
};

/* One trace, from its pass to its turn. */
struct reading {
	const struct round *round;
	void *scans[QUESTIONS_MAX];
	bool streams[QUESTIONS_MAX];
	bool needs_true_times;
	struct needs needs;
	struct store store;
};

void *question_new(const struct question_type *type, size_t size, struct mltrace *session)
{
	struct question *question = calloc(1, size);

	if (!question) {
		fail_memory(&session->error);
		return NULL;
	}
	question->type = type;
	question->session = session;
	return question;
}

void question_free(struct question *question)
{
	if (question)
		question->type->release(question);
	free(question);
}

static void join_needs(struct needs *all, const struct needs *own)
{
	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		all->facts[kind] |= own->facts[kind];
	if (own->arg_keys[0].data)
		memcpy(all->arg_keys, own->arg_keys, sizeof(all->arg_keys));
	all->numbers_names |= own->numbers_names;
	all->self_times |= own->self_times;
	all->selects |= own->selects;
	all->checks_all |= own->checks_all;
	all->reads_setting |= own->reads_setting;
	all->again |= own->again;
	all->audits |= own->audits;
	all->watched_kinds |= own->watched_kinds;
	all->links |= own->links;
	all->stored_kinds |= own->stored_kinds;
	all->finds_earliest |= own->finds_earliest;
	all->ignores_steps &= own->ignores_steps;
	all->warns_of_no_launch |= own->warns_of_no_launch;
}

static int begin_scans(struct reading *reading, struct trace *trace)
{
	const struct round *round = reading->round;
	struct needs *all = &reading->needs;
	unsigned selected_kinds = 0;

	all->ignores_steps = true;

	for (size_t i = 0; i < round->count; i++) {
		const struct question *question = round->questions[i];
		struct needs own = { 0 };

		reading->scans[i] = calloc(1, question->type->scan_size + 1);
		if (!reading->scans[i])
			return fail_memory(trace->error);
		if (question->type->begin(question, reading->scans[i], trace, &own) < 0)
			return -1;
		join_needs(all, &own);
		*(own.selects ? &selected_kinds : &all->kinds) |= own.kinds;
		reading->streams[i] = !own.selects;
		reading->needs_true_times |= !own.selects;
	}
	all->again |= reading->needs_true_times;
	all->links |= all->selects && selection_needs_links(&trace->session->selection);
	*(all->links ? &all->stored_kinds : &all->kinds) |= selected_kinds;
	for (size_t i = 0; i < round->count; i++)
		reading->streams[i] =
			(reading->streams[i] || !all->links) && round->questions[i]->type->add_rows;
	return 0;
}

static int add_rows(void *context, const struct rows *rows)
{
	const struct reading *reading = context;

	for (size_t i = 0; i < reading->round->count; i++)
		if (reading->streams[i] &&
		    reading->round->questions[i]->type->add_rows(reading->scans[i], rows) < 0)
			return -1;
	return 0;
}

static int add_header(void *context, const struct process *process, const struct arg *arg)
{
	const struct reading *reading = context;

	(void)process;
	for (size_t i = 0; i < reading->round->count; i++) {
		const struct question_type *type = reading->round->questions[i]->type;

		if (type->add_header && type->add_header(reading->scans[i], arg) < 0)
			return -1;
	}
	return 0;
}

/* As rows_scan(). */
static int make_pass(struct reading *reading, struct trace *trace)
{
	struct rows_sink sink = { .context = reading, .add = add_rows };
	struct selector selector = { 0 };

	if (begin_scans(reading, trace) < 0)
		return -1;
	for (size_t i = 0; i < reading->round->count; i++)
		if (reading->round->questions[i]->type->add_header)
			sink.header = add_header;
	if (reading->needs.links)
		return store_collect(&reading->store, trace, &reading->needs, &sink);
	if (reading->needs.selects && selection_narrows(&trace->session->selection))
		sink.selector = &selector;

	int status = sink.selector && selector_init(&selector, trace) < 0
			     ? -1
			     : rows_scan(trace, &reading->needs, &sink);

	selector_release(&selector);
	return status;
}

static void release_reading(void *memory)
{
	struct reading *reading = memory;

	for (size_t i = 0; i < QUESTIONS_MAX && reading->scans[i]; i++) {
		const struct question_type *type = reading->round->questions[i]->type;

		if (type->release_scan)
			type->release_scan(reading->scans[i]);
		free(reading->scans[i]);
	}
	store_release(&reading->store);
	*reading = (struct reading){ 0 };
}

static bool is_state(const struct round *round, const struct trace *trace)
{
	return round->takes_states && trace_format_is(trace, FORMAT_IS_STATE);
}

static int read_trace(void *round, struct trace *trace, void *memory)
{
	struct reading *reading = memory;
	int status;

	if (is_state(round, trace))
		return 0;
	do {
		release_reading(reading);
		reading->round = round;
		status = make_pass(reading, trace);
	} while (status > 0 && reading->needs_true_times);
	return status < 0 ? -1 : 0;
}

static int end_scans(struct round *round, struct reading *reading, struct trace *trace)
{
	struct store *store = reading->needs.links ? &reading->store : NULL;

	if (store && store_link(store) < 0)
		return -1;
	round->has_store |= store != NULL;
	round->has_steps |= store && store->steps.count;
	for (size_t i = 0; i < round->count; i++) {
		struct question *question = round->questions[i];

		if (question->follows || question->failure.code ||
		    (question->unless_kinds & trace->kinds_seen) ||
		    question->type->end(question, reading->scans[i], trace, store) == 0)
			continue;
		if (!question->may_fail)
			return -1;
		fail(&question->failure, "%s: %s", trace->path, trace->error->message);
	}
	return 0;
}

static int visit_trace(void *context, struct trace *trace, void *reading)
{
	struct round *round = context;

	if (is_state(round, trace))
		return provenance_add_state(&round->provenance, trace,
					    round->questions[0]->type->add_state,
					    round->questions[0]);
	if (end_scans(round, reading, trace) < 0)
		return -1;
	return round->takes_states ? provenance_add_trace(&round->provenance, trace) : 0;
}

static int conclude(struct round *round)
{
	struct mltrace *session = round->session;
	struct question *question = round->questions[0];

	if (session->selection.marker.pattern && round->has_store && !round->has_steps &&
	    session_warn(session,
			 "no span matches --step-marker; opstats lists the names of the host's") <
		    0)
		return -1;
	if (!round->takes_states || !session->input.keep_state)
		return 0;
	state_begin(&round->provenance, session);
	question->type->save(question, &session->state);
	return state_end(session);
}

int ask(struct mltrace *session, struct question *const *questions, size_t count, unsigned flags)
{
	struct round round = { .session = session,
			       .questions = questions,
			       .count = count,
			       .takes_states = count == 1 && questions[0]->type->add_state,
			       .provenance.tool = questions[0]->type->tool };
	struct trace_visit visit = { &round, sizeof(struct reading), read_trace, visit_trace,
				     release_reading };

	buffer_release(&session->state);

	int status = session_visit_traces(session, flags, &visit) < 0 ? -1 : conclude(&round);

	if (status < 0)
		buffer_release(&session->state);
	provenance_release(&round.provenance);
	return status;
}

int ask_for_table(struct mltrace *session, struct question *question, struct mltrace_table **table)
{
	*table = NULL;

	bool failed = !question || ask(session, &question, 1, 0) < 0 ||
		      question->type->answer(question, table) < 0;

	if (failed) {
		mltrace_table_free(*table);
		*table = NULL;
	}
	question_free(question);
	return session_result(session, -failed);
}
