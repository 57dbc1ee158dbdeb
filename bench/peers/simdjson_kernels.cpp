// Counts and sums a Kineto trace's kernels by name with simdjson On-Demand, and prints the sum of
// the rows in the JSON form of kstats.
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <string_view>
#include <unordered_map>

#include <simdjson.h>

struct row {
	int64_t count;
	int64_t total_ns;
};

int main(int argc, char **argv)
{
	if (argc != 2) {
		fputs("usage: simdjson_kernels TRACE\n", stderr);
		return 2;
	}

	simdjson::padded_string text = simdjson::padded_string::load(argv[1]);
	simdjson::ondemand::parser parser;
	simdjson::ondemand::document trace = parser.iterate(text);
	std::unordered_map<std::string_view, row> rows;

	for (simdjson::ondemand::object event : trace["traceEvents"]) {
		std::string_view category;

		if (event["cat"].get(category) || category != "kernel")
			continue;

		row &kernel = rows[std::string_view(event["name"])];

		kernel.count++;
		kernel.total_ns += std::llround(double(event["dur"]) * 1000);
	}

	row all = {};

	for (const auto &[name, kernel] : rows) {
		all.count += kernel.count;
		all.total_ns += kernel.total_ns;
	}
	printf("[{\"count\": %" PRId64 ", \"total_ns\": %" PRId64 "}]\n", all.count, all.total_ns);
}
