#include "analysis/keys/python_stacks.h"

#include "base/platform.h"
#include "spans/autograd.h"

/* From the track that called backward() to one that does the work. */
struct handover {
	bool is_known;
	uint32_t from;
	uint32_t to;
};

struct finder {
	struct python_stacks *stacks;
	const struct store *store;
	enum python_style style;
	struct error *error;
	struct buffer name;
	struct map recorded; /* from the number of a call stack's text to its node */
	struct autograd autograd;
	struct handover last_call;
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
	const struct store *store = finder->store;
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

static int read_call_stack(struct finder *finder, int64_t text, uint32_t *node)
{
	struct text rest = store_text(finder->store, text);
	uint64_t *known = map_insert(&finder->recorded, (uint64_t)text);

	if (!known)
		return fail_memory(finder->error);
	*node = (uint32_t)*known;
	while (*known == STACK_ROOT && rest.size) {
		const char *semicolon = find_last_byte(rest.data, ';', rest.size);
		struct text frame =
			text_between(semicolon ? semicolon + 1 : rest.data, text_end(rest));

		rest.size -= frame.size + (semicolon != NULL);
		if (frame.size && push_frame(finder, node, frame) < 0)
			return -1;
	}
	*known = *node;
	return 0;
}

static bool is_backward_function(const struct store *store, const struct span *span)
{
	if (span->kind != KIND_OP)
		return false;
	if (store_has(store, span, FACT(IS_BACKWARD)))
		return !autograd_is_task(store, span);
	return text_is(store_name(store, span), "torch::autograd::AccumulateGrad");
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
	const struct span *spans = finder->store->spans.items;
	bool is_backward = store_has(finder->store, span, FACT(IS_BACKWARD));
	uint32_t forward = is_backward ? autograd_first_forward(&finder->autograd, span) : NO_SPAN;

	if (forward != NO_SPAN)
		finder->last_call = (struct handover){ true, spans[forward].track, span->track };
	if (!finder->last_call.is_known || finder->last_call.to != span->track ||
	    !(is_backward || autograd_is_task(finder->store, span)))
		return STACK_ROOT;
	return stack_at(finder->stacks, finder->last_call.from, span->start, 0);
}

/* What a span gives a child that no frame is around. The frames that it began in have ended. */
static uint32_t passed_on(const struct finder *finder, uint32_t parent)
{
	const struct span *span = &finder->store->spans.items[parent];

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
	const struct store *store = finder->store;
	uint32_t *nodes = finder->stacks->nodes;

	for (size_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];
		int64_t call_stack = store_fact(store, span, FACT_CALL_STACK);

		if (span->kind == KIND_PYTHON || !span_is_call(span))
			continue;
		if (call_is_folded(store, span))
			nodes[i] = nodes[span->parent];
		else if (call_stack == NO_NUMBER)
			nodes[i] = inferred_stack(finder, span);
		else if (read_call_stack(finder, call_stack, &nodes[i]) < 0)
			return -1;
	}
	return 0;
}

static int borrow_forward_stacks(const struct finder *finder)
{
	const struct store *store = finder->store;
	uint32_t *nodes = finder->stacks->nodes;
	bool *is_backward = store_new_array(store, sizeof(*is_backward));

	for (size_t i = 0; i < store->spans.count && is_backward; i++) {
		const struct span *span = &store->spans.items[i];

		if (is_backward_function(store, span)) {
			uint32_t forward = autograd_first_forward(&finder->autograd, span);

			nodes[i] = forward != NO_SPAN ? nodes[forward] : STACK_ROOT;
			is_backward[i] = true;
		} else if (span->parent != NO_SPAN && is_backward[span->parent]) {
			nodes[i] = nodes[span->parent];
			is_backward[i] = true;
		}
	}

	int status = is_backward ? 0 : -1;

	bulk_free(is_backward);
	return status;
}

void python_stacks_add_needs(struct needs *needs)
{
	needs->links = true;
	needs->stored_kinds |= KIND_BIT(KIND_PYTHON);
	needs_add_facts(needs, KINDS_HOST & ~KIND_BIT(KIND_LAUNCH), FACT(CALL_STACK));
	autograd_add_needs(needs);
}

int python_stacks_find(struct python_stacks *stacks, const struct store *store,
		       enum python_style style, uint32_t depth_limit)
{
	struct finder finder = {
		.stacks = stacks, .store = store, .style = style, .error = store->trace->error
	};

	*stacks = (struct python_stacks){ .tree = stack_tree_new("", "") };
	if (!stacks->tree)
		return fail_memory(finder.error);
	stacks->tree->depth_limit = depth_limit;

	bool failed = !(stacks->nodes = store_new_array(store, sizeof(*stacks->nodes))) ||
		      place_frames(&finder) < 0 || autograd_init(&finder.autograd, store) < 0 ||
		      place_host_spans(&finder) < 0 ||
		      (style == PYTHON_AS_PYTORCH && borrow_forward_stacks(&finder) < 0);

	buffer_release(&finder.name);
	map_release(&finder.recorded);
	autograd_release(&finder.autograd);
	return -failed;
}

void python_stacks_release(struct python_stacks *stacks)
{
	mltrace_stack_tree_free(stacks->tree);
	bulk_free(stacks->nodes);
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
