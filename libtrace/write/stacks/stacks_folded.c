/* Folded stacks, as flamegraph.pl and speedscope read them. The format has no escapes. */
#include "write/escape.h"
#include "write/stacks/stack_view.h"

struct folder {
	const struct stack_view *view;
	struct buffer path;
	ARRAY(size_t) ends; /* by depth: the size of the path up to that frame */
	struct buffer name;
};

static void add_frame(struct folder *folder, struct text name)
{
	const char *replaced = folder->view->tree->folds_spaces ? "; \t\n" : ";";

	folder->name.size = 0;
	buffer_add_text(&folder->name, name);
	for (size_t i = 0; i < folder->name.size; i++)
		if (folder->name.data[i] && strchr(replaced, folder->name.data[i]))
			folder->name.data[i] = '_';
	if (folder->path.size)
		buffer_add_byte(&folder->path, ';');

	size_t start = folder->path.size;

	escape_terminal(&folder->path, buffer_text(&folder->name));

	/* flamegraph.pl would take the 7 of "stream 7 500" for the weight of an earlier run. */
	size_t at = folder->path.size;

	while (at > start && strchr("0123456789. ", folder->path.data[at - 1]))
		if (folder->path.data[--at] == ' ')
			folder->path.data[at] = '_';
}

static int write_lines(struct folder *folder, struct output *output)
{
	const struct stack_view *view = folder->view;
	struct running_sum sum = { 0 };

	for (size_t i = 0; i < view->walk.count; i++) {
		const struct stack_node *node = &view->tree->nodes.items[view->walk.nodes[i]];
		int64_t weight = running_sum_add(&sum, node->self, view->unit);

		if (!array_extend(&folder->ends, (size_t)node->depth + 1))
			return fail_memory(view->error);
		folder->path.size = folder->ends.items[node->depth - 1];
		add_frame(folder, stack_tree_name(view->tree, view->walk.nodes[i]));
		folder->ends.items[node->depth] = folder->path.size;
		if (folder->path.failed || folder->name.failed)
			return fail_memory(view->error);
		if (!weight)
			continue;
		buffer_add_text(&output->buffer, buffer_text(&folder->path));
		buffer_add_byte(&output->buffer, ' ');
		buffer_add_i64(&output->buffer, weight);
		buffer_add_byte(&output->buffer, '\n');
		if (output_flush_if_full(output) < 0)
			return -1;
	}
	return 0;
}

int stacks_write_folded(const struct stack_view *view, struct output *output)
{
	struct folder folder = { .view = view };
	int status = write_lines(&folder, output);

	buffer_release(&folder.path);
	array_release(&folder.ends);
	buffer_release(&folder.name);
	return status;
}
