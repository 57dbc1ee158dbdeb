/* The table format that people read: scaled units in columns that fit the terminal. */
#include <locale.h>

#include "base/human.h"
#include "base/platform.h"
#include "write/escape.h"
#include "write/table/elide.h"
#include "write/table/table_cells.h"
#include "write/table/table_view.h"

enum {
	GAP = 2,
	/* Text up to this width is a label, which keeps its place and is cut last. */
	LABEL_WIDTH = 24,
};

struct field {
	size_t column;
	const struct mltrace_column *about;
	size_t natural_width;
	size_t widest; /* what it may take of that */
	size_t width;
	struct elision elision; /* if the two differ */
};

struct layout {
	const struct table_view *view;
	struct field fields[TABLE_COLUMNS_MAX];
	size_t count;
	struct buffer cell;
};

static bool is_text(const struct field *field)
{
	return field->about->type == MLTRACE_TEXT;
}

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

static struct text whole_cell(struct layout *layout, const struct field *field, size_t row)
{
	layout->cell.size = 0;
	table_add_cell(&layout->cell, layout->view->table, row, field->column);
	return buffer_text(&layout->cell);
}

static struct text title(struct layout *layout, const struct field *field)
{
	layout->cell.size = 0;
	table_add_title(&layout->cell, field->about);
	return buffer_text(&layout->cell);
}

static void measure(struct layout *layout)
{
	const struct table_view *view = layout->view;
	const struct table_look *look = table_look(view->table);
	bool follows_look = look->count && !view->options.columns;

	layout->count = follows_look ? look->count : view->columns.count;
	for (size_t i = 0; i < layout->count; i++) {
		struct field *field = &layout->fields[i];

		field->column = follows_look ? look->columns[i] : view->columns.index[i];
		field->widest =
			look->widths[field->column] ? look->widths[field->column] : SIZE_MAX;
		if (field->widest < ELIDE_WIDTH_MIN)
			field->widest = ELIDE_WIDTH_MIN;
		field->about = mltrace_table_column(view->table, field->column);
		field->natural_width = terminal_width(title(layout, field));
	}
	for (size_t row = 0; row < view->rows; row++) {
		table_prefetch(view->table, row);
		for (size_t i = 0; i < layout->count; i++) {
			struct field *field = &layout->fields[i];
			size_t width = terminal_width(whole_cell(layout, field, row));

			if (width > field->natural_width)
				field->natural_width = width;
		}
	}
}

/* Labels and numbers come first, then long text, then the name. */
static int lateness(const struct field *field)
{
	if (!strcmp(field->about->name, "name"))
		return 2;
	return is_text(field) && field->natural_width > LABEL_WIDTH;
}

static void arrange(struct layout *layout)
{
	struct field *fields = layout->fields;

	for (size_t i = 1; i < layout->count; i++) {
		struct field moved = fields[i];
		size_t at = i;

		for (; at && lateness(&fields[at - 1]) > lateness(&moved); at--)
			fields[at] = fields[at - 1];
		fields[at] = moved;
	}
}

/* Gives text at most `limit` cells, and returns the width of a line. */
static size_t limit_text(struct layout *layout, size_t limit)
{
	size_t total = 0;

	for (size_t i = 0; i < layout->count; i++) {
		struct field *field = &layout->fields[i];

		field->width = smaller(field->natural_width,
				       is_text(field) ? smaller(limit, field->widest) : SIZE_MAX);
		total += field->width + (i ? GAP : 0);
	}
	return total;
}

/* False if every column that is left has to stay. */
static bool drop_one(struct layout *layout)
{
	struct field *least = NULL;

	for (struct field *field = layout->fields; field < layout->fields + layout->count; field++)
		if (field->about->drop_order &&
		    !(field->about->flags & MLTRACE_COLUMN_ON_REQUEST) &&
		    !table_is_sorted_by(layout->view->table, field->column) &&
		    (!least || field->about->drop_order >= least->about->drop_order))
			least = field;
	if (!least)
		return false;
	layout->count--;
	memmove(least, least + 1,
		(size_t)(layout->fields + layout->count - least) * sizeof(*least));
	return true;
}

/* Columns are dropped until a long name has nearly half of the line; then text is cut to fit. */
static void fit(struct layout *layout, size_t width, bool may_drop)
{
	size_t enough = ELIDE_WIDTH_MIN;
	size_t too_much = width;

	if (limit_text(layout, SIZE_MAX) <= width)
		return;
	while (may_drop && limit_text(layout, width * 9 / 20) > width && drop_one(layout))
		;
	for (too_much++; enough + 1 < too_much;) {
		size_t middle = enough + (too_much - enough) / 2;

		*(limit_text(layout, middle) <= width ? &enough : &too_much) = middle;
	}
	limit_text(layout, enough);
}

