#include "trace/kind.h"

#include "base/buffer.h"

const char *kind_name(enum kind kind)
{
	static const char *const names[KIND_COUNT] = {
		"kernel", "memcpy",  "memset",  "launch",  "op",   "annotation", "python",
		"step",   "derived", "counter", "instant", "flow", "other",      "metadata",
	};

	return names[kind];
}

static int refuse_kind(struct text name, const char *option, struct error *error)
{
	struct buffer known = { 0 };

	for (enum kind kind = 0; kind < KIND_METADATA; kind++)
		buffer_printf(&known, " %s", kind_name(kind));
	fail_usage(error, "%s: unknown kind '%.*s'; the kinds are%s", option, TEXT_ARGS(name),
		   buffer_string(&known));
	buffer_release(&known);
	return -1;
}

int kinds_parse(const char *list, const char *option, unsigned *kinds, struct error *error)
{
	struct text rest = text_of(list);
	struct text name;

	*kinds = 0;
	while (text_split(&rest, ',', &name)) {
		enum kind kind = 0;

		while (kind < KIND_METADATA && !text_is(name, kind_name(kind)))
			kind++;
		if (kind == KIND_METADATA)
			return refuse_kind(name, option, error);
		*kinds |= KIND_BIT(kind);
	}
	return *kinds ? 0 : refuse_kind(TEXT(""), option, error);
}
