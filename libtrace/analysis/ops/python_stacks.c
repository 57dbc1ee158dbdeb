#include "analysis/ops/python_stacks.h"

#define AUTOGRAD_TASK "autograd::engine::evaluate_function"

/* From the track that called backward() to one that does the work. */
struct call {
	bool is_known;
	uint32_t from;
	uint32_t to;
};

struct finder {
	struct python_stacks *stacks;
	const struct op_tree *ops;
	enum python_style style;
	struct error *error;
	struct buffer name;
	struct map recorded;         /* from the number of a call stack's text to its node */
	struct names sequences;      /* a process and a sequence number ... */
	ARRAY(uint32_t) forward_ops; /* ... and the first op that has them */
	uint32_t *backward;          /* by span: the backward function around it, or NO_SPAN */
	struct call last_call;
};

/* Frames that PyTorch drops from every stack. */
static bool is_hidden(struct text name)
{
	static const char *const hidden[][2] = {
		{ "autograd/__init__", "_make_grads" },
		{ "autograd/__init__", "backward" },
		{ "torch/tensor", "backward" },
	};

	for (size_t i = 0; i < COUNT_OF(hidden); i++)
		if (text_find(name, hidden[i][0]) && text_find(name, hidden[i][1]))
			return true;
	return false;
}

static int push_frame(struct finder *finder, uint32_t *node, struct text name)
{
	const char *address = text_ends(name, ">") ? text_find(name, " at 0x") : NULL;

	if (finder->style == PYTHON_AS_PYTORCH && is_hidden(name))
		return 0;
	if (finder->style == PYTHON_AS_RUN && address) {
		finder->name.size = 0;
		buffer_add_text(&finder->name, text_between(name.data, address));
		buffer_add_byte(&finder->name, '>');
		if (finder->name.failed)
			return fail_memory(finder->error);
		name = buffer_text(&finder->name);
	}
	return stack_tree_push(finder->stacks->tree, node, name,
			       text_starts(name, "nn.Module: ") ? FRAME_MODULE : FRAME_PYTHON,
			       finder->error);
}

static int place_frames(struct finder *finder)
{
	const struct store *store = &finder->ops->store;
	uint32_t *nodes = finder->stacks->nodes;

	for (size_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];

		if (span->kind != KIND_PYTHON)
			continue;
		nodes[i] = span->parent != NO_SPAN ? nodes[span->parent] : STACK_ROOT;
		if (push_frame(finder, &nodes[i], store_name(store, span)) < 0)
			return -1;
	}
	return store_cover(store, KIND_BIT(KIND_PYTHON), &finder->stacks->frames);
}

static int read_call_stack(struct finder *finder, uint32_t text, uint32_t *node)
{
	struct text rest = op_facts_text(&finder->ops->facts, text);
	uint64_t *known = map_insert(&finder->recorded, text);

	if (!known)
		return fail_memory(finder->error);
	*node = (uint32_t)*known;
	while (*known == STACK_ROOT && rest.size) {
		const char *semicolon = memrchr(rest.data, ';', rest.size);
		struct text frame =
			text_between(semicolon ? semicolon + 1 : rest.data, text_end(rest));

		rest.size -= frame.size + (semicolon != NULL);
		if (frame.size && push_frame(finder, node, frame) < 0)
			return -1;
	}
	*known = *node;
	return 0;
}

static bool is_backward_function(const struct op_tree *ops, const struct span *span)
{
	struct text name = store_name(&ops->store, span);

	if (span->kind != KIND_OP)
		return false;
	if (op_tree_facts(ops, span)->is_backward)
		return !text_starts(name, AUTOGRAD_TASK);
	return text_is(name, "torch::autograd::AccumulateGrad");
}

struct sequence_key {
	int64_t process;
	int64_t sequence;
};

static struct text sequence_key(const struct op_tree *ops, const struct span *span,
				struct sequence_key *key)
{
	key->process = store_track(&ops->store, span)->process->index;
	key->sequence = op_tree_facts(ops, span)->sequence;
	return (struct text){ (const char *)key, sizeof(*key) };
}

static int note_forward_op(struct finder *finder, uint32_t index)
{
	const struct span *spans = finder->ops->store.spans.items;
	struct sequence_key key;
	uint32_t id;
	int is_new =
		names_intern(&finder->sequences, sequence_key(finder->ops, &spans[index], &key),
			     &id, finder->error);

	if (is_new < 0)
		return -1;
	if (is_new && !array_push(&finder->forward_ops, index))
		return fail_memory(finder->error);
	if (spans[index].start < spans[finder->forward_ops.items[id]].start)
		finder->forward_ops.items[id] = index;
	return 0;
}

static int sort_out_passes(struct finder *finder)
{
	const struct op_tree *ops = finder->ops;

	for (uint32_t i = 0; i < ops->store.spans.count; i++) {
		const struct span *span = &ops->store.spans.items[i];
		const struct op_facts *facts = op_tree_facts(ops, span);

		finder->backward[i] =
			span->parent != NO_SPAN ? finder->backward[span->parent] : NO_SPAN;
		if (is_backward_function(ops, span))
			finder->backward[i] = i;
		if (finder->backward[i] == NO_SPAN && facts->has_sequence && !facts->is_backward &&
		    note_forward_op(finder, i) < 0)
			return -1;
	}
	return 0;
}

