/* The stacks of `mltrace-stacks`. */
#include "analysis/ask.h"
#include "analysis/keys/python_stacks.h"
#include "analysis/short_name.h"
#include "base/human.h"
#include "base/options.h"
#include "spans/scopes.h"
#include "trace/session.h"

#define NO_LAUNCH "(no launch)"

static const struct metric {
	const char *name;
	const char *title;
	unsigned work; /* the kinds of device work that it weighs; 0 for the host's time */
} metrics[] = {
	{ "cpu", "Host time", 0 },
	{ "device", "Device time", KINDS_DEVICE },
	{ "kernel", "Kernel time", KIND_BIT(KIND_KERNEL) },
};

enum frames {
	FRAMES_ALL,
	FRAMES_OPS,
	FRAMES_PYTHON,
	FRAMES_CHOICES,
};

/* What lasts from one trace to the next. */
struct request {
	struct question question;
	const struct metric *metric;
	enum frames frames;
	bool short_names;
	struct mltrace_stack_tree *tree;
	wide_picos left_out; /* for want of a Python stack */
	unsigned kinds_seen;
};

struct builder {
	struct request *request;
	struct error *error;
	const struct store *store;
	struct python_stacks python;
	uint32_t *nodes;  /* by host span */
	uint32_t *guides; /* by span: another that says where it goes, or INHERITS */
	struct inherited guide;
	struct map grafts; /* from a node and a Python stack to the node that they make */
	ARRAY(uint32_t) path;
	struct buffer name;
};

static int push(struct builder *builder, uint32_t *node, struct text name, enum frame_kind kind)
{
	if (builder->name.failed)
		return fail_memory(builder->error);
	return stack_tree_push(builder->request->tree, node, name, kind, builder->error);
}

static enum frame_kind frame_kind_of(const struct span *span)
{
	static const enum frame_kind kinds[KIND_COUNT] = {
		[KIND_KERNEL] = FRAME_KERNEL,   [KIND_MEMCPY] = FRAME_COPY,
		[KIND_MEMSET] = FRAME_COPY,     [KIND_LAUNCH] = FRAME_LAUNCH,
		[KIND_OP] = FRAME_OP,           [KIND_ANNOTATION] = FRAME_ANNOTATION,
		[KIND_STEP] = FRAME_ANNOTATION,
	};

	return kinds[span->kind];
}

/* Pushes the frames of the Python stack `to` that are deeper than `from`. */
static int graft(struct builder *builder, uint32_t *node, uint32_t from, uint32_t to)
{
	const struct mltrace_stack_tree *python = builder->python.tree;
	const struct stack_node *frames = python->nodes.items;
	uint64_t base = (uint64_t)*node << 32;

	for (; frames[to].depth > frames[from].depth; to = frames[to].parent) {
		const uint64_t *known = map_find(&builder->grafts, base | to);

		if (known) {
			*node = (uint32_t)*known;
			break;
		}
		if (!array_push(&builder->path, to))
			return fail_memory(builder->error);
	}
	while (builder->path.count) {
		uint32_t frame = builder->path.items[--builder->path.count];
		uint64_t *made = map_insert(&builder->grafts, base | frame);

		if (!made)
			return fail_memory(builder->error);
		if (push(builder, node, stack_tree_name(python, frame), frames[frame].kind) < 0)
			return -1;
		*made = *node;
	}
	return 0;
}

/*
 * Pushes the Python frames between a host span and its parent. Where its thread has none, an
 * outermost op shows the stack that it was called from.
 */
static int push_frames(struct builder *builder, uint32_t index, uint32_t *around)
{
	const struct span *span = &builder->store->spans.items[index];
	uint32_t outer = span->parent != NO_SPAN ? around[span->parent] : STACK_ROOT;

	around[index] = python_stacks_around(&builder->python, span);
	if (around[index] == STACK_ROOT && span->kind == KIND_OP &&
	    (span->parent == NO_SPAN || builder->store->spans.items[span->parent].kind != KIND_OP))
		return graft(builder, &builder->nodes[index], STACK_ROOT,
			     builder->python.nodes[index]);
	return graft(builder, &builder->nodes[index], outer, around[index]);
}

