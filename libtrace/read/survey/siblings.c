#include "read/survey/siblings.h"

#include "read/format.h"
#include "read/nsight/report.h"

/* From the most complete, which is read. Those from the kernels on make up a set. */
enum role {
	ROLE_DATABASE,
	ROLE_REPORT,
	ROLE_JSON,
	ROLE_KERNELS,
	ROLE_TABLE,
	ROLE_AGENTS,
	ROLE_PERFETTO,
	ROLE_SUMMARY,
	ROLE_NONE,
};

static const struct ending {
	const char *text;
	const struct format *format;
	enum role role;
} endings[] = {
	{ ".sqlite", &format_sqlite, ROLE_DATABASE },
	{ ".nsys-rep", &format_nsight_report, ROLE_REPORT },
	{ ".qdrep", &format_nsight_report, ROLE_REPORT },
	{ "results.db", &format_sqlite, ROLE_DATABASE },
	{ "results.json", &format_rocprof_json, ROLE_JSON },
	{ "results.pftrace", &format_perfetto, ROLE_PERFETTO },
	{ "kernel_trace.csv", &format_rocprof_csv, ROLE_KERNELS },
	{ "memory_copy_trace.csv", &format_rocprof_csv, ROLE_TABLE },
	{ "regions_trace.csv", &format_rocprof_csv, ROLE_TABLE },
	{ "api_trace.csv", &format_rocprof_csv, ROLE_TABLE },
	{ "agent_info.csv", &format_rocprof_csv, ROLE_AGENTS },
	{ "memory_allocation_trace.csv", NULL, ROLE_SUMMARY },
	{ "scratch_memory_trace.csv", NULL, ROLE_SUMMARY },
	{ "counter_collection.csv", NULL, ROLE_SUMMARY },
	{ "memory_copy_stats.csv", NULL, ROLE_SUMMARY },
	{ "memory_allocation_stats.csv", NULL, ROLE_SUMMARY },
	{ "scratch_memory_stats.csv", NULL, ROLE_SUMMARY },
	{ "kernel_stats.csv", NULL, ROLE_SUMMARY },
	{ "domain_stats.csv", NULL, ROLE_SUMMARY },
	{ "api_stats.csv", NULL, ROLE_SUMMARY },
};

struct sibling {
	struct look *look;
	enum role role;
	struct text run; /* its path up to the ending */
};

static struct sibling sibling_of(struct look *look)
{
	struct text path = name_without_compression(look->entry->path);

	for (const struct ending *ending = endings; ending < endings + COUNT_OF(endings);
	     ending++) {
		if (!text_ends(path, ending->text))
			continue;

		/* A table that is empty or overwritten is still a part of its set, which then says
		 * so. */
		bool is_lost_table = ending->format == &format_rocprof_csv && !look->format &&
				     ending->role == ROLE_TABLE;

		if (look->entry->is_dropped ||
		    (!is_lost_table && (look->format != ending->format ||
					(look->format && look->verdict != VERDICT_TRACE &&
					 ending->role != ROLE_REPORT))))
			break;
		path.size -= strlen(ending->text);
		/* "hip_" of "hip_api_trace.csv" */
		if (text_starts(text_of(ending->text), "api_") && text_ends(path, "_"))
			do
				path.size--;
			while (path.size && path.data[path.size - 1] >= 'a' &&
			       path.data[path.size - 1] <= 'z');
		return (struct sibling){ look, ending->role, path };
	}
	return (struct sibling){ .role = ROLE_NONE };
}

static bool is_of_set(enum role role)
{
	return role >= ROLE_KERNELS && role <= ROLE_AGENTS;
}

static bool is_better(const struct sibling *one, const struct sibling *best)
{
	const struct sibling *report = one->role == ROLE_REPORT ? one : best;
	const struct sibling *export = one->role == ROLE_REPORT ? best : one;

	/* Agents alone are no trace. */
	if (one->role == ROLE_AGENTS || one->role == ROLE_SUMMARY || !one->look->format)
		return false;
	if (!best->look)
		return true;
	/* An export that is older than its report is of an earlier run. */
	if (report->role == ROLE_REPORT && export->role == ROLE_DATABASE &&
	    entry_compare_age(export->look->entry, report->look->entry) < 0 && nsys_is_installed())
		return one == report;
	return one->role < best->role;
}

struct runs {
	struct names names;
	ARRAY(struct sibling) best;
	struct names parts; /* by path, less any compression */
};

static int consider(struct runs *runs, struct look *look, struct error *error)
{
	struct sibling sibling = sibling_of(look);
	uint32_t run;

	if (sibling.role == ROLE_NONE)
		return 0;
	if (names_intern(&runs->names, sibling.run, &run, error) < 0)
		return -1;
	if (!array_extend(&runs->best, run + (size_t)1))
		return fail_memory(error);
	if (is_better(&sibling, &runs->best.items[run]))
		runs->best.items[run] = sibling;
	return 0;
}

/* 1 if it is a part of a set, 0 or -1. */
static int settle(struct runs *runs, struct look *look, struct arena *arena, struct error *error)
{
	struct sibling sibling = sibling_of(look);
	struct entry *entry = look->entry;
	uint32_t number;

	if (sibling.role == ROLE_NONE || !names_find(&runs->names, sibling.run, &number) ||
	    number >= runs->best.count)
		return 0;

	const struct sibling *best = &runs->best.items[number];

	if (!best->look) {
		entry->is_dropped = sibling.role == ROLE_AGENTS && !entry->is_expected;
		return 0;
	}
	if (best->look == look)
		return 0;
	if (is_of_set(sibling.role) && is_of_set(best->role) && sibling.role != ROLE_KERNELS) {
		int is_new =
			text_equal(name_without_compression(entry->path),
				   name_without_compression(best->look->entry->path))
				? 0
				: names_intern(&runs->parts, name_without_compression(entry->path),
					       &number, error);

		look->lead = is_new ? best->look : NULL;
		if (is_new)
			return is_new;
	}
	entry->is_dropped = true;
	if (sibling.role == ROLE_SUMMARY || sibling.role == ROLE_TABLE ||
	    sibling.role == ROLE_AGENTS)
		return 0;
	return entry_remark(entry, arena, error,
			    "skipped as the same run as %s; name it alone to read it",
			    best->look->entry->name);
}

int siblings_choose(const struct looks *looks, struct arena *arena, struct error *error)
{
	struct runs runs = { 0 };
	bool has_set = false;
	int status = 0;

	for (size_t i = 0; i < looks->list.count && status >= 0; i++)
		status = consider(&runs, looks->list.items[i], error);
	for (size_t i = 0; i < looks->list.count && status >= 0; i++) {
		status = settle(&runs, looks->list.items[i], arena, error);
		has_set |= status > 0;
	}
	names_release(&runs.names);
	names_release(&runs.parts);
	array_release(&runs.best);
	return status < 0 ? -1 : has_set;
}
