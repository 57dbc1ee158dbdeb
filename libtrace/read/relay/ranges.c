#include "read/relay/ranges.h"

/* What lies between the two '#' of "Name:#a=1,b=2#"; empty for other text. */
static struct text xla_members(struct text text)
{
	const char *first = text_ends(text, "#") ? memchr(text.data, '#', text.size - 1) : NULL;
	struct text members = first ? text_between(first + 1, text_end(text) - 1) : TEXT("");

	return text_find(members, "=") ? members : TEXT("");
}

/* A value may hold commas within brackets. */
static bool next_xla_member(struct text *rest, struct text *key, struct text *value)
{
	size_t size = 0;

	if (!text_split(rest, '=', key))
		return false;
	for (size_t depth = 0; size < rest->size && (depth || rest->data[size] != ','); size++) {
		char byte = rest->data[size];

		depth += byte == '(' || byte == '[' || byte == '{';
		depth -= depth && (byte == ')' || byte == ']' || byte == '}');
	}
	*value = (struct text){ rest->data, size };
	*rest = text_from(*rest, size + 1);
	return true;
}

struct text range_xla_value(struct text text, const char *key)
{
	struct text name;
	struct text value;

	for (struct text rest = xla_members(text); next_xla_member(&rest, &name, &value);)
		if (text_is(name, key))
			return value;
	return TEXT("");
}

static void read_xla(struct item *item, struct text members)
{
	struct arg arg = { .type = ARG_STRING };

	item->name = text_between(item->name.data, members.data - 1);
	item->name.size -= text_ends(item->name, ":");
	item->category = &inferred_categories[XLA_ANNOTATION];
	while (next_xla_member(&members, &arg.key, &arg.text))
		item_add(item, arg);
}

/* "aten::add, seq = 4, op_id = 9, sizes = [[2, 3], []]". False if it has no such ending. */
static bool read_pytorch(struct item *item, bool *has_sequence)
{
	static const struct {
		const char *label;
		const char *key;
	} endings[] = { /* from the last */
			{ ", input_op_ids = ", "input_op_ids" },
			{ ", sizes = ", "Input Dims" },
			{ ", op_id = ", "op_id" },
			{ ", seq = ", "Sequence number" }
	};
	size_t size = item->name.size;

	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		const char *found = text_find(item->name, endings[i].label);
		int64_t number;

		if (!found)
			continue;

		struct text value =
			text_between(found + strlen(endings[i].label), text_end(item->name));

		if (text_to_i64(value, &number))
			item_add_number(item, endings[i].key, number);
		else if (text_starts(value, "["))
			item_add_text(item, endings[i].key, value);
		else
			continue;
		item->name = text_between(item->name.data, found);
		*has_sequence = i == COUNT_OF(endings) - 1;
	}
	return item->name.size < size;
}

void range_read(struct item *item, struct text text)
{
	struct text members = xla_members(text);
	bool has_sequence = false;

	item->name = text;
	item->category = &inferred_categories[KIND_ANNOTATION];
	if (members.size) {
		read_xla(item, members);
		return;
	}

	bool is_pytorch = read_pytorch(item, &has_sequence);
	struct text name = item->name;

	if (has_sequence || text_starts(name, "aten::") || text_starts(name, "c10d::") ||
	    text_starts(name, "autograd::"))
		item->category = dialect_category(TEXT("cpu_op"));
	else if (is_pytorch || text_starts(name, "ProfilerStep#"))
		item->category = dialect_category(TEXT("user_annotation"));
	/* That is how Kineto tells a backward function from the op that it belongs to. */
	if (has_sequence && !text_starts(name, "aten::") && text_find(name, "Backward"))
		item_add_number(item, "Fwd thread id", 1);
}