static int place_host_span(struct builder *builder, uint32_t index, uint32_t *around)
{
	const struct span *span = &builder->store->spans.items[index];
	uint32_t *node = &builder->nodes[index];

	if (span->kind == KIND_PYTHON)
		return call_has_kind(span, builder->store->trace->session->selection.kinds) &&
				       span->selected
			       ? graft(builder, node, STACK_ROOT, builder->python.nodes[index])
			       : 0;
	if (builder->request->frames == FRAMES_PYTHON)
		return graft(builder, node, STACK_ROOT, builder->python.nodes[index]);
	if (span->parent != NO_SPAN)
		*node = builder->nodes[span->parent];
	if (call_is_folded(builder->store, span)) {
		around[index] = around[span->parent];
		return 0;
	}
	if (builder->request->frames == FRAMES_ALL && push_frames(builder, index, around) < 0)
		return -1;
	return push(builder, node,
		    call_name(store_text(builder->store,
					 span_recorded_name(builder->store->facts.items, span)),
			      span->kind == KIND_STEP, &builder->name),
		    frame_kind_of(span));
}

static int place_host_spans(struct builder *builder)
{
	const struct store *store = builder->store;
	/* By span: the Python stack that encloses it. */
	uint32_t *around = store_new_array(store, sizeof(*around));
	int status = around ? 0 : -1;

	for (uint32_t i = 0; i < store->spans.count && !status; i++)
		if (span_is_call(&store->spans.items[i]))
			status = place_host_span(builder, i, around);
	bulk_free(around);
	return status;
}

static void weigh(struct builder *builder, uint32_t node, picos time, uint64_t count)
{
	if (node == STACK_ROOT)
		builder->request->left_out += time;
	else
		stack_tree_weigh(builder->request->tree, node, time, count);
}

static int weigh_host_spans(struct builder *builder)
{
	const struct store *store = builder->store;
	struct call *calls = store_new_array(store, sizeof(*calls));
	int status = calls ? calls_measure(store, 0, (uint32_t)store->spans.count, calls) : -1;

	for (size_t i = 0; i < store->spans.count && !status; i++)
		if (calls[i].is_counted)
			weigh(builder, builder->nodes[i], calls[i].self,
			      calls[i].is_folded
				      ? 0
				      : span_count(store->facts.items, &store->spans.items[i]));
	bulk_free(calls);
	return status;
}

/* One frame for each part of "jit(f)/transpose(jvp(a/b))/dot". */
static int push_scopes(struct builder *builder, uint32_t *node, struct text path)
{
	for (struct text part; scope_next_part(&path, &part);)
		if (part.size && push(builder, node, part, FRAME_ANNOTATION) < 0)
			return -1;
	return 0;
}

/* A TPU op does not name its program, but runs inside a span such as "jit_f(123)". */
static struct text module_of(const struct builder *builder, uint32_t index)
{
	const struct store *store = builder->store;
	int64_t module = store_fact(store, &store->spans.items[index], FACT_MODULE);
	uint32_t run = module == NO_NUMBER ? inherited_of(&builder->guide, index) : NO_SPAN;

	return run == NO_SPAN ? store_text(store, module)
			      : program_name(store_name(store, &store->spans.items[run]));
}

/* It leaves the node alone for work that says nothing of its place in an XLA program. */
static int push_xla_path(struct builder *builder, uint32_t index, struct text name, uint32_t *node)
{
	const struct span *work = &builder->store->spans.items[index];
	struct text module = module_of(builder, index);
	struct text hlo_op =
		store_text(builder->store, store_fact(builder->store, work, FACT_HLO_OP));

	if ((module.size && push(builder, node, module, FRAME_MODULE) < 0) ||
	    push_scopes(builder, node,
			store_text(builder->store, store_fact(builder->store, work, FACT_SCOPE))) <
		    0)
		return -1;
	if (!hlo_op.size || text_equal(hlo_op, name))
		return 0;
	return push(builder, node, hlo_op, FRAME_OP);
}

