/* The Python stacks that py-spy sampled, each under the frame and the phase that it fell in. */
#include <mltrace/compiles.h>

#include "analysis/compiles/phase_timeline.h"
#include "base/options.h"
#include "base/sort.h"
#include "result/stack_tree.h"
#include "spans/store.h"
#include "trace/session.h"

enum {
	ROOT_FRAMES = 2,
	/* A correction can bring shorter phases within reach. */
	ALIGNING_ROUNDS = 4,
};

struct question {
	struct timeline timeline;
	struct mltrace_stack_tree *tree;
	struct names labels; /* "function (file:line)" */
	struct buffer label;
	struct error *error;
	bool has_samples;
};

#define FACT_FILE FACT_ARG
#define FACT_LINE (FACT_ARG + 1)

struct sampled {
	uint32_t label;
	bool is_compiling; /* the compiler is on its stack */
	picos placed;      /* how much of it has been dealt with */
};

/* One run of py-spy. */
struct samples {
	struct question *question;
	struct store store;
	wide_picos zero; /* the Unix time of its clock's */
	struct sampled *of_span;
	ARRAY(uint32_t) path;    /* of the span at hand, innermost first */
	ARRAY(wide_picos) calls; /* when any thread was seen to make one in the compiler; sorted */
	wide_picos last_end;
};

static int add_log(void *context, struct trace *trace)
{
	return !trace_format_is(trace, FORMAT_IS_COMPILE_LOG) ? 0
							      : phase_timeline_add(context, trace);
}

/* "torch/fx/graph.py" of an installed package's file. */
static struct text within_package(struct text path)
{
	static const char mark[] = "-packages/";
	const char *found = text_find(path, mark);

	return found ? text_between(found + strlen(mark), text_end(path)) : path;
}

/*
 * A log does not say which thread compiles, but the stack does. The two exceptions run the user's
 * own code. Inductor's pools are left out, since the thread that waits for them has their time.
 */
static bool is_compiler(struct text label)
{
	static const char *const places[] = { "torch/_dynamo/", "torch/_functorch/",
					      "torch/_inductor/compile_fx",
					      "torch/_inductor/cudagraph",
					      "torch/_inductor/runtime/triton_heuristics" };

	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (text_find(label, places[i]))
			return !text_find(label, "/eval_frame.py") &&
			       !text_find(label, "/external_utils.py");
	return false;
}

static int label_span(struct samples *samples, uint32_t index)
{
	struct question *question = samples->question;
	const struct store *store = &samples->store;
	const struct span *span = &store->spans.items[index];
	struct sampled *sampled = &samples->of_span[index];
	struct text line = store_text(store, store_fact(store, span, FACT_LINE));
	struct buffer *label = &question->label;
	uint64_t number;

	label->size = 0;
	buffer_add_text(label, store_name(store, span));
	buffer_add_string(label, " (");
	buffer_add_text(label,
			within_package(store_text(store, store_fact(store, span, FACT_FILE))));
	if (text_to_u64(line, &number))
		buffer_printf(label, ":%llu", (unsigned long long)number);
	buffer_add_byte(label, ')');
	if (label->failed)
		return fail_memory(question->error);
	sampled->is_compiling =
		is_compiler(buffer_text(label)) ||
		(span->parent != NO_SPAN && samples->of_span[span->parent].is_compiling);
	return names_intern(&question->labels, buffer_text(label), &sampled->label,
			    question->error);
}

static uint32_t pid_of(const struct samples *samples, const struct span *span)
{
	return (uint32_t)store_track(&samples->store, span)->process->pid.number;
}

