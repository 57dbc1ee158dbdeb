/*
 * A name that is too long first loses its C++ namespaces, and then is cut. Names that come out
 * alike get an anchor where they first differ, and are cut again so as to show that place too.
 * Those that are still alike after a few rounds are numbered.
 */
#include "write/table/elide.h"

#include <ctype.h>
#include <wchar.h>

#include "base/buffer.h"
#include "base/utf8.h"

#define ELLIPSIS "…"

enum {
	ANCHORS_MAX = 4,
	/* Less than this of a name says nothing. */
	PIECE_MIN = 10,
};

struct elided {
	struct text text;            /* without namespaces, unless the whole name fits */
	size_t anchors[ANCHORS_MAX]; /* ascending */
	uint8_t anchor_count;
	bool fits;
	uint32_t shown;
};

/* The names that look alike. */
struct group {
	struct text common; /* the beginning that they share */
	uint32_t size;
};

struct groups {
	ARRAY(struct group) of;
};

size_t terminal_width(struct text text)
{
	size_t width = 0;

	while (width < text.size && (signed char)text.data[width] >= 0)
		width++;
	for (text = text_from(text, width); text.size;)
		width += (size_t)abs(wcwidth((wchar_t)utf8_next(&text)));
	return width;
}

static bool is_word_byte(char byte)
{
	return byte == '_' || ((signed char)byte > 0 && isalnum(byte));
}

static bool is_template(struct text name)
{
	return text_find(name, "::") ? text_find(name, "<") || text_find(name, "(")
				     : text_starts(name, "void ");
}

static void drop_namespaces(struct buffer *out, struct text name)
{
	static const char anonymous[] = "(anonymous namespace)::";

	if (text_starts(name, "void "))
		name = text_from(name, strlen("void "));
	while (name.size) {
		size_t word = 0;

		while (word < name.size && is_word_byte(name.data[word]))
			word++;
		if (word && text_starts(text_from(name, word), "::")) {
			word += strlen("::");
		} else if (text_starts(name, anonymous)) {
			word = strlen(anonymous);
		} else {
			word += !word;
			buffer_add(out, name.data, word);
		}
		name = text_from(name, word);
	}
}

static size_t character_start(struct text text, size_t at)
{
	while (at && at < text.size && (text.data[at] & 0xC0) == 0x80)
		at--;
	return at;
}

/* Where a piece that is to show `anchor` begins: with the word, if that is near. */
static size_t piece_start(struct text text, size_t anchor, size_t size)
{
	size_t start = anchor;

	while (start && anchor - start < size / 2 && is_word_byte(text.data[start - 1]))
		start--;
	return start;
}

/* Counts bytes as cells, which is never too few. */
static void cut(struct buffer *out, const struct elided *name, size_t width)
{
	struct text text = name->text;
	size_t count = name->anchor_count;
	size_t end = 0;

	for (size_t piece = 0; piece <= count && text.size - end > width; piece++) {
		size_t later = count - piece;
		size_t size = later ? width * 2 / (2 + 3 * later) : width - 1;
		size_t start = piece ? piece_start(text, name->anchors[piece - 1], size) : 0;

		if (start + size >= text.size) {
			/* The rest can be the end of the name. */
			start = text.size - (width - 1);
			while (start != character_start(text, start))
				start++;
			buffer_add_string(out, ELLIPSIS);
			end = start;
			break;
		}
		start = character_start(text, start);
		if (start > end) {
			buffer_add_string(out, ELLIPSIS);
			size--;
			width--;
			end = start;
		}
		size = character_start(text, end + size) - end;
		buffer_add(out, text.data + end, size);
		end += size;
		width -= size;
	}
	buffer_add_text(out, text.size - end <= width ? text_from(text, end) : TEXT(ELLIPSIS));
}

static void add_anchor(struct elided *name, size_t anchor)
{
	size_t at = name->anchor_count++;

	for (; at && name->anchors[at - 1] > anchor; at--)
		name->anchors[at] = name->anchors[at - 1];
	name->anchors[at] = anchor;
}

static int prepare(struct elision *elision, size_t width, struct buffer *scratch)
{
	for (uint32_t id = 0; id < elision->items.count; id++) {
		struct elided *name = &elision->items.items[id];

		name->text = names_text(&elision->whole, id);
		name->fits = terminal_width(name->text) <= width;
		if (name->fits || !is_template(name->text))
			continue;
		scratch->size = 0;
		drop_namespaces(scratch, name->text);
		name->text = arena_copy(&elision->arena, buffer_text(scratch));
		if (scratch->failed || !name->text.data)
			return -1;
	}
	return 0;
}

