#include "write/stacks/flame_graph.h"

#include "base/order.h"
#include "base/platform.h"
#include "embedded/write/stacks/flame_graph.css.h"
#include "embedded/write/stacks/flame_graph.js.h"
#include "write/escape.h"

enum {
	NAME_BYTES_MAX = 2000,
};

struct graph {
	const struct mltrace_stack_tree *tree;
	struct stack_walk walk;
	uint32_t *widest_first;
	bool *is_kept;      /* by node */
	uint32_t *name_ids; /* by name: its place in `names`, plus 1 */
	uint32_t name_count;
	size_t left_out;
	struct buffer names;
	struct buffer scratch;
};

/* At equal widths a parent comes before its child. */
static int compare_widths(const void *left, const void *right, void *context)
{
	const wide_picos *totals = context;
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;

	return totals[a] != totals[b] ? ORDER(totals[b], totals[a]) : ORDER(a, b);
}

static void add_name(struct graph *graph, struct text name)
{
	graph->scratch.size = 0;
	escape_terminal(&graph->scratch,
			(struct text){ name.data,
				       name.size < NAME_BYTES_MAX ? name.size : NAME_BYTES_MAX });
	if (name.size > NAME_BYTES_MAX)
		buffer_add_string(&graph->scratch, "…");
	if (graph->name_count)
		buffer_add_byte(&graph->names, ',');
	escape_json_in_html(&graph->names, buffer_text(&graph->scratch));
}

/* The six numbers that flame_graph.js reads for a frame, each with a comma before it. */
static void add_frame(struct buffer *out, const struct graph *graph, uint32_t index, uint32_t name)
{
	const struct stack_node *node = &graph->tree->nodes.items[index];

	buffer_printf(out, ",%u,%u,%u,%.0f,%.0f,", node->depth, name, node->kind,
		      (double)picos_round_ns(graph->walk.totals[index]),
		      (double)picos_round_ns(node->self));
	buffer_add_u64(out, node->count);
}

/* Keeps a frame and its name if they fit in what is left of `room`. */
static bool keep(struct graph *graph, uint32_t node, size_t *room)
{
	uint32_t *id = &graph->name_ids[graph->tree->nodes.items[node].name];
	size_t names_size = graph->names.size;

	if (!*id)
		add_name(graph, stack_tree_name(graph->tree, node));
	graph->scratch.size = 0;
	add_frame(&graph->scratch, graph, node, *id ? *id - 1 : graph->name_count);

	size_t cost = graph->names.size - names_size + graph->scratch.size;

	if (cost > *room) {
		graph->names.size = names_size;
		return false;
	}
	*room -= cost;
	if (!*id)
		*id = ++graph->name_count;
	graph->is_kept[node] = true;
	return true;
}

static void prune(struct graph *graph, size_t room)
{
	size_t count = 0;
	size_t kept = 0;

	for (size_t i = 0; i < graph->walk.count; i++)
		if (graph->walk.totals[graph->walk.nodes[i]])
			graph->widest_first[count++] = graph->walk.nodes[i];
	sort_with(graph->widest_first, count, sizeof(uint32_t), compare_widths, graph->walk.totals);
	while (kept < count && keep(graph, graph->widest_first[kept], &room))
		kept++;
	graph->left_out = count - kept;
}

static void add_markup(struct buffer *out, const struct graph *graph)
{
	buffer_add_string(out,
			  "<div class=\"flame\"><script type=\"application/json\">{\"title\":");
	escape_json_in_html(out, text_of(graph->tree->title));
	buffer_printf(out, ",\"leftOut\":%zu,\"names\":[", graph->left_out);
	buffer_add_text(out, buffer_text(&graph->names));
	buffer_printf(out, "],\"frames\":[%.0f",
		      (double)picos_round_ns(graph->walk.totals[STACK_ROOT]));
	for (size_t i = 0; i < graph->walk.count; i++) {
		uint32_t node = graph->walk.nodes[i];

		if (graph->is_kept[node])
			add_frame(out, graph, node,
				  graph->name_ids[graph->tree->nodes.items[node].name] - 1);
	}
	buffer_add_string(out, "]}</script></div>\n");
}

int flame_graph_add(struct buffer *out, const struct mltrace_stack_tree *tree, size_t most_bytes,
		    struct error *error)
{
	struct graph graph = {
		.tree = tree,
		.widest_first = calloc(tree->nodes.count, sizeof(*graph.widest_first)),
		.is_kept = calloc(tree->nodes.count, sizeof(*graph.is_kept)),
		.name_ids = calloc(names_count(&tree->names) + 1, sizeof(*graph.name_ids)),
	};
	bool made = stack_walk_make(&graph.walk, tree, error) == 0 && graph.widest_first &&
		    graph.is_kept && graph.name_ids;

	if (made) {
		prune(&graph, most_bytes);
		add_markup(out, &graph);
		made = !graph.names.failed && !graph.scratch.failed;
	}
	stack_walk_release(&graph.walk);
	free(graph.widest_first);
	free(graph.is_kept);
	free(graph.name_ids);
	buffer_release(&graph.names);
	buffer_release(&graph.scratch);
	return made ? 0 : fail_memory(error);
}

void flame_graph_add_assets(struct buffer *out)
{
	buffer_add_string(out, "<style>\n");
	buffer_add_text(out, embedded_flame_graph_css());
	buffer_add_string(out, "</style>\n<script>\n");
	buffer_add_text(out, embedded_flame_graph_js());
	buffer_add_string(out, "</script>\n");
}
