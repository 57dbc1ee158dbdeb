/* A report as one HTML page: its findings as markup, and its tables as data for the scripts. */
#include <math.h>

#include "base/options.h"
#include "embedded/write/report/charts.js.h"
#include "embedded/write/report/head.html.h"
#include "embedded/write/report/limits.js.h"
#include "embedded/write/report/page.css.h"
#include "embedded/write/report/plots.js.h"
#include "embedded/write/report/sections.js.h"
#include "embedded/write/report/tables.js.h"
#include "result/report.h"
#include "trace/session.h"
#include "write/escape.h"
#include "write/output.h"
#include "write/stacks/flame_graph.h"
#include "write/suffix.h"

/* With the findings and the scripts, these limits come to less than 5 MB. */
#define CELL_BYTES_MAX 1000
#define FINDING_NAME_BYTES_MAX 120
#define PART_ROWS_MAX 2000
#define NOTES_MAX 6
#define NOTE_BYTES_MAX 200
#define FLAME_KB 400

static const struct {
	const char *name; /* for sections.js */
	size_t most_kb;
} parts[PART_COUNT] = {
	[PART_FILES] = { "files", 200 },
	[PART_OVERALL] = { "overall", 10 },
	[PART_STEPS] = { "steps", 300 },
	[PART_DEVICES] = { "devices", 300 },
	[PART_TIMELINE] = { "timeline", 500 },
	[PART_IDLE_BY_HOST] = { "idleByHost", 100 },
	[PART_GAPS] = { "gaps", 100 },
	[PART_STRAGGLERS] = { "stragglers", 100 },
	[PART_CLASSES] = { "classes", 10 },
	[PART_KERNELS] = { "kernels", 600 },
	[PART_OPS] = { "ops", 400 },
	[PART_MODES] = { "modes", 10 },
	[PART_EAGER_OPS] = { "eagerOps", 100 },
	[PART_COMPILE] = { "compile", 100 },
	[PART_FRAMES] = { "frames", 100 },
	[PART_GAINS] = { "gains", 20 },
	[PART_PATH] = { "path", 100 },
	[PART_PIECES] = { "pieces", 80 },
	[PART_SYNCS] = { "syncs", 40 },
	[PART_ROOF] = { "roof", 160 },
	[PART_COMMS] = { "comms", 40 },
	[PART_POOLS] = { "pools", 40 },
	[PART_LEVELS] = { "levels", 200 },
	[PART_OWNERS] = { "owners", 60 },
	[PART_LAYER_OWNERS] = { "layerOwners", 80 },
	[PART_LAYERS] = { "layers", 100 },
	[PART_HOST_LAYERS] = { "hostLayers", 80 },
	[PART_WARNINGS] = { "warnings", 100 },
};

struct page {
	struct buffer *out;
	struct buffer scratch;
};

/* Cut to a length, with the characters that would reorder or hide text spelt out. */
static struct text shown(struct page *page, struct text text, size_t most)
{
	size_t size = text.size < most ? text.size : most;

	while (size && size < text.size && (text.data[size] & 0xC0) == 0x80)
		size--;
	page->scratch.size = 0;
	escape_terminal(&page->scratch, (struct text){ text.data, size });
	if (size < text.size)
		buffer_add_string(&page->scratch, "…");
	return buffer_text(&page->scratch);
}

static void add_element(struct page *page, const char *tag, struct text text, size_t most)
{
	if (!text.size)
		return;
	buffer_printf(page->out, "<%s>", tag);
	escape_html(page->out, shown(page, text, most));
	buffer_printf(page->out, "</%s>", tag);
}

static void add_commands(struct page *page, struct text commands)
{
	for (struct text command; text_split(&commands, '\0', &command);)
		add_element(page, "kbd", command, SIZE_MAX);
}

static void add_findings(struct page *page, const struct finding *first, const struct finding *end,
			 const char *opening)
{
	struct buffer *out = page->out;

	if (first == end)
		return;
	buffer_printf(out, "%s<ol>\n", opening);
	for (const struct finding *finding = first; finding < end; finding++) {

		buffer_printf(out, "<li class=\"%s\"><h3>",
			      finding->is_problem ? "problem" : "fact");
		escape_html(out, buffer_text(&finding->before));
		add_element(page, "code", buffer_text(&finding->name), FINDING_NAME_BYTES_MAX);
		escape_html(out, buffer_text(&finding->after));
		buffer_add_string(out, "</h3>");
		add_element(page, "strong", buffer_text(&finding->saving), SIZE_MAX);
		add_element(page, "p", buffer_text(&finding->detail), SIZE_MAX);
		add_commands(page, buffer_text(&finding->commands));
		buffer_add_string(out, "</li>\n");
	}
	buffer_add_string(out, "</ol></section>\n");
}

static void add_verdicts(struct page *page, const struct mltrace_report *report)
{
	const struct finding *end = report->findings + report->finding_count;
	const struct finding *rest = report->findings;

	while (rest < end && rest->saving.size)
		rest++;
	for (int turn = 0; turn < 2; turn++) {
		if (turn == report->is_unsound)
			add_findings(
				page, report->findings, rest,
				"<section id=\"gains\"><h2>What to change</h2><p class=\"note\">Each saving is from a replay of the trace with that one change, so they do not add up.</p>");
		else
			add_findings(page, rest, end, "<section id=\"findings\"><h2>Findings</h2>");
	}
}

static int add_flames(struct page *page, const struct mltrace_report *report, struct error *error)
{
	if (!report->flames[0].tree && !report->flames[1].tree)
		return 0;
	buffer_add_string(page->out, "<section id=\"flames\"><h2>Flame graphs</h2>\n");
	for (size_t i = 0; i < COUNT_OF(report->flames); i++) {
		const struct flame *flame = &report->flames[i];

		if (!flame->tree)
			continue;
		if (flame_graph_add(page->out, flame->tree, (size_t)FLAME_KB * 1000, error) < 0)
			return -1;
		add_commands(page, buffer_text(&flame->command));
	}
	buffer_add_string(page->out, "</section>\n");
	return 0;
}

