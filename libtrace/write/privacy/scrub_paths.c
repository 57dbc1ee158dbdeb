/*
 * Slashes also occur in scopes (jit(f)/layer/dot), devices (/job:worker/task:0) and frames (0/1),
 * which must stay. So a relative path counts only if it ends in a known kind of file.
 */
#include "write/privacy/scrub_paths.h"

#include "base/platform.h"

#define HIDDEN_PATH "<path>"

enum {
	/* How many words without a slash a directory's name may have: "Program Files (x86)". */
	WORDS_IN_NAME = 2,
};

struct word {
	struct text text;
	struct text first; /* up to the first slash, which it has only if this is shorter */
	struct text last;  /* after the last slash */
	unsigned slashes;
	bool is_device; /* it has a colon after its first slash, and before any other */
};

enum role {
	ROLE_PLAIN,
	ROLE_SLASH,
	ROLE_BREAK,
};

/* Takes one byte or one escape off text that is not empty. */
static enum role take(struct text *rest, bool is_json)
{
	bool is_escape = is_json && rest->data[0] == '\\' && rest->size > 1;
	char byte = rest->data[is_escape];

	*rest = text_from(*rest, is_escape && byte == 'u' ? 6 : 1 + (size_t)is_escape);
	if (byte == '/' || byte == '\\')
		return ROLE_SLASH;
	if (is_escape)
		return byte == 'u' ? ROLE_PLAIN : ROLE_BREAK;
	return (unsigned char)byte <= ' ' || strchr("\"'`()[]{}<>,;|$", byte) ? ROLE_BREAK
									      : ROLE_PLAIN;
}

/* The text up to the next break. "key=" is a word of its own, unless it is part of a path. */
static struct word word_at(struct text text, bool is_json)
{
	struct word word = { { text.data, 0 }, { text.data, 0 }, { text.data, 0 }, 0, false };
	struct text rest = text;

	for (enum role role; rest.size && (role = take(&rest, is_json)) != ROLE_BREAK;) {
		word.text = text_between(text.data, rest.data);
		word.slashes += role == ROLE_SLASH;
		word.last =
			text_between(role == ROLE_SLASH ? rest.data : word.last.data, rest.data);
		word.is_device |= word.slashes == 1 && rest.data[-1] == ':';
		if (word.slashes)
			continue;
		word.first = word.text;
		if (rest.data[-1] == '=')
			break;
	}
	return word;
}

static bool names_file(struct text name)
{
	struct text kinds =
		TEXT("py pyc pyi pyx ipynb c cc cpp cxx h hh hpp inc cu cuh hip rs js ts "
		     "sh so dll json yaml yml txt log csv html pb pt pth bin gz ckpt");
	const char *colon = text_find(name, ":");

	if (colon)
		name = text_between(name.data, colon);

	const char *dot = find_last_byte(name.data, '.', name.size);

	return dot && text_is_among(text_between(dot + 1, text_end(name)), kinds);
}

static bool is_absolute(struct word word)
{

	/* ONNX Runtime's nodes are named like /encoder/layer.0/MatMul_kernel_time. */
	if (!word.slashes || text_ends(word.text, "_kernel_time") ||
	    text_find(word.last, "_fence_"))
		return false;
	if (word.first.size)
		return text_starts(word.first, "~") || text_is(word.first, ".") ||
		       text_is(word.first, "..") ||
		       (text_ends(word.first, ":") && (word.slashes > 1 || word.first.size == 2));
	return word.slashes > 1 && !word.is_device;
}

/* An absolute path goes on past a space if a slash follows soon. */
static struct word extend(struct word path, struct text text, bool is_json)
{
	struct text rest = text_from(text, path.text.size);

	for (unsigned words = 0; words <= 2 * WORDS_IN_NAME && !names_file(path.last); words++) {
		if (!rest.size || !rest.data[0] || !strchr(" ()", rest.data[0]))
			break;

		bool after_bracket = rest.data[0] == ')';
		struct word next = word_at(text_from(rest, 1), is_json);

		rest = text_from(rest, 1 + next.text.size);
		if (next.slashes && !next.first.size && !after_bracket)
			break;
		if (next.slashes) {
			path.text = text_between(text.data, text_end(next.text));
			path.last = next.last;
			words = 0;
		}
	}
	return path;
}

void scrub_paths(struct buffer *out, struct text text, bool is_json)
{
	bool in_scope = false;

	while (text.size) {
		struct word word = word_at(text, is_json);
		struct text rest = text_from(text, word.text.size);
		bool absolute = !in_scope && is_absolute(word);

		if (absolute) {
			word = extend(word, text, is_json);
			rest = text_from(text, word.text.size);
		}
		if (!word.text.size) {
			take(&rest, is_json);
			buffer_add_text(out, text_between(text.data, rest.data));
		} else if (word.slashes && names_file(word.last)) {
			buffer_add_text(out, word.last);
		} else {
			buffer_add_text(out, absolute ? TEXT(HIDDEN_PATH) : word.text);
		}
		in_scope = !word.text.size && text.data[0] && strchr(")]}>", text.data[0]);
		text = rest;
	}
}