static void join(struct group *group, struct text text)
{
	size_t size = 0;

	if (!group->size++) {
		group->common = text;
		return;
	}
	while (size < group->common.size && size < text.size &&
	       group->common.data[size] == text.data[size])
		size++;
	group->common.size = size;
}

static int show(struct elision *elision, struct elided *name, const struct buffer *form,
		struct error *error)
{
	if (form->failed)
		return fail_memory(error);
	return names_intern(&elision->shown, buffer_text(form), &name->shown, error);
}

/* Cuts every name, and groups those that come out the same. */
static int cut_all(struct elision *elision, size_t width, struct groups *groups,
		   struct buffer *scratch, struct error *error)
{
	names_release(&elision->shown);
	groups->of.count = 0;
	for (size_t id = 0; id < elision->items.count; id++) {
		struct elided *name = &elision->items.items[id];

		scratch->size = 0;
		cut(scratch, name, name->fits ? SIZE_MAX : width);
		if (show(elision, name, scratch, error) < 0)
			return -1;
		if (!array_extend(&groups->of, (size_t)name->shown + 1))
			return fail_memory(error);
		join(&groups->of.items[name->shown], name->text);
	}
	return 0;
}

/* False if there was none to add. */
static bool anchor_differences(struct elision *elision, const struct groups *groups, bool is_first)
{
	bool added = false;

	for (size_t id = 0; id < elision->items.count; id++) {
		struct elided *name = &elision->items.items[id];
		const struct group *group = &groups->of.items[name->shown];

		if (group->size > 1)
			add_anchor(name, group->common.size);
		else if (is_first && !is_template(names_text(&elision->whole, (uint32_t)id)))
			add_anchor(name,
				   name->text.size); /* a path or a scope ends with its point */
		added |= group->size > 1;
	}
	return added;
}

static int number_the_alike(struct elision *elision, size_t width, const struct groups *groups,
			    struct buffer *scratch, struct error *error)
{
	uint32_t number = 0;

	for (size_t id = 0; id < elision->items.count; id++) {
		struct elided *name = &elision->items.items[id];

		if (name->fits || groups->of.items[name->shown].size < 2)
			continue;
		scratch->size = 0;
		buffer_add_u64(scratch, ++number);

		size_t room = width - strlen(" #") - scratch->size;

		if (room < PIECE_MIN)
			name->anchor_count = 0;
		scratch->size = 0;
		cut(scratch, name, room);
		buffer_add_string(scratch, " #");
		buffer_add_u64(scratch, number);
		if (show(elision, name, scratch, error) < 0)
			return -1;
	}
	return 0;
}

static int refine(struct elision *elision, size_t width, struct groups *groups,
		  struct buffer *scratch, struct error *error)
{
	size_t rounds = width / PIECE_MIN - 1 < ANCHORS_MAX ? width / PIECE_MIN - 1 : ANCHORS_MAX;

	if (prepare(elision, width, scratch) < 0)
		return fail_memory(error);
	/* The first round is narrower, since a difference in the last few cells tells little. */
	if (cut_all(elision, rounds ? width - PIECE_MIN : width, groups, scratch, error) < 0)
		return -1;
	for (size_t round = 0; round < rounds; round++) {
		if (!anchor_differences(elision, groups, !round) && round)
			return 0;
		if (cut_all(elision, width, groups, scratch, error) < 0)
			return -1;
	}
	return number_the_alike(elision, width, groups, scratch, error);
}

int elision_run(struct elision *elision, size_t width, struct error *error)
{
	struct groups groups = { 0 };
	struct buffer scratch = { 0 };
	int status = array_extend(&elision->items, names_count(&elision->whole))
			     ? refine(elision, width, &groups, &scratch, error)
			     : fail_memory(error);

	array_release(&groups.of);
	buffer_release(&scratch);
	return status;
}

struct text elision_text(const struct elision *elision, uint32_t id)
{
	return names_text(&elision->shown, elision->items.items[id].shown);
}

void elision_release(struct elision *elision)
{
	names_release(&elision->whole);
	names_release(&elision->shown);
	array_release(&elision->items);
	arena_release(&elision->arena);
}