/* py-spy's clock starts some time after py-spy does, which is the moment that its file records. */
static void align(struct samples *samples)
{
	const struct store *store = &samples->store;
	wide_picos most = 1;

	samples->zero = (wide_picos)store->trace->base_ns * PICOS_PER_NS;
	for (int round = 0; most && round < ALIGNING_ROUNDS; round++) {
		most = 0;
		for (size_t i = 0; i < store->spans.count; i++) {
			const struct span *span = &store->spans.items[i];
			enum landmark landmark = landmark_of_function(store_name(store, span));
			wide_picos lag =
				landmark ? timeline_lag(&samples->question->timeline,
							pid_of(samples, span), landmark,
							samples->zero + span->start, span->duration)
					 : 0;

			most = lag > most ? lag : most;
		}
		samples->zero += most;
	}
}

static int add_stack(struct samples *samples, uint32_t leaf, const struct timeline_phase *phase,
		     wide_picos time)
{
	struct question *question = samples->question;
	const struct span *spans = samples->store.spans.items;
	struct text frame = names_text(&question->timeline.names, phase->frame);
	struct mltrace_stack_tree *tree = question->tree;
	uint32_t node = STACK_ROOT;

	samples->path.count = 0;
	for (uint32_t at = leaf; at != NO_SPAN; at = spans[at].parent) {
		if (samples->path.count > STACK_DEPTH_LIMIT * 10)
			return fail(question->error,
				    "a stack has more than %u frames, which is the limit",
				    STACK_DEPTH_LIMIT * 10);
		if (!array_push(&samples->path, samples->of_span[at].label))
			return fail_memory(question->error);
	}
	if (stack_tree_push(tree, &node, frame.size ? frame : TEXT("None"), FRAME_MODULE,
			    question->error) < 0 ||
	    stack_tree_push(tree, &node, names_text(&question->timeline.names, phase->name),
			    FRAME_ANNOTATION, question->error) < 0)
		return -1;
	for (size_t i = samples->path.count; i--;)
		if (stack_tree_push(tree, &node,
				    names_text(&question->labels, samples->path.items[i]),
				    FRAME_PYTHON, question->error) < 0)
			return -1;
	stack_tree_weigh(tree, node, time, 1);
	return 0;
}

static bool is_earlier(const void *a, const void *b, const void *context)
{
	(void)context;
	return *(const wide_picos *)a < *(const wide_picos *)b;
}

static bool has_call_between(const struct samples *samples, wide_picos start, wide_picos end)
{
	struct sorting by_time = { .item_size = sizeof(start), .precedes = is_earlier };
	size_t next = sorted_place(by_time, samples->calls.items, samples->calls.count, &start);

	return next < samples->calls.count && samples->calls.items[next] < end;
}

/*
 * py-spy does not say when a thread ends. Its last stack stays until the recording stops or a new
 * thread gets its id. So a stack that stands still from `since` to `end` is no part of a compile
 * that begins meanwhile, if it never changes again or another thread is seen doing that compile.
 */
static bool is_left_over(const struct samples *samples, const struct timeline_phase *phase,
			 wide_picos since, wide_picos end)
{
	wide_picos compile_start = phase->compile_start - samples->zero;
	wide_picos compile_end = phase->compile_end - samples->zero;

	return since < compile_start &&
	       (end == samples->last_end ||
		has_call_between(samples, compile_start, compile_end < end ? compile_end : end));
}

/* Adds the time from where a span was last dealt with until `end`, in which it is the leaf. */
static int place(struct samples *samples, uint32_t index, wide_picos end)
{
	const struct span *span = &samples->store.spans.items[index];
	wide_picos since = span->start + samples->of_span[index].placed;
	wide_picos time = samples->zero + since;

	if (!samples->of_span[index].is_compiling)
		return 0;
	while (time < samples->zero + end) {
		wide_picos until = samples->zero + end;
		const struct timeline_phase *phase = timeline_at(
			&samples->question->timeline, pid_of(samples, span), time, &until);

		if (phase && !is_left_over(samples, phase, since, end) &&
		    add_stack(samples, index, phase, until - time) < 0)
			return -1;
		time = until;
	}
	return 0;
}

