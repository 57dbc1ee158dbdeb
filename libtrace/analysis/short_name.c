#include "analysis/short_name.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* The demangler works on the stack, and a short name can expand without bound. */
#define MANGLED_MAX 1000
#define DEMANGLED_MAX (64 << 10)
#define ANONYMOUS "(anonymous namespace)::"

struct demangling {
	struct buffer *out;
	jmp_buf too_long;
};

static void take_demangled(const char *part, size_t size, void *context)
{
	struct demangling *demangling = context;

	buffer_add(demangling->out, part, size);
	if (demangling->out->size > DEMANGLED_MAX || demangling->out->failed)
		longjmp(demangling->too_long, 1);
}

static bool demangle(struct text name, struct buffer *out)
{
	struct demangling demangling = { .out = out };
	char mangled[MANGLED_MAX + 1];

	if (!text_starts(name, "_Z") || name.size > MANGLED_MAX)
		return false;
	memcpy(mangled, name.data, name.size);
	mangled[name.size] = '\0';
	if (setjmp(demangling.too_long))
		return false;
	return cplus_demangle_v3_callback(mangled, DMGL_NO_OPTS, take_demangled, &demangling);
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

		if (text_starts(text_between(at, end), ANONYMOUS)) {
			at += strlen(ANONYMOUS);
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
	if (demangle(plain, &demangled))
		plain = buffer_text(&demangled);
	plain.size -= text_ends(plain, " [clone .kd]") ? strlen(" [clone .kd]") : 0;
	trim(out, text_from(plain, text_starts(plain, "void ") ? strlen("void ") : 0));
	if (out->size == first)
		buffer_add_text(out, name);
	out->failed |= demangled.failed;
	buffer_release(&demangled);
}
