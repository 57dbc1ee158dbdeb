#include "result/stack_tree.h"

#include "base/order.h"
#include "base/platform.h"

struct mltrace_stack_tree *stack_tree_new(const char *metric, const char *title)
{
	struct mltrace_stack_tree *tree = calloc(1, sizeof(*tree));

	if (!tree || !array_extend(&tree->nodes, 1)) {
		free(tree);
		return NULL;
	}
	tree->metric = metric;
	tree->title = title;
	tree->depth_limit = STACK_DEPTH_LIMIT;
	return tree;
}

void mltrace_stack_tree_free(struct mltrace_stack_tree *tree)
{
	if (!tree)
		return;
	array_release(&tree->nodes);
	names_release(&tree->names);
	map_release(&tree->children);
	free(tree);
}

int stack_tree_push(struct mltrace_stack_tree *tree, uint32_t *node, struct text name,
		    enum frame_kind kind, struct error *error)
{
	struct stack_node child = { .parent = *node,
				    .depth = tree->nodes.items[*node].depth + 1,
				    .kind = kind };

	if (child.depth > tree->depth_limit)
		return 0;
	if (child.depth == tree->depth_limit) {
		tree->was_cut = true;
		name = TEXT(STACK_TOO_DEEP);
		child.kind = FRAME_OTHER;
	}
	if (names_intern(&tree->names, name.size ? name : TEXT("(unnamed)"), &child.name, error) <
	    0)
		return -1;

	uint64_t *known = map_insert(&tree->children, (uint64_t)child.parent << 32 | child.name);

	if (!known)
		return fail_memory(error);
	if (*known == STACK_ROOT) {
		if (tree->nodes.count > STACK_NODES_LIMIT)
			return fail(error, "more than %u different stacks, which is the limit",
				    STACK_NODES_LIMIT);
		if (!array_push(&tree->nodes, child))
			return fail_memory(error);
		*known = tree->nodes.count - 1;
	}
	*node = (uint32_t)*known;
	return 0;
}

wide_picos stack_tree_total(const struct mltrace_stack_tree *tree)
{
	wide_picos total = 0;

	for (size_t i = 0; i < tree->nodes.count; i++)
		total += tree->nodes.items[i].self;
	return total;
}

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct mltrace_stack_tree *tree = context;
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;
	int order = ORDER(tree->nodes.items[a].parent, tree->nodes.items[b].parent);

	return order ? order : text_compare(stack_tree_name(tree, a), stack_tree_name(tree, b));
}

/* Lists the nodes to walk, and for each counts those that are at or below it. */
static void add_up(struct stack_walk *walk, const struct mltrace_stack_tree *tree, uint32_t *listed,
		   uint32_t *sizes)
{
	for (uint32_t i = (uint32_t)tree->nodes.count - 1; i != STACK_ROOT; i--) {
		const struct stack_node *node = &tree->nodes.items[i];

		if (!sizes[i] && !node->self && !node->count)
			continue;
		sizes[node->parent] += ++sizes[i];
		walk->totals[i] += node->self;
		walk->totals[node->parent] += walk->totals[i];
		listed[walk->count++] = i;
	}
}

int stack_walk_make(struct stack_walk *walk, const struct mltrace_stack_tree *tree,
		    struct error *error)
{
	size_t count = tree->nodes.count;
	uint32_t *listed = calloc(count, 3 * sizeof(*listed));

	*walk = (struct stack_walk){ .nodes = calloc(count, sizeof(*walk->nodes)),
				     .totals = calloc(count, sizeof(*walk->totals)) };
	if (!listed || !walk->nodes || !walk->totals) {
		free(listed);
		return fail_memory(error);
	}

	uint32_t *sizes = listed + count;
	uint32_t *next_places = sizes + count;

	add_up(walk, tree, listed, sizes);
	sort_with(listed, walk->count, sizeof(*listed), compare_nodes, (void *)tree);
	for (size_t i = 0; i < walk->count; i++) {
		uint32_t node = listed[i];
		uint32_t *place = &next_places[tree->nodes.items[node].parent];

		walk->nodes[*place] = node;
		next_places[node] = *place + 1;
		*place += sizes[node];
	}
	free(listed);
	return 0;
}

void stack_walk_release(struct stack_walk *walk)
{
	free(walk->nodes);
	free(walk->totals);
}