static int list_calls(struct samples *samples)
{
	for (size_t i = 0; i < samples->store.spans.count; i++) {
		const struct span *span = &samples->store.spans.items[i];

		if (!i || span_end(span) > samples->last_end)
			samples->last_end = span_end(span);
		if (samples->of_span[i].is_compiling &&
		    !bulk_push(samples->store.trace->bulk, &samples->calls, span->start))
			return -1;
	}
	return sort_array(samples->store.trace->bulk, &samples->calls, is_earlier, NULL);
}

static int place_all(struct samples *samples)
{
	const struct span *spans = samples->store.spans.items;
	size_t count = samples->store.spans.count;

	for (uint32_t i = 0; i < count; i++)
		if (label_span(samples, i) < 0)
			return -1;
	if (list_calls(samples) < 0)
		return -1;
	align(samples);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t parent = spans[i].parent;

		if (parent == NO_SPAN)
			continue;
		if (place(samples, parent, spans[i].start) < 0)
			return -1;
		samples->of_span[parent].placed =
			(picos)(span_end(&spans[i]) - spans[parent].start);
	}
	for (uint32_t i = 0; i < count; i++)
		if (place(samples, i, span_end(&spans[i])) < 0)
			return -1;
	return 0;
}

static int add_samples(void *context, struct trace *trace)
{
	struct samples samples = { .question = context };
	struct needs needs = { .arg_keys = { TEXT_INIT("filename"), TEXT_INIT("line") } };

	if (trace_format_is(trace, FORMAT_IS_COMPILE_LOG))
		return 0;

	needs_add_facts(&needs, KIND_BIT(KIND_OP), FACT_BIT(FACT_FILE) | FACT_BIT(FACT_LINE));

	int status = store_load(&samples.store, trace, &needs);

	if (!status && trace->producer && !strcmp(trace->producer, "py-spy") &&
	    trace->base_ns != NO_NUMBER) {
		samples.question->has_samples = true;
		samples.of_span = store_new_array(&samples.store, sizeof(*samples.of_span));
		status = samples.of_span ? place_all(&samples) : -1;
	}
	bulk_free(samples.of_span);
	array_release(&samples.path);
	bulk_release(&samples.calls);
	store_release(&samples.store);
	return status;
}

static int answer(struct question *question, struct mltrace *session)
{
	if (session_each_trace(session, VISIT_AGAIN, add_log, &question->timeline) < 0 ||
	    timeline_seal(&question->timeline, question->error) < 0 ||
	    session_each_trace(session, 0, add_samples, question) < 0)
		return -1;
	if (!question->has_samples)
		return fail(
			question->error,
			"there are no samples to draw; name a folder that compilestats --record made");
	if (!stack_tree_total(question->tree))
		return session_warn(
			session,
			"no sample fell inside a selected phase; try a higher --rate, or fewer conditions");
	return 0;
}

int mltrace_compile_stacks(struct mltrace *handle,
			   const struct mltrace_compile_stacks_options *options,
			   struct mltrace_stack_tree **tree)
{
	struct error *error = &handle->error;
	struct mltrace_compile_stacks_options given;
	struct question question = { .error = error, .timeline.limit = DURATION_MAX };

	*tree = NULL;
	if (options_copy(&given, sizeof(given), options, error) < 0 ||
	    phases_frame_pattern(&question.timeline.frames, given.frame, error) < 0)
		return error->code;
	if (given.max_seconds && given.max_seconds < DURATION_MAX / PICOS_PER_SECOND)
		question.timeline.limit = given.max_seconds * PICOS_PER_SECOND;
	question.tree = stack_tree_new("wall", "Compile time");
	if (question.tree && given.max_stack && given.max_stack < STACK_DEPTH_LIMIT - ROOT_FRAMES)
		question.tree->depth_limit = ROOT_FRAMES + given.max_stack + 1;

	int status = question.tree ? answer(&question, handle) : fail_memory(error);

	if (status < 0)
		mltrace_stack_tree_free(question.tree);
	else
		*tree = question.tree;
	timeline_release(&question.timeline);
	names_release(&question.labels);
	buffer_release(&question.label);
	return session_result(handle, status);
}
