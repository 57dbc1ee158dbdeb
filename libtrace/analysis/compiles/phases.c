/* From sorted clues to phases: which spans are one phase, how they nest, and whose they are. */
#include "analysis/compiles/phases.h"

#include "analysis/compiles/phase_clues.h"
#include "base/map.h"

enum {
	LABEL_REACH = 8, /* a dispatch mode puts ops between a label and its own */
	PASSES = 1,
	FAILS = 2,
};

/* A phase, while others may yet begin inside it. */
struct open {
	wide_picos end;
	wide_picos covered; /* by its children, up to here */
	const struct track *home;
	uint32_t tag;
	uint32_t frame;
	uint32_t xla_run;
	bool in_compile;
	bool is_backward;
	bool in_xla; /* XLA's compiler, where every span is a pass */
};

struct thread {
	ARRAY(struct open) open;
	wide_picos covered; /* by outermost phases */
	bool has_phases;
	ARRAY(struct clue) ops; /* Kineto's, while they last */
	struct clue labelled;   /* the one of those that waits for its twin */
	bool has_labelled;
	struct clue jit; /* the last outermost call */
};

struct phase_sweep {
	struct trace *trace;
	const struct phase_sink *sink;
	const struct names *names;
	struct thread *threads;
	struct thread *waiting; /* the last in this process to call XLA's compiler */
	struct map verdicts;    /* on frames */
	uint32_t xla_runs;
};

int phases_frame_pattern(struct pattern **pattern, const char *source, struct error *error)
{
	struct buffer anchored = { 0 };

	/* Alone first, so that it cannot close the group around it, and errors point into it. */
	if (pattern_compile(pattern, source, "--frame", error) < 0)
		return -1;
	if (!source)
		return 0;
	pattern_free(*pattern);
	*pattern = NULL;
	buffer_printf(&anchored, "\\A(?:%s)", source);

	const char *whole = buffer_string(&anchored);
	int status = anchored.failed ? fail_memory(error)
				     : pattern_compile(pattern, whole, "--frame", error);

	buffer_release(&anchored);
	return status;
}

/* 1, 0 or -1. Outside a compile, PyTorch's id is "None". */
static int frame_passes(struct phase_sweep *sweep, uint32_t frame)
{
	if (!sweep->sink->frames)
		return 1;

	uint64_t *verdict = map_insert(&sweep->verdicts, frame);

	if (!verdict)
		return fail_memory(sweep->trace->error);
	if (!*verdict) {
		struct text id = names_text(sweep->names, frame);
		int matches = pattern_match(sweep->sink->frames, id.size ? id : TEXT("None"),
					    sweep->trace->error);

		if (matches < 0)
			return -1;
		*verdict = matches ? PASSES : FAILS;
	}
	return *verdict == PASSES;
}

static wide_picos clue_end(const struct clue *clue)
{
	return clue->start + clue->duration;
}

/* Closes the phases that do not hold this span, and gives the innermost that does, or NULL. */
static struct open *unwind(struct thread *thread, const struct clue *clue)
{
	while (thread->open.count &&
	       thread->open.items[thread->open.count - 1].end < clue_end(clue))
		thread->open.count--;
	return thread->open.count ? &thread->open.items[thread->open.count - 1] : NULL;
}

/* The phase of another thread that handed this work over, or NULL. */
static struct open *client_of(const struct phase_sweep *sweep, const struct clue *clue)
{
	struct thread *thread = sweep->waiting;

	if (!thread || clue->type != CLUE_COMPILER)
		return NULL;
	while (thread->open.count && thread->open.items[thread->open.count - 1].end < clue->start)
		thread->open.count--;

	struct open *last = thread->open.count ? &thread->open.items[thread->open.count - 1] : NULL;

	return last && last->in_xla && last->end >= clue_end(clue) ? last : NULL;
}

