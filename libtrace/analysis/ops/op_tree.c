#include "analysis/ops/op_tree.h"

#include "analysis/ops/shapes.h"
#include "trace/session.h"

/* PyTorch leaves these out of its tables, and their time to their callers. */
static bool is_bookkeeping(struct text name)
{
	static const struct text names[] = {
		TEXT_INIT("profiler::_record_function_enter"),
		TEXT_INIT("profiler::_record_function_enter_new"),
		TEXT_INIT("profiler::_record_function_exit"),
		TEXT_INIT("aten::is_leaf"),
		TEXT_INIT("aten::output_nr"),
		TEXT_INIT("aten::_version"),
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (text_equal(name, names[i]))
			return true;
	return false;
}

static int inspect(void *context, const struct event *event, uint32_t *tag)
{
	struct op_tree *tree = context;
	uint32_t process = event->track->process->index;

	if (event->kind == KIND_INSTANT)
		return allocations_add(&tree->allocations, event) < 0 ? -1 : STORE_SKIP;
	if (event->phase != 'X' || is_bookkeeping(event->name))
		return STORE_SKIP;
	if (event->kind == KIND_OTHER && !(event->flags & EVENT_OVERHEAD) &&
	    !(tree->kinds & KIND_BIT(KIND_OTHER)))
		return STORE_SKIP;
	if (!array_extend(&tree->is_pytorch, (size_t)process + 1))
		return fail_memory(event->trace->error);
	if (!tree->is_pytorch.items[process])
		tree->is_pytorch.items[process] = text_is(event->portable_category, "cpu_op") ||
						  text_is(event->portable_category, "cuda_runtime");
	return op_facts_read(&tree->facts, event, tag);
}

bool op_tree_has_kind(const struct op_tree *tree, const struct span *span)
{
	unsigned kinds = KIND_BIT(span->kind);

	if (!span_is_on_host(span))
		return false;
	if (span->flags & EVENT_STAND_IN)
		kinds |= KIND_BIT(KIND_LAUNCH);
	return tree->kinds ? tree->kinds & kinds : span->kind != KIND_PYTHON;
}

static void subtract_children(struct op_tree *tree)
{
	for (size_t i = 0; i < tree->store.spans.count; i++) {
		const struct span *span = &tree->store.spans.items[i];

		tree->nodes[i].self = span->duration;
		if (span->parent == NO_SPAN)
			continue;

		struct op_node *parent = &tree->nodes[span->parent];

		/* Children that overlap each other can add up to more than their parent. */
		parent->self = parent->self > span->duration ? parent->self - span->duration : 0;
		parent->children += parent->children < 2;
	}
}

/* Ascend's PyTorch has processes beside the one with its ops, and a merge has other ranks. */
static int find_pytorch(struct op_tree *tree)
{
	const struct trace *trace = tree->store.trace;
	struct map ranks = { 0 };
	bool has_room = array_extend(&tree->is_pytorch, trace->processes.count);

	for (size_t i = 0; i < trace->processes.count && has_room; i++)
		if (tree->is_pytorch.items[i])
			has_room = map_insert(
				&ranks, (uint64_t)trace_rank(trace, trace->processes.items[i]));
	for (size_t i = 0; i < trace->processes.count && has_room; i++) {
		const struct process *process = trace->processes.items[i];
		const char *producer = process_producer(trace, process);

		tree->is_pytorch.items[i] =
			map_find(&ranks, (uint64_t)trace_rank(trace, process)) ||
			(producer &&
			 (!strcmp(producer, "Kineto") || !strcmp(producer, "PyTorch legacy")));
	}
	map_release(&ranks);
	return has_room ? 0 : fail_memory(trace->error);
}

static bool is_of_pytorch(const struct op_tree *tree, const struct span *span)
{
	return !(span->flags & EVENT_XLA) &&
	       tree->is_pytorch.items[store_track(&tree->store, span)->process->index];
}

/* As the store decides, but by the name that a table prints. 1, 0 or -1. */
static int is_selected(const struct op_tree *tree, const struct span *span, struct buffer *scratch)
{
	const struct store *store = &tree->store;
	const struct selection *selection = &store->trace->session->selection;

	if (!(span->flags & EVENT_STAND_IN))
		return span->selected;
	if (!span->in_scope || !selection_accepts_time(selection, span->start - store->earliest,
						       span->duration, span_is_timed(span)))
		return 0;
	return selection_accepts_name(selection, op_tree_name(tree, span, scratch),
				      store->trace->error);
}

/* PyTorch's dispatcher records one call several times. Elsewhere such spans are real recursion. */
static int fold_and_select(struct op_tree *tree)
{
	const struct span *spans = tree->store.spans.items;
	struct buffer scratch = { 0 };
	int selected = 0;

	for (size_t i = 0; i < tree->store.spans.count && selected >= 0; i++) {
		const struct span *span = &spans[i];
		struct op_node *node = &tree->nodes[i];

		selected = op_tree_has_kind(tree, span) ? is_selected(tree, span, &scratch) : 0;
		node->folded = is_of_pytorch(tree, span) && span->parent != NO_SPAN &&
			       span->kind != KIND_PYTHON &&
			       tree->nodes[span->parent].children == 1 &&
			       spans[span->parent].name == span->name;
		node->counted = node->folded ? tree->nodes[span->parent].counted : selected > 0;
	}
	buffer_release(&scratch);
	return selected < 0 ? -1 : 0;
}

int op_tree_load(struct op_tree *tree, struct trace *trace, const struct op_tree_options *options)
{
	struct store_options loading = { .kinds = KIND_BIT(KIND_OTHER),
					 .inspect = inspect,
					 .context = tree,
					 .skims_torch_args =
						 !(options->facts & (FACTS_SHAPE | FACTS_STACK)),
					 .reads_ops = options->facts & FACTS_XLA,
					 .reads_args_of = shapes_give_flops };

	*tree = (struct op_tree){ .facts.wanted = options->facts,
				  .kinds = trace->session->selection.kinds };
	if (options->with_python || (tree->kinds & KIND_BIT(KIND_PYTHON)))
		loading.kinds |= KIND_BIT(KIND_PYTHON);
	if (options->with_allocations)
		loading.kinds |= KIND_BIT(KIND_INSTANT);
	if (store_load(&tree->store, trace, &loading) < 0 || find_pytorch(tree) < 0)
		return -1;
	tree->nodes = calloc(tree->store.spans.count + 1, sizeof(*tree->nodes));
	if (!tree->nodes)
		return fail_memory(trace->error);
	allocations_seal(&tree->allocations, trace);
	subtract_children(tree);
	return fold_and_select(tree);
}

void op_tree_release(struct op_tree *tree)
{
	store_release(&tree->store);
	free(tree->nodes);
	array_release(&tree->is_pytorch);
	op_facts_release(&tree->facts);
	allocations_release(&tree->allocations);
}

struct text op_tree_name(const struct op_tree *tree, const struct span *span,
			 struct buffer *scratch)
{
	struct text name = store_name(&tree->store, span);
	const char *number = span->kind == KIND_STEP ? text_find(name, "#") : NULL;

	if (span->flags & EVENT_STAND_IN)
		return op_facts_text(&tree->facts, op_tree_facts(tree, span)->host_name);
	if (!number)
		return name;
	scratch->size = 0;
	buffer_add_text(scratch, text_between(name.data, number));
	buffer_add_byte(scratch, '*');
	return buffer_text(scratch);
}

/* XLA may keep runtime calls on lines of their own, where no op can enclose them. */
static void credit_lone_launches(const struct op_tree *tree, uint32_t *creditors)
{
	const struct store *store = &tree->store;

	for (size_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];

		if (creditors[i] == NO_SPAN && span->launched && !is_of_pytorch(tree, span))
			creditors[i] = span->cause;
	}
}

