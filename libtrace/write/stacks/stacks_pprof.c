/* pprof's perftools.profiles.Profile, with one function and one location for each name. */
#include "base/wire_write.h"
#include "write/escape.h"
#include "write/stacks/stack_view.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT = 2,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	LOCATION_ID = 1,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
};

/* The first strings. Names follow, and a name's place is also its function's and location's id. */
enum {
	STRING_EMPTY,
	STRING_COUNT,
	STRING_METRIC,
	STRING_NANOSECONDS,
	STRING_FIRST_NAME,
};

static void add_sample_type(struct buffer *out, uint64_t type, uint64_t unit)
{
	size_t opened = wire_open(out, PROFILE_SAMPLE_TYPE);

	wire_put_uint(out, VALUE_TYPE_TYPE, type);
	wire_put_uint(out, VALUE_TYPE_UNIT, unit);
	wire_close(out, opened);
}

/* Viewers show the last type first. */
static void add_header(struct buffer *out, const char *metric)
{
	const char *strings[STRING_FIRST_NAME] = { [STRING_EMPTY] = "",
						   [STRING_COUNT] = "count",
						   [STRING_METRIC] = metric,
						   [STRING_NANOSECONDS] = "nanoseconds" };

	add_sample_type(out, STRING_COUNT, STRING_COUNT);
	add_sample_type(out, STRING_METRIC, STRING_NANOSECONDS);
	for (size_t i = 0; i < COUNT_OF(strings); i++)
		wire_put_bytes(out, PROFILE_STRING, text_of(strings[i]));
}

/* With a system name, pprof would strip templates and so merge different kernels. */
static void add_function(struct buffer *out, uint32_t id, struct text name)
{
	size_t opened = wire_open(out, PROFILE_STRING);

	escape_terminal(out, name);
	wire_close(out, opened);

	opened = wire_open(out, PROFILE_FUNCTION);
	wire_put_uint(out, FUNCTION_ID, id);
	wire_put_uint(out, FUNCTION_NAME, id);
	wire_close(out, opened);

	opened = wire_open(out, PROFILE_LOCATION);
	wire_put_uint(out, LOCATION_ID, id);

	size_t line = wire_open(out, LOCATION_LINE);

	wire_put_uint(out, LINE_FUNCTION, id);
	wire_close(out, line);
	wire_close(out, opened);
}

static void add_sample(struct buffer *out, const struct stack_node *nodes, const uint32_t *ids,
		       uint32_t leaf, int64_t time)
{
	size_t sample = wire_open(out, PROFILE_SAMPLE);
	size_t list = wire_open(out, SAMPLE_LOCATIONS);

	for (uint32_t node = leaf; node != STACK_ROOT; node = nodes[node].parent)
		wire_add_varint(out, ids[nodes[node].name]);
	wire_close(out, list);
	list = wire_open(out, SAMPLE_VALUES);
	wire_add_varint(out, nodes[leaf].count);
	wire_add_varint(out, (uint64_t)time);
	wire_close(out, list);
	wire_close(out, sample);
}

int stacks_write_pprof(const struct stack_view *view, struct output *output)
{
	const struct stack_node *nodes = view->tree->nodes.items;
	uint32_t *ids = calloc(names_count(&view->tree->names) + 1, sizeof(*ids));
	uint32_t next_id = STRING_FIRST_NAME;
	struct running_sum sum = { 0 };
	int status = 0;

	if (!ids)
		return fail_memory(view->error);
	add_header(&output->buffer, view->tree->metric);
	for (size_t i = 0; i < view->walk.count && !status; i++) {
		uint32_t node = view->walk.nodes[i];
		uint32_t *id = &ids[nodes[node].name];
		int64_t time = running_sum_add(&sum, nodes[node].self, PICOS_PER_NS);

		if (!*id) {
			*id = next_id++;
			add_function(&output->buffer, *id, stack_tree_name(view->tree, node));
		}
		if (time || nodes[node].count)
			add_sample(&output->buffer, nodes, ids, node, time);
		status = output_flush_if_full(output);
	}
	free(ids);
	return status;
}
