#include "cli/cli.h"

/* What PyTorch's table() takes as sort_by. */
static const struct cli_alias pytorch_keys[] = {
	{ "self_cpu_time_total", "self_cpu_ns" },
	{ "cpu_time_total", "cpu_ns" },
	{ "cpu_time", "cpu_mean_ns" },
	{ "self_device_time_total", "self_device_ns" },
	{ "self_cuda_time_total", "self_device_ns" },
	{ "self_xpu_time_total", "self_device_ns" },
	{ "device_time_total", "device_ns" },
	{ "cuda_time_total", "device_ns" },
	{ "xpu_time_total", "device_ns" },
	{ "device_time", "device_mean_ns" },
	{ "cuda_time", "device_mean_ns" },
	{ "xpu_time", "device_mean_ns" },
	{ "self_cpu_memory_usage", "self_cpu_bytes" },
	{ "cpu_memory_usage", "cpu_bytes" },
	{ "self_device_memory_usage", "self_device_bytes" },
	{ "self_cuda_memory_usage", "self_device_bytes" },
	{ "self_xpu_memory_usage", "self_device_bytes" },
	{ "device_memory_usage", "device_bytes" },
	{ "cuda_memory_usage", "device_bytes" },
	{ "xpu_memory_usage", "device_bytes" },
	{ "key", "name" },
	{ "input_shapes", "shape" },
	{ 0 },
};

int main(int argc, char **argv)
{
	struct mltrace_ops_options options = { .size = sizeof(options) };
	const struct cli_option own[] = {
		{ "by", "KEYS", "split each name's row by these keys, such as shape or stack",
		  .commas = &options.by },
		{ "layer-depth", "N", "cut the key layer to its first N parts",
		  .count = &options.layer_depth },
		{ "stack-depth", "N", "split by the innermost N Python frames; by default, 5",
		  .number = &options.stack_depth },
		{ "top-level", NULL, "count only spans that no other of the chosen kinds encloses",
		  .flag = &options.top_level },
		{ "total", NULL, "add all names up in one row", .flag = &options.total },
		{ "name-width", "N", "cut names in the table to N cells; by default, 55",
		  .number = &options.name_width, .last_wins = true },
		{ "shape-width", "N", "likewise for shapes; by default, 80",
		  .number = &options.shape_width, .last_wins = true },
		{ "stack-width", "N", "likewise for stacks; by default, 75",
		  .number = &options.stack_width, .last_wins = true },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "opstats",
		.purpose = "Show each op's time on the host and the device, as PyTorch's "
			   "key_averages() does, from a saved trace. --sort also takes PyTorch's "
			   "keys, such as cuda_time_total.",
		.groups = CLI_QUESTION | CLI_STATE,
		.options = own,
		.column = mltrace_ops_column,
		.aliases = pytorch_keys,
		.examples =
			"opstats --sort self_cuda_time_total --top 10 trace.json.gz\n"
			"opstats --by shape --name 'aten::(add)?mm' --format csv trace.json.gz\n"
			"opstats --kind python host.xplane.pb\n",
	};
	struct mltrace_table *table;
	struct cli cli;

	cli_start(&cli, &tool, argc, argv);

	int result = mltrace_ops(cli.handle, &options, &table);

	return cli_finish(&cli, cli_print(&cli, result, table));
}
