#include "input/archive_links.h"

#include "base/buffer.h"
#include "base/names.h"
#include "base/platform.h"

/* Follows `path` from the folder in `out`, which becomes "/a/b", with no "." or "..". */
static void follow(struct buffer *out, struct text path)
{
	for (struct text part; text_split(&path, '/', &part);) {
		const char *last =
			text_is(part, "..") ? find_last_byte(out->data, '/', out->size) : NULL;

		if (last) {
			out->size = (size_t)(last - out->data);
		} else if (part.size && !text_is(part, ".")) {
			buffer_add_byte(out, '/');
			buffer_add_text(out, part);
		}
	}
}

const char *archive_link_target(const struct member *link, struct arena *arena)
{
	struct buffer path = { 0 };

	if (link->target_is_relative)
		follow(&path, text_between(link->name, path_last_part(link->name)));
	follow(&path, text_of(link->target));

	const char *target = path.failed ? NULL : arena_copy(arena, buffer_text(&path)).data;

	buffer_release(&path);
	return target;
}

struct members {
	struct names names;
	ARRAY(const struct entry *) by_name;
};

static int add_member(struct members *members, const struct entry *entry, size_t name_at,
		      struct error *error)
{
	struct buffer name = { 0 };
	uint32_t id = 0;

	follow(&name, text_of(entry->path + name_at));

	int status = name.failed ? fail_memory(error)
				 : names_intern(&members->names, buffer_text(&name), &id, error);

	buffer_release(&name);
	if (status < 0)
		return -1;
	if (!array_extend(&members->by_name, id + (size_t)1))
		return fail_memory(error);
	members->by_name.items[id] = entry;
	return 0;
}

int archive_drop_links(struct listing *listing, size_t name_at, struct error *error)
{
	struct entry *entries = listing->entries.items;
	struct members members = { 0 };
	int status = 0;
	uint32_t id;

	for (size_t i = 0; i < listing->entries.count && !status; i++)
		status = add_member(&members, &entries[i], name_at, error);
	for (size_t i = 0; i < listing->entries.count && !status; i++) {
		if (!entries[i].target || entries[i].is_dropped ||
		    !names_find(&members.names, text_of(entries[i].target), &id) ||
		    id >= members.by_name.count || members.by_name.items[id] == &entries[i])
			continue;
		entries[i].original = members.by_name.items[id];
		entries[i].is_dropped = true;
	}
	names_release(&members.names);
	array_release(&members.by_name);
	return status;
}
