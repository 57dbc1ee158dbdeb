/* Writing a stack tree in the format that the user chose. */
#include "base/options.h"
#include "embedded/write/stacks/flame_page.html.h"
#include "trace/session.h"
#include "write/stacks/flame_graph.h"
#include "write/stacks/stack_view.h"
#include "write/suffix.h"

#define PAGE_BYTES_MAX ((size_t)8 << 20)

static int write_page(const struct stack_view *view, struct output *output)
{
	buffer_add_text(&output->buffer, embedded_flame_page_html());
	if (flame_graph_add(&output->buffer, view->tree, PAGE_BYTES_MAX, view->error) < 0)
		return -1;
	flame_graph_add_assets(&output->buffer);
	return 0;
}

static const struct stack_format {
	const char *name;
	unsigned flags;
	int (*write)(const struct stack_view *view, struct output *output);
} formats[] = {
	{ "folded", 0, stacks_write_folded },
	{ "pprof", OUTPUT_BINARY | OUTPUT_GZIP, stacks_write_pprof },
	{ "html", 0, write_page },
};

static const struct stack_format *find_format(const struct mltrace_stack_tree_options *options,
					      struct error *error)
{
	const char *offered = options->format ? options->format : "folded,pprof,html";
	struct text name = suffix_choose(options->path, offered, error);

	for (const struct stack_format *at = formats; at < formats + COUNT_OF(formats); at++)
		if (options->format ? !strcmp(offered, at->name) : text_is(name, at->name))
			return name.size ? at : NULL;
	if (options->format)
		fail_usage(error, "--to '%s': choose from folded, pprof, html", offered);
	return NULL;
}

static int write_view(struct mltrace *session, struct stack_view *view,
		      const struct mltrace_stack_tree_options *options)
{
	const struct stack_format *format = find_format(options, view->error);
	struct output output;

	if (!format)
		return -1;
	if (options->unit && !strcmp(options->unit, "ns"))
		view->unit = PICOS_PER_NS;
	else if (options->unit && strcmp(options->unit, "us") != 0)
		return fail_usage(view->error, "--unit '%s': choose from us, ns", options->unit);
	if (stack_walk_make(&view->walk, view->tree, view->error) < 0)
		return -1;
	if (picos_round_ns(view->walk.totals[STACK_ROOT]) > INT64_MAX)
		return fail(view->error,
			    "the total is beyond 292 years, so the trace's times cannot be right");

	int status = output_open(&output, session, options->path, format->flags);

	return output_close(&output, status < 0 ? status : format->write(view, &output));
}

int mltrace_stack_tree_write(struct mltrace *handle, const struct mltrace_stack_tree *tree,
			     const struct mltrace_stack_tree_options *options)
{
	struct stack_view view = { .tree = tree, .unit = PICOS_PER_US, .error = &handle->error };
	struct mltrace_stack_tree_options given;
	int status = options_copy(&given, sizeof(given), options, &handle->error);

	if (!status)
		status = write_view(handle, &view, &given);
	stack_walk_release(&view.walk);
	return session_result(handle, status);
}