static uint32_t frame_of(const struct phase_sweep *sweep, const struct clue *clue,
			 const struct open *parent)
{
	const struct clue *jit = &sweep->threads[clue->track].jit;
	bool is_xla = clue->type >= CLUE_JIT;
	uint32_t outer = parent ? parent->frame : EMPTY_TEXT;

	if (is_xla && !parent && jit->type == CLUE_JIT && clue_end(jit) >= clue_end(clue))
		outer = jit->frame;
	/* XLA makes small modules of its own while it compiles the user's. */
	if (is_xla)
		return outer != EMPTY_TEXT ? outer : clue->frame;
	return clue->frame != EMPTY_TEXT ? clue->frame : outer;
}

static enum compile_role role_of(struct text name, const struct clue *clue,
				 const struct open *parent)
{
	bool is_nested = parent && parent->in_compile;

	if (clue->type == CLUE_COMPILER)
		return is_nested ? COMPILE_PART : COMPILE_WHOLE;
	if (text_ends(name, ".bw_compiler")) {
		if (parent && parent->is_backward)
			return COMPILE_PART;
	} else if (clue->type != CLUE_BACKEND && !text_is(name, "entire_frame_compile") &&
		   !text_is(name, "entire_backward_compile")) {
		return COMPILE_PART;
	}
	return is_nested ? COMPILE_NESTED : COMPILE_WHOLE;
}

static uint32_t xla_run_of(struct phase_sweep *sweep, const struct clue *clue,
			   const struct open *parent)
{
	if (parent)
		return parent->xla_run;
	return clue->type >= CLUE_BACKEND ? ++sweep->xla_runs : 0;
}

/* The part of a span that none before it has covered. */
static picos cover(wide_picos *covered, const struct clue *clue)
{
	wide_picos from = *covered > clue->start ? *covered : clue->start;

	if (from >= clue_end(clue))
		return 0;
	*covered = clue_end(clue);
	return (picos)(*covered - from);
}

static int begin_phase(struct phase_sweep *sweep, const struct clue *clue)
{
	struct thread *thread = &sweep->threads[clue->track];
	const struct track *track = sweep->trace->tracks.items[clue->track];
	struct text name = names_text(sweep->names, clue->name);
	struct open *parent = unwind(thread, clue);

	if (!parent)
		parent = client_of(sweep, clue);
	if (clue->type == CLUE_PASS && !(parent && parent->in_xla))
		return 0;
	if (!thread->has_phases)
		thread->covered = clue->start;
	thread->has_phases = true;

	struct phase phase = {
		.start = clue->start,
		.duration = clue->duration,
		.name = clue->name,
		.frame = frame_of(sweep, clue, parent),
		.track = track,
		.home = parent ? parent->home : track,
		.parent = parent ? parent->tag : NO_TAG,
		.taken = cover(parent ? &parent->covered : &thread->covered, clue),
		.role = role_of(name, clue, parent),
		.is_xla = clue->type >= CLUE_JIT,
		.xla_run = xla_run_of(sweep, clue, parent),
		.is_unfinished = clue->is_unfinished,
		.is_selected = clue->is_selected,
	};
	struct open open = {
		.end = clue_end(clue),
		.covered = clue->start,
		.home = phase.home,
		.tag = NO_TAG,
		.frame = phase.frame,
		.xla_run = phase.xla_run,
		.in_compile = phase.role != COMPILE_PART || (parent && parent->in_compile),
		.is_backward = text_is(name, "entire_backward_compile"),
		.in_xla = clue->type >= CLUE_BACKEND,
	};
	int passes = frame_passes(sweep, phase.frame);

	phase.frame_passes = passes > 0;
	if (passes < 0 || sweep->sink->phase(sweep->sink->context, &phase, &open.tag) < 0)
		return -1;
	if (clue->type == CLUE_BACKEND)
		sweep->waiting = thread;
	return array_push(&thread->open, open) ? 0 : fail_memory(sweep->trace->error);
}

static int settle(struct phase_sweep *sweep, struct thread *thread)
{
	if (!thread->has_labelled)
		return 0;
	thread->has_labelled = false;
	return begin_phase(sweep, &thread->labelled);
}

