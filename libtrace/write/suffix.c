#include "write/suffix.h"

#include "base/array.h"
#include "write/output.h"

struct promise {
	const char *suffixes;
	const char *formats;
};

/* The first match counts. Any other suffix promises nothing. Ways of packing come last. */
static const struct promise promises[] = {
	{ ".json", "chrome,json,json-table" },
	{ ".jsonl .ndjson", "jsonl" },
	{ ".csv", "csv" },
	{ ".tsv", "tsv" },
	{ ".txt", "table,csv,tsv,json,jsonl,json-table,markdown,folded,chrome" },
	{ ".pftrace .perfetto-trace", "perfetto" },
	{ ".xplane.pb", "xplane" },
	{ ".paddle_trace.pb", "" },
	{ ".pb", "xplane,perfetto,pprof" },
	{ ".pprof", "pprof" },
	{ ".folded .collapsed", "folded" },
	{ ".html .htm", "html" },
	{ ".state", "state" },
	{ ".md .markdown", "markdown" },
	{ ".tex .xml .yaml .yml .toml .svg .png .jpg .jpeg .pdf .xls .xlsx .ods "
	  ".parquet .arrow .feather .pkl .pickle .npy .npz .h5 .sqlite .sqlite3 .db .nsys-rep "
	  ".ncu-rep .riegeli .hatchet",
	  "" },
	{ ".tar .tgz .txz .tbz2 .tzst .zip .7z .rar .lz4 .lz .lzma .lzo .br .z .gzip .zstd .bzip2 "
	  ".gz .xz .zst .bz2",
	  "" },
};

static const struct promise *find_promise(struct text name, struct text *suffix)
{
	for (const struct promise *at = promises; at < promises + COUNT_OF(promises); at++)
		for (struct text rest = text_of(at->suffixes); text_split(&rest, ' ', suffix);)
			if (text_ends_in_any_case(name, *suffix))
				return at;
	return NULL;
}

static bool allows(const struct promise *promise, struct text format)
{
	for (struct text rest = text_of(promise->formats), one; text_split(&rest, ',', &one);)
		if (text_equal(one, format))
			return true;
	return false;
}

static const char *advice(const struct promise *promise, const char *formats)
{
	bool is_trace = !strcmp(formats, "chrome") || !strcmp(formats, "xplane");

	if (promise == &promises[COUNT_OF(promises) - 1])
		return "; one of .gz, .xz, .zst and .bz2 compresses";
	for (struct text rest = TEXT("chrome,perfetto,xplane,csv,jsonl"), one;
	     is_trace && text_split(&rest, ',', &one);)
		if (allows(promise, one))
			return "; mltrace-convert changes the format";
	return "";
}

struct text suffix_choose(const char *path, const char *formats, struct error *error)
{
	struct text suffix;
	const struct promise *promise = find_promise(output_plain_name(path), &suffix);
	struct text rest = text_of(formats);
	struct text format = { 0 };
	struct text chosen = { 0 };
	size_t fitting = 0;

	text_split(&rest, ',', &format);
	if (!promise || allows(promise, format))
		return format;
	while (text_split(&rest, ',', &format))
		if (allows(promise, format) && !fitting++)
			chosen = format;
	if (fitting == 1)
		return chosen;
	if (fitting)
		fail_usage(error, "%s: %.*s may be one of several formats: choose with --to", path,
			   TEXT_ARGS(suffix));
	else
		fail_usage(error, "%s: the name says %.*s, but the format would be %s%s%s", path,
			   TEXT_ARGS(suffix), strchr(formats, ',') ? "one of " : "", formats,
			   advice(promise, formats));
	return (struct text){ 0 };
}