uint32_t *op_tree_creditors(const struct op_tree *tree)
{
	const struct store *store = &tree->store;
	uint32_t *creditors = calloc(store->spans.count + 1, sizeof(*creditors));

	if (!creditors) {
		fail_memory(store->trace->error);
		return NULL;
	}
	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];
		bool is_call = span->kind == KIND_LAUNCH || (span->flags & EVENT_OVERHEAD);

		creditors[i] = span_is_on_host(span) && !is_call ? i : NO_SPAN;
	}
	if (store_inherit(store, creditors) < 0) {
		free(creditors);
		return NULL;
	}
	credit_lone_launches(tree, creditors);
	return creditors;
}

int op_tree_explain_empty(struct mltrace *session, unsigned kinds_seen)
{
	if (session->partial)
		return session_warn(session, "nothing to count in the part that could be read");
	if (session->selection.kinds ||
	    ((kinds_seen & KINDS_HOST) && selection_narrows(&session->selection)))
		return session_warn(session, "no host span matches the selection; mltrace-info "
					     "lists the kinds and steps that there are");
	if (kinds_seen & KIND_BIT(KIND_PYTHON))
		return session_warn(session, "no ops, only Python frames; try --kind python");
	return session_warn(session, "the trace has no host spans; for device work run kstats");
}