static int place_work(struct builder *builder, uint32_t index, uint32_t *node)
{
	const struct span *spans = builder->store->spans.items;
	const struct span *work = &spans[index];
	struct text name = store_name(builder->store, work);

	if (builder->request->short_names && work->kind == KIND_KERNEL) {
		builder->name.size = 0;
		short_name(&builder->name, name);
		name = buffer_text(&builder->name);
	}
	if (push_xla_path(builder, index, name, node) < 0)
		return -1;
	if (*node == STACK_ROOT && span_is_call(work)) {
		*node = builder->nodes[index];
		return 0;
	}
	if (*node == STACK_ROOT && work->cause != NO_SPAN)
		*node = builder->nodes[work->cause];
	if (*node == STACK_ROOT && push(builder, node, TEXT(NO_LAUNCH), FRAME_OTHER) < 0)
		return -1;
	return push(builder, node, name, frame_kind_of(work));
}

/* XLA hands work from thread to thread: the guide is the last span to do so under Python. */
static void mark_python_callers(const struct builder *builder)
{
	const struct store *store = builder->store;

	for (uint32_t i = 0; i < store->spans.count; i++)
		if (store->spans.items[i].flags & EVENT_XLA)
			builder->guides[i] = INHERITS;
	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];
		bool runs_in_place = span->kind == KIND_KERNEL && span->cause == NO_SPAN;
		uint32_t caller = runs_in_place ? i : span->cause;

		if ((span->flags & EVENT_XLA) && caller != NO_SPAN &&
		    builder->nodes[caller] != STACK_ROOT)
			builder->guides[caller] = caller;
	}
}

static uint32_t listed_guide(const void *guides, const struct span *span, uint32_t index)
{
	(void)span;
	return ((const uint32_t *)guides)[index];
}

static uint32_t if_it_is_derived(const void *context, const struct span *span, uint32_t index)
{
	(void)context;
	return span->kind == KIND_DERIVED ? index : INHERITS;
}

/* For Python's frames alone, a guide is the op that has the credit; else a TPU program's run. */
static int find_guides(struct builder *builder)
{
	const struct store *store = builder->store;
	struct inherited creditors = { 0 };

	if (builder->request->frames != FRAMES_PYTHON)
		return inherited_init(&builder->guide, store, if_it_is_derived, NULL);

	bool failed = creditors_init(&creditors, store) < 0 ||
		      !(builder->guides = store_new_array(store, sizeof(*builder->guides)));

	for (uint32_t i = 0; i < store->spans.count && !failed; i++) {
		uint32_t creditor = creditor_of(&creditors, store, i);

		builder->guides[i] = creditor == NO_SPAN ? INHERITS : creditor;
	}
	inherited_release(&creditors);
	if (failed)
		return -1;
	mark_python_callers(builder);
	return inherited_init(&builder->guide, store, listed_guide, builder->guides);
}

static int weigh_device_work(struct builder *builder)
{
	const struct store *store = builder->store;
	unsigned kinds = builder->request->metric->work;

	if (store->trace->session->selection.kinds)
		kinds &= store->trace->session->selection.kinds;
	if (find_guides(builder) < 0)
		return -1;
	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *work = &store->spans.items[i];
		uint32_t node = STACK_ROOT;

		if (!work->selected || !(KIND_BIT(work->kind) & kinds))
			continue;
		if (builder->request->frames != FRAMES_PYTHON) {
			if (place_work(builder, i, &node) < 0)
				return -1;
		} else if (inherited_of(&builder->guide, i) != NO_SPAN) {
			node = builder->nodes[inherited_of(&builder->guide, i)];
		}
		weigh(builder, node, span_cost(store, work), span_count(store->facts.items, work));
	}
	return 0;
}

static int build(struct builder *builder)
{
	struct request *request = builder->request;
	enum python_style style =
		request->frames == FRAMES_PYTHON ? PYTHON_AS_PYTORCH : PYTHON_AS_RUN;

	request->kinds_seen |= builder->store->trace->kinds_seen;
	if (python_stacks_find(&builder->python, builder->store, style, STACK_DEPTH_LIMIT) < 0 ||
	    !(builder->nodes = store_new_array(builder->store, sizeof(*builder->nodes))) ||
	    place_host_spans(builder) < 0)
		return -1;
	return request->metric->work ? weigh_device_work(builder) : weigh_host_spans(builder);
}

static int begin(const struct question *question, void *scan, struct trace *trace,
		 struct needs *needs)
{
	const struct request *request = (const struct request *)question;