static uint32_t forward_op_of(const struct finder *finder, const struct span *span)
{
	struct sequence_key key;
	uint32_t id;

	if (!op_tree_facts(finder->ops, span)->has_sequence ||
	    !names_find(&finder->sequences, sequence_key(finder->ops, span, &key), &id))
		return NO_SPAN;
	return finder->forward_ops.items[id];
}

static uint32_t stack_at(const struct python_stacks *stacks, uint32_t track, wide_picos start,
			 picos duration)
{
	uint32_t frame = cover_find(&stacks->frames, track, start, duration);

	return frame != NO_SPAN ? stacks->nodes[frame] : STACK_ROOT;
}

/*
 * Autograd's own threads run no Python: their caller waits on the thread of the forward pass. A
 * task that has no forward op, as AccumulateGrad, has the caller of the task before it.
 */
static uint32_t callers_stack(struct finder *finder, const struct span *span)
{
	const struct span *spans = finder->ops->store.spans.items;
	bool is_backward = op_tree_facts(finder->ops, span)->is_backward;
	uint32_t forward = is_backward ? forward_op_of(finder, span) : NO_SPAN;

	if (forward != NO_SPAN)
		finder->last_call = (struct call){ true, spans[forward].track, span->track };
	if (!finder->last_call.is_known || finder->last_call.to != span->track ||
	    !(is_backward || text_starts(store_name(&finder->ops->store, span), AUTOGRAD_TASK)))
		return STACK_ROOT;
	return stack_at(finder->stacks, finder->last_call.from, span->start, 0);
}

/* What a span gives a child that no frame is around. The frames that it began in have ended. */
static uint32_t passed_on(const struct finder *finder, uint32_t parent)
{
	const struct span *span = &finder->ops->store.spans.items[parent];

	if (stack_at(finder->stacks, span->track, span->start, 0) != STACK_ROOT)
		return STACK_ROOT;
	return finder->stacks->nodes[parent];
}

static uint32_t inferred_stack(struct finder *finder, const struct span *span)
{
	if (span->flags & EVENT_UNTIMED)
		return STACK_ROOT;

	uint32_t own = stack_at(finder->stacks, span->track, span->start, 0);

	if (own == STACK_ROOT && span->parent != NO_SPAN)
		own = passed_on(finder, span->parent);
	return own != STACK_ROOT ? own : callers_stack(finder, span);
}

static int place_host_spans(struct finder *finder)
{
	const struct op_tree *ops = finder->ops;
	uint32_t *nodes = finder->stacks->nodes;

	for (size_t i = 0; i < ops->store.spans.count; i++) {
		const struct span *span = &ops->store.spans.items[i];
		uint32_t call_stack = op_tree_facts(ops, span)->call_stack;

		if (span->kind == KIND_PYTHON || !span_is_on_host(span))
			continue;
		if (ops->nodes[i].folded)
			nodes[i] = nodes[span->parent];
		else if (!call_stack)
			nodes[i] = inferred_stack(finder, span);
		else if (read_call_stack(finder, call_stack, &nodes[i]) < 0)
			return -1;
	}
	return 0;
}

static void borrow_forward_stacks(const struct finder *finder)
{
	const struct store *store = &finder->ops->store;
	uint32_t *nodes = finder->stacks->nodes;

	for (size_t i = 0; i < store->spans.count; i++) {
		uint32_t function = finder->backward[i];

		if (function == i) {
			uint32_t forward = forward_op_of(finder, &store->spans.items[i]);

			nodes[i] = forward != NO_SPAN ? nodes[forward] : STACK_ROOT;
		} else if (function != NO_SPAN) {
			nodes[i] = nodes[function];
		}
	}
}

int python_stacks_find(struct python_stacks *stacks, const struct op_tree *ops,
		       enum python_style style, uint32_t depth_limit)
{
	size_t count = ops->store.spans.count + 1;
	struct finder finder = { .stacks = stacks,
				 .ops = ops,
				 .style = style,
				 .error = ops->store.trace->error,
				 .backward = calloc(count, sizeof(*finder.backward)) };
	int status = 0;

	*stacks = (struct python_stacks){ .tree = stack_tree_new("", ""),
					  .nodes = calloc(count, sizeof(*stacks->nodes)) };
	if (stacks->tree && stacks->nodes && finder.backward)
		stacks->tree->depth_limit = depth_limit;
	else
		status = fail_memory(finder.error);
	if (status < 0 || place_frames(&finder) < 0 || sort_out_passes(&finder) < 0 ||
	    place_host_spans(&finder) < 0)
		status = -1;
	else if (style == PYTHON_AS_PYTORCH)
		borrow_forward_stacks(&finder);
	buffer_release(&finder.name);
	map_release(&finder.recorded);
	names_release(&finder.sequences);
	array_release(&finder.forward_ops);
	free(finder.backward);
	return status;
}

void python_stacks_release(struct python_stacks *stacks)
{
	mltrace_stack_tree_free(stacks->tree);
	free(stacks->nodes);
	cover_release(&stacks->frames);
}

uint32_t python_stacks_around(const struct python_stacks *stacks, const struct span *span)
{
	if (span->flags & EVENT_UNTIMED)
		return STACK_ROOT;
	return stack_at(stacks, span->track, span->start, span->duration);
}

void python_stacks_spell(const struct python_stacks *stacks, uint32_t node, unsigned depth,
			 struct buffer *out)
{
	for (unsigned i = 0; i < depth && node != STACK_ROOT; i++) {
		if (i)
			buffer_add_byte(out, ';');
		buffer_add_text(out, stack_tree_name(stacks->tree, node));
		node = stacks->tree->nodes.items[node].parent;
	}
}