static void add_cell(struct page *page, const struct mltrace_table *table, size_t row,
		     size_t column, size_t most)
{
	const struct mltrace_column *type = mltrace_table_column(table, column);

	if (mltrace_table_is_null(table, row, column))
		buffer_add_string(page->out, "null");
	else if (type->type == MLTRACE_TEXT)
		escape_json_in_html(page->out, shown(page, table_text(table, row, column), most));
	else if (column_is_real(type))
		escape_json_real(page->out,
				 round(mltrace_table_real(table, row, column) * 1e4) / 1e4);
	else
		buffer_add_i64(page->out, mltrace_table_integer(table, row, column));
}

static void add_columns(struct buffer *out, const struct mltrace_table *table)
{
	const struct mltrace_column *column;

	for (size_t i = 0; (column = mltrace_table_column(table, i)); i++) {
		buffer_printf(out, "%s[\"%s\",%s,", i ? "," : "", column->name,
			      column->type == MLTRACE_TEXT ? "true" : "false");
		escape_json_in_html(out, text_of(column->help));
		buffer_add_byte(out, ']');
	}
}

/* As many of the first rows as fit. */
static void add_rows(struct page *page, const struct mltrace_table *table, enum part_id id)
{
	struct buffer *out = page->out;
	size_t end = out->size + parts[id].most_kb * 1000;
	size_t most = id == PART_TIMELINE ? SIZE_MAX : CELL_BYTES_MAX;

	for (size_t row = 0; row < mltrace_table_rows(table) && row < PART_ROWS_MAX; row++) {
		size_t start = out->size;

		buffer_add_string(out, row ? ",\n[" : "\n[");
		for (size_t column = 0; mltrace_table_column(table, column); column++) {
			buffer_add_string(out, column ? "," : "");
			add_cell(page, table, row, column, most);
		}
		buffer_add_byte(out, ']');
		if (out->size > end) {
			out->size = start;
			return;
		}
	}
}

static void add_notes(struct page *page, struct text footer)
{
	struct text line;

	for (int i = 0; i < NOTES_MAX && text_split(&footer, '\n', &line) && line.size; i++) {
		buffer_add_string(page->out, i ? "," : "");
		escape_json_in_html(page->out, shown(page, line, NOTE_BYTES_MAX));
	}
}

static void add_data(struct page *page, const struct mltrace_report *report)
{
	struct buffer *out = page->out;
	const char *comma = "";

	buffer_add_string(out, "<script id=\"data\" type=\"application/json\">{");
	for (enum part_id id = 0; id < PART_COUNT; id++) {
		const struct part *part = &report->parts[id];

		if (!part->table)
			continue;
		buffer_printf(out, "%s\n\"%s\":{\"count\":%zu,\"command\":", comma, parts[id].name,
			      mltrace_table_rows(part->table));
		escape_json_in_html(out, shown(page, buffer_text(&part->command), SIZE_MAX));
		buffer_add_string(out, ",\"notes\":[");
		add_notes(page, table_footer(part->table));
		buffer_add_string(out, "],\"columns\":[");
		add_columns(out, part->table);
		buffer_add_string(out, "],\"rows\":[");
		add_rows(page, part->table, id);
		buffer_add_string(out, "]}");
		comma = ",";
	}
	buffer_add_string(out, "}</script>\n");
}

static int add_page(struct page *page, const struct mltrace_report *report, struct error *error)
{
	struct buffer *out = page->out;

	buffer_add_text(out, embedded_head_html());
	add_element(page, "title", buffer_text(&report->title), CELL_BYTES_MAX);
	buffer_add_string(out, "\n<style>\n");
	buffer_add_text(out, embedded_page_css());
	buffer_add_string(out, "</style>\n<body>\n<header>");
	add_element(page, "h1", buffer_text(&report->title), CELL_BYTES_MAX);
	buffer_add_string(out, "</header>\n<main>\n");
	add_verdicts(page, report);
	buffer_add_string(out, "<noscript>The charts and tables need JavaScript.</noscript>\n");
	if (add_flames(page, report, error) < 0)
		return -1;
	buffer_printf(out, "</main>\n<footer>Made by mltrace-report %s</footer>\n",
		      mltrace_version());
	buffer_add_string(
		out,
		"<template><svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\"></svg></template>\n");
	add_data(page, report);
	buffer_add_string(out, "<script type=\"module\">\n");
	buffer_add_text(out, embedded_tables_js());
	buffer_add_text(out, embedded_charts_js());
	buffer_add_text(out, embedded_plots_js());
	buffer_add_text(out, embedded_limits_js());
	buffer_add_text(out, embedded_sections_js());
	buffer_add_string(out, "</script>\n");
	flame_graph_add_assets(out);
	return page->scratch.failed ? fail_memory(error) : 0;
}

int mltrace_report_write(struct mltrace *handle, const struct mltrace_report *report,
			 const struct mltrace_report_write_options *options)
{
	struct mltrace_report_write_options given;
	struct output output = { 0 };
	struct page page = { .out = &output.buffer };
	bool failed = options_copy(&given, sizeof(given), options, &handle->error) < 0 ||
		      suffix_check(given.path, "html", &handle->error) < 0 ||
		      output_open(&output, handle, given.path, 0) < 0 ||
		      add_page(&page, report, &handle->error) < 0;

	buffer_release(&page.scratch);
	return session_result(handle, output_close(&output, -failed));
}