	(void)scan;
	calls_add_needs(needs, &trace->session->selection);
	if (request->frames != FRAMES_OPS)
		python_stacks_add_needs(needs);
	if (request->metric->work)
		needs_add_facts(needs, KINDS_DEVICE, FACT(MODULE) | FACT(SCOPE) | FACT(HLO_OP));
	return 0;
}

static int end(struct question *question, void *scan, struct trace *trace,
	       const struct store *store)
{
	struct builder builder = { .request = (struct request *)question,
				   .error = trace->error,
				   .store = store };
	int status = build(&builder);

	(void)scan;
	python_stacks_release(&builder.python);
	bulk_free(builder.nodes);
	bulk_free(builder.guides);
	inherited_release(&builder.guide);
	map_release(&builder.grafts);
	array_release(&builder.path);
	buffer_release(&builder.name);
	return status;
}

static int explain_empty(struct mltrace *session, const struct request *request)
{
	if (request->left_out)
		return session_warn(
			session, "nothing ran under a Python stack; %s; try --frames all",
			session_advice(session, "PyTorch records them with with_stack=True"));
	if (!request->metric->work)
		return calls_explain_empty(session, request->kinds_seen);
	if (request->kinds_seen & request->metric->work)
		return session_warn(session, "no %s time matches the selection",
				    request->metric->name);
	return session_warn(session, "the trace has no %s time; try --metric cpu",
			    request->metric->name);
}

static int warn_of_gaps(struct mltrace *session, const struct request *request)
{
	struct buffer time = { 0 };

	if (!stack_tree_total(request->tree))
		return explain_empty(session, request);
	if (request->tree->was_cut &&
	    session_warn(session, "stacks deeper than %u frames end in " STACK_TOO_DEEP,
			 STACK_DEPTH_LIMIT - 1) < 0)
		return -1;
	if (!request->left_out)
		return 0;
	human_time(&time, request->left_out);

	int status = session_warn(session,
				  "%s has no Python stack and is left out; "
				  "--frames all keeps it",
				  buffer_string(&time));

	buffer_release(&time);
	return status;
}

static int read_options(struct request *request, const struct mltrace_stacks_options *options,
			struct error *error)
{
	static const char *const frames[FRAMES_CHOICES] = { "all", "ops", "python" };
	struct mltrace_stacks_options given;

	if (options_copy(&given, sizeof(given), options, error) < 0)
		return -1;
	request->metric = metrics;
	request->short_names = given.short_names;
	while (given.metric && strcmp(given.metric, request->metric->name) != 0)
		if (++request->metric == metrics + COUNT_OF(metrics))
			return fail_usage(error, "--metric '%s': choose from cpu, device, kernel",
					  given.metric);
	while (given.frames && strcmp(given.frames, frames[request->frames]) != 0)
		if (++request->frames == FRAMES_CHOICES)
			return fail_usage(error, "--frames '%s': choose from all, ops, python",
					  given.frames);
	request->tree = stack_tree_new(request->metric->name, request->metric->title);
	if (!request->tree)
		return fail_memory(error);
	request->tree->folds_spaces = request->frames == FRAMES_PYTHON;
	return 0;
}

static void release(struct question *question)
{
	mltrace_stack_tree_free(((struct request *)question)->tree);
}

struct question *stacks_question(struct mltrace *session,
				 const struct mltrace_stacks_options *options)
{
	static const struct question_type type = {
		.tool = "mltrace-stacks", .begin = begin, .end = end, .release = release
	};
	struct request *request = question_new(&type, sizeof(*request), session);

	if (request && read_options(request, options, &session->error) == 0)
		return &request->question;
	free(request);
	return NULL;
}

int stacks_take_tree(struct question *question, struct mltrace_stack_tree **tree)
{
	struct request *request = (struct request *)question;

	if (warn_of_gaps(question->session, request) < 0)
		return -1;
	*tree = request->tree;
	request->tree = NULL;
	return 0;
}

int mltrace_stacks(struct mltrace *handle, const struct mltrace_stacks_options *options,
		   struct mltrace_stack_tree **tree)
{
	struct question *question = stacks_question(handle, options);

	*tree = NULL;

	bool failed = !question || ask(handle, &question, 1, 0) < 0 ||
		      stacks_take_tree(question, tree) < 0;

	question_free(question);
	return session_result(handle, -failed);
}
