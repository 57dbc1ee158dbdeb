#include "write/chrome/renumber.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/array.h"
#include "write/escape.h"

#define COUNTER_LIMIT ((uint64_t)1 << 40)

/* The next round number keeps the old id legible: 417 becomes 10417, then 20417. */
void renumber_next_trace(struct renumbering *ids)
{
	uint64_t unit = 10;

	while (unit <= ids->highest - ids->offset)
		unit *= 10;
	ids->offset = (ids->highest / unit + 1) * unit;
	ids->highest = ids->offset;
	ids->key = XXH3_64bits_withSeed(&ids->digest, sizeof(ids->digest), ids->key) | 1;
}

void renumber_absorb(struct renumbering *ids, struct renumbering *copy)
{
	ids->highest = copy->highest > ids->highest ? copy->highest : ids->highest;
	ids->digest += copy->digest;
	copy->digest = 0;
}

uint64_t renumber_fresh(struct renumbering *ids)
{
	return ++ids->highest;
}

static uint64_t renumber(struct renumbering *ids, uint64_t id)
{
	if (id >= COUNTER_LIMIT) {
		ids->digest += XXH3_64bits(&id, sizeof(id));
		return id ^ ids->key;
	}
	if (ids->highest < id + ids->offset)
		ids->highest = id + ids->offset;
	return id + ids->offset;
}

static bool links_events(struct text key)
{
	static const struct text keys[] = {
		TEXT_INIT("correlation"),
		TEXT_INIT("correlation id"),
		TEXT_INIT("correlation_id"),
		TEXT_INIT("External id"),
		TEXT_INIT("external id"),
		TEXT_INIT("connection_id"),
		TEXT_INIT("_p"),
		TEXT_INIT("_c"),
		TEXT_INIT("run_id"),
		TEXT_INIT("_arrow_tail"),
		TEXT_INIT("_arrow_head"),
	};

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (text_equal(key, keys[i]))
			return true;
	return false;
}

void renumber_arg(struct renumbering *ids, struct arg *arg, struct buffer *scratch)
{
	uint64_t id;

	if (!links_events(arg->key) || !arg_to_u64(arg, &id))
		return;
	/* These mean that there is no link. */
	if (id == UINT64_MAX || (id == 0 && text_ends(arg->key, "xternal id")))
		return;

	uint64_t changed = renumber(ids, id);

	if (changed == id)
		return;
	if (arg->type == ARG_STRING) {
		scratch->size = 0;
		buffer_add_u64(scratch, changed);
		arg->text = buffer_text(scratch);
	} else {
		arg->type = ARG_UINT;
		arg->natural = changed;
	}
}

static struct text unquoted(struct text json)
{
	return json.size > 1 && json.data[0] == '"' ? (struct text){ json.data + 1, json.size - 2 }
						    : json;
}

/* False in the first trace, which keeps the id as it is. */
static bool scramble(struct renumbering *ids, struct text id, unsigned long long *scrambled)
{
	*scrambled = XXH3_64bits_withSeed(id.data, id.size, ids->key);
	ids->digest += *scrambled;
	return ids->key;
}

void renumber_extra(struct renumbering *ids, const struct arg *extra, struct buffer *out)
{
	bool is_plain = text_is(extra->key, "id") || text_is(extra->key, "bind_id");
	bool is_global = text_is(extra->key, "id2") && text_find(extra->text, "\"global\"");
	struct text id = unquoted(extra->text);
	const char *quote = id.size < extra->text.size ? "\"" : "";
	unsigned long long scrambled;
	uint64_t number;

	if (is_plain && text_to_u64(id, &number) && number < COUNTER_LIMIT) {
		buffer_add_string(out, quote);
		buffer_add_u64(out, renumber(ids, number));
		buffer_add_string(out, quote);
	} else if ((is_plain || is_global) && scramble(ids, id, &scrambled)) {
		/* Perfetto reads an id in quotes as hexadecimal. */
		buffer_printf(out, is_plain ? "\"0x%llx\"" : "{\"global\":\"0x%llx\"}", scrambled);
	} else {
		escape_utf8(out, extra->text);
	}
}
