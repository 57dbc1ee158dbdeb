#include "analysis/short_name.h"

#include "analysis/demangle.h"
#include "base/array.h"

/* The length of a namespace with no name, as GCC's demangler or NVIDIA's spells it; else 0. */
static size_t anonymous_size(struct text rest)
{
	static const struct text spellings[] = { TEXT_INIT("(anonymous namespace)::"),
						 TEXT_INIT("<unnamed>::") };

	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		if (text_starts(rest, spellings[i].data))
			return spellings[i].size;
	return 0;
}

/* Past the bracket that closes the one at `at`; NULL if none does. */
static const char *past_brackets(const char *at, const char *end)
{
	char open = *at;
	char close = open == '<' ? '>' : ')';
	size_t depth = 0;

	for (; at < end; at++) {
		depth += *at == open;
		if (*at == close && !(close == '>' && at[-1] == '-') && !--depth)
			return at + 1;
	}
	return NULL;
}

/* In "cutlass::Kernel<cutlass_80_tensorop_s1688gemm>", the argument is the name. */
static bool is_telling(struct text argument)
{
	for (size_t i = 1; i + 1 < argument.size; i++)
		if (strchr(" ,:<(", argument.data[i]))
			return false;
	return argument.data[0] == '<' && argument.size > 20;
}

static void trim(struct buffer *out, struct text name)
{
	const char *end = text_end(name);
	size_t first = out->size;

	for (const char *at = name.data; at < end;) {
		bool opens = (*at == '<' || *at == '(') && at > name.data && at[-1] != ' ';
		const char *after = opens ? past_brackets(at, end) : at + 1;

		size_t anonymous = anonymous_size(text_between(at, end));

		if (anonymous) {
			at += anonymous;
			continue;
		}
		if (!opens || !after || is_telling(text_between(at, after)))
			buffer_add_text(out, text_between(at, after ? after : end));
		at = after ? after : end;
		/* All of "std::enable_if<...>::type " only says what the kernel returns. */
		if (opens && at < end && at[-1] == '>' &&
		    text_starts(text_between(at, end), "::type ")) {
			out->size = first;
			at += strlen("::type ");
		}
	}
}

void short_name(struct buffer *out, struct text name)
{
	struct buffer demangled = { 0 };
	size_t first = out->size;
	struct text plain = name;

	/* AMD names a kernel by its descriptor. */
	plain.size -= text_ends(plain, ".kd") ? strlen(".kd") : 0;
	if (demangle_name(&demangled, plain))
		plain = buffer_text(&demangled);
	plain.size -= text_ends(plain, " [clone .kd]") ? strlen(" [clone .kd]") : 0;
	trim(out, text_from(plain, text_starts(plain, "void ") ? strlen("void ") : 0));
	if (out->size == first)
		buffer_add_text(out, name);
	out->failed |= demangled.failed;
	buffer_release(&demangled);
}