static int elide(struct layout *layout, struct field *field)
{
	const struct table_view *view = layout->view;
	uint32_t id;

	for (size_t row = 0; row < view->rows; row++)
		if (names_intern(&field->elision.whole, whole_cell(layout, field, row), &id,
				 view->error) < 0)
			return -1;
	return elision_run(&field->elision, field->width, view->error);
}

static struct text shown_cell(struct layout *layout, const struct field *field, size_t row)
{
	struct text text = whole_cell(layout, field, row);
	uint32_t id;

	if (field->width < field->natural_width && names_find(&field->elision.whole, text, &id))
		return elision_text(&field->elision, id);
	return text;
}

static void add_spaces(struct buffer *out, size_t count)
{
	char *room = buffer_room(out, count);

	if (room) {
		memset(room, ' ', count);
		out->size += count;
	}
}

static void add_field(struct buffer *out, const struct layout *layout, size_t index,
		      struct text text)
{
	const struct field *field = &layout->fields[index];
	size_t padding = field->width - smaller(field->width, terminal_width(text));

	add_spaces(out, is_text(field) ? 0 : padding);
	buffer_add_text(out, text);
	if (index + 1 < layout->count) {
		add_spaces(out, GAP + (is_text(field) ? padding : 0));
		return;
	}
	while (out->size && out->data[out->size - 1] == ' ')
		out->size--;
	buffer_add_byte(out, '\n');
}

static int write_rows(struct layout *layout, struct output *output)
{
	const struct mltrace_print_options *options = &layout->view->options;

	measure(layout);
	if (!options->columns && !table_look(layout->view->table)->count)
		arrange(layout);
	fit(layout, options->width ? options->width : SIZE_MAX, !options->columns);
	for (size_t i = 0; i < layout->count; i++) {
		struct field *field = &layout->fields[i];

		if (field->width < field->natural_width && elide(layout, field) < 0)
			return -1;
		if (!options->no_header)
			add_field(&output->buffer, layout, i, title(layout, field));
	}
	for (size_t row = 0; row < layout->view->rows; row++) {
		table_prefetch(layout->view->table, row);
		for (size_t i = 0; i < layout->count; i++)
			add_field(&output->buffer, layout, i,
				  shown_cell(layout, &layout->fields[i], row));
		if (output_flush_if_full(output) < 0)
			return -1;
	}
	return 0;
}

/* Takes off a line as many whole words as fit; `width` may be 0. */
static struct text take_words(struct text *line, size_t width)
{
	const char *space =
		width && line->size > width ? find_last_byte(line->data, ' ', width + 1) : NULL;
	struct text words = space ? text_between(line->data, space) : *line;

	*line = text_from(*line, words.size + 1);
	return words;
}

static void add_lines(struct buffer *out, struct text lines, size_t width)
{
	for (struct text line; text_split(&lines, '\n', &line);) {
		do {
			escape_terminal(out, take_words(&line, width));
			buffer_add_byte(out, '\n');
		} while (line.size);
	}
}

static void add_footer(struct buffer *out, const struct table_view *view, size_t left_out)
{
	struct text footer = table_footer(view->table);

	if (left_out) {
		buffer_add_string(out, "… and ");
		human_count(out, (int64_t)left_out);
		buffer_add_string(out, left_out == 1 ? " more row\n" : " more rows\n");
	}
	if (footer.size)
		buffer_add_byte(out, '\n');
	add_lines(out, footer, view->options.width);
}

int table_write_aligned(const struct table_view *view, struct output *output)
{
	struct text report = table_report(view->table);

	if (report.size && !view->options.columns) {
		add_lines(&output->buffer, report, 0);
		add_footer(&output->buffer, view, 0);
		return 0;
	}

	struct layout layout = { .view = view };
	locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	locale_t before = uselocale(unicode);
	int status = write_rows(&layout, output);

	uselocale(before);
	if (unicode)
		freelocale(unicode);
	if (!view->options.no_header)
		add_footer(&output->buffer, view, mltrace_table_rows(view->table) - view->rows);
	output->buffer.failed |= layout.cell.failed;
	for (size_t i = 0; i < layout.count; i++)
		elision_release(&layout.fields[i].elision);
	buffer_release(&layout.cell);
	return status;
}