static void take_label(struct thread *thread, const struct clue *label)
{
	size_t count = thread->ops.count;

	for (size_t depth = 1; depth <= count && depth <= LABEL_REACH; depth++) {
		struct clue *op = &thread->ops.items[count - depth];

		if (op->name != label->name || clue_end(op) < label->start)
			continue;
		/* PyTorch may say more of a phase in further labels. */
		if (op->type == CLUE_LABEL)
			return;
		op->type = CLUE_LABEL;
		thread->labelled = *op;
		thread->labelled.function = label->function;
		thread->labelled.frame = label->frame;
		thread->has_labelled = true;
		return;
	}
}

static int take_kineto(struct phase_sweep *sweep, const struct clue *clue)
{
	struct thread *thread = &sweep->threads[clue->track];
	struct clue *op = &thread->labelled;

	while (thread->ops.count &&
	       clue_end(&thread->ops.items[thread->ops.count - 1]) < clue->start)
		thread->ops.count--;
	if (clue->type == CLUE_OP)
		return array_push(&thread->ops, *clue) ? 0 : fail_memory(sweep->trace->error);

	bool is_twin = clue->type == CLUE_TIMED && thread->has_labelled &&
		       op->function == clue->function && clue->start <= clue_end(op);

	/* When a phase enters itself, PyTorch ends the outer op, but not its twin. */
	if (is_twin && clue_end(clue) > clue_end(op) && clue_end(clue) - op->start <= DURATION_MAX)
		op->duration = (picos)(clue_end(clue) - op->start);
	if (settle(sweep, thread) < 0)
		return -1;
	if (clue->type == CLUE_LABEL)
		take_label(thread, clue);
	return clue->type == CLUE_TIMED && !is_twin ? begin_phase(sweep, clue) : 0;
}

static int take_remark(struct phase_sweep *sweep, const struct clue *clue, struct text detail)
{
	const struct phase_sink *sink = sweep->sink;
	int passes = sink->remark ? frame_passes(sweep, clue->frame) : 0;

	return passes > 0 ? sink->remark(sink->context, sweep->trace->tracks.items[clue->track],
					 clue->frame, clue->remark, detail)
			  : passes;
}

static int take_clue(struct phase_sweep *sweep, struct text payload)
{
	struct clue clue;

	memcpy(&clue, payload.data, sizeof(clue));

	struct thread *thread = &sweep->threads[clue.track];

	switch (clue.type) {
	case CLUE_REMARK:
		return take_remark(sweep, &clue, text_from(payload, sizeof(clue)));
	case CLUE_OP:
	case CLUE_LABEL:
	case CLUE_TIMED:
		return take_kineto(sweep, &clue);
	case CLUE_JIT:
		/* Tracing calls other functions, which are part of the same program. */
		if (thread->jit.type != CLUE_JIT || clue_end(&thread->jit) < clue_end(&clue))
			thread->jit = clue;
		return 0;
	default:
		return begin_phase(sweep, &clue);
	}
}

static int take_clues(struct phase_sweep *sweep, struct sorter *sorter)
{
	struct sort_key key;
	struct text payload;
	uint64_t process = 0;
	int status;

	while ((status = sorter_next(sorter, &key, &payload, sweep->trace->error)) > 0) {
		if (key.group != process)
			sweep->waiting = NULL;
		process = key.group;
		if (take_clue(sweep, payload) < 0)
			return -1;
	}
	for (size_t i = 0; !status && i < sweep->trace->tracks.count; i++)
		status = settle(sweep, &sweep->threads[i]);
	return status;
}

int phases_find(struct trace *trace, struct clues *clues, const struct phase_sink *sink)
{
	struct phase_sweep sweep = { .trace = trace, .sink = sink, .names = &clues->names };

	if (!clues->sorter)
		return 0;
	sweep.threads = calloc(trace->tracks.count + 1, sizeof(*sweep.threads));

	int status = sweep.threads ? take_clues(&sweep, clues->sorter) : fail_memory(trace->error);

	for (size_t i = 0; sweep.threads && i < trace->tracks.count; i++) {
		array_release(&sweep.threads[i].open);
		array_release(&sweep.threads[i].ops);
	}
	free(sweep.threads);
	map_release(&sweep.verdicts);
	return status;
}
