#include "base/options.h"
#include "trace/session.h"
#include "write/suffix.h"
#include "write/table/table_view.h"

static const struct table_format {
	const char *name;
	int (*write)(const struct table_view *view, struct output *output);
} formats[] = {
	{ "table", table_write_aligned },     { "csv", table_write_csv },
	{ "tsv", table_write_tsv },           { "json", table_write_json },
	{ "jsonl", table_write_jsonl },       { "json-table", table_write_json_table },
	{ "markdown", table_write_markdown },
};

static const struct table_format *find_format(const struct mltrace_print_options *options,
					      struct error *error)
{
	const char *offered =
		options->format ? options->format : "table,csv,tsv,json,jsonl,markdown";
	struct text name = suffix_choose(options->path, offered, error);

	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (options->format ? !strcmp(offered, formats[i].name)
				    : text_is(name, formats[i].name))
			return name.size ? &formats[i] : NULL;
	if (options->format)
		fail_usage(
			error,
			"--format '%s': choose from table, csv, tsv, json, jsonl, json-table, markdown",
			offered);
	return NULL;
}

static int print(struct mltrace *session, struct table_view *view)
{
	const struct mltrace_print_options *options = &view->options;
	const struct table_format *format = find_format(options, view->error);
	struct output output;

	if (!format ||
	    table_pick_columns(view->table, options->columns, &view->columns, view->error) < 0)
		return -1;
	view->rows = mltrace_table_rows(view->table);
	if (options->top && options->top < view->rows)
		view->rows = options->top;

	int status = output_open(&output, session, options->path, 0);

	return output_close(&output, status < 0 ? status : format->write(view, &output));
}

int mltrace_table_print(struct mltrace *handle, const struct mltrace_table *table,
			const struct mltrace_print_options *options)
{
	struct table_view view = { .table = table,
				   .threads = handle->input.threads,
				   .error = &handle->error };

	if (options_copy(&view.options, sizeof(view.options), options, view.error) < 0)
		return handle->error.code;
	return session_result(handle, print(handle, &view));
}
