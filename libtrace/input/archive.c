/*
 * One pass lists an archive, since whether a member is read, and when, depends on the others.
 * A second reads the chosen ones. Where their order is not the archive's, it starts over if that
 * is cheap, and otherwise spools the members that it passes on the way.
 */
#include "base/platform.h"
#include "input/archive_links.h"
#include "input/source.h"
#include "input/spooled.h"
#include "input/unpacker.h"
#include "input/walk.h"

#define RESTART_MEMBERS_MAX 1000
#define MEMBERS_LIMIT 1000000

/* What is known of the member with some ordinal. */
struct slot {
	bool is_wanted;
	struct spooled bytes;
};

struct archive {
	const struct found *file;
	const char *kind;
	const struct walker *walker;
	struct error *error;
	struct listing *listing;
	ARRAY(struct slot) slots;
	struct unpacker *unpacker;
	size_t passed; /* headers that the unpacker has read */
	struct spool spool;
};

struct member_source {
	struct source source;
	struct archive *archive;
};

static ssize_t read_current(struct source *source, void *bytes, size_t size, struct error *error)
{
	struct member_source *member = (struct member_source *)source;

	return unpacker_read(member->archive->unpacker, bytes, size, &source->ending, error);
}

static void close_member(struct source *source)
{
	(void)source; /* it is on its opener's stack */
}

static int restart(struct archive *archive)
{
	unpacker_close(archive->unpacker);
	archive->unpacker = NULL;
	archive->passed = 0;
	if (stream_rewind(archive->file->stream, archive->error) < 0)
		return -1;
	archive->unpacker = unpacker_open(archive->kind, archive->file->stream, archive->error);
	return archive->unpacker ? 0 : -1;
}

static int list_member(struct archive *archive, const struct member *member, int depth)
{
	struct listing *listing = archive->listing;
	struct entry entry = { .ordinal = archive->passed++,
			       .modified = member->modified,
			       .is_empty = member->is_empty,
			       .is_link = member->target,
			       .obstacle = member->obstacle };

	if (archive->passed > MEMBERS_LIMIT)
		return fail(archive->error, "more than %d files in an archive, which is the limit",
			    MEMBERS_LIMIT);
	if (member->is_directory)
		return 0;
	if (member->target && !(entry.target = archive_link_target(member, &listing->arena)))
		return fail_memory(archive->error);
	if (!entry.obstacle)
		entry.obstacle = unpacker_try(archive->unpacker);
	if (entry.obstacle && !entry.is_link)
		entry.is_expected = name_is_archive(member->name) ||
				    strstr(path_last_part(member->name), ".json");

	int added =
		listing_add(listing, archive->file->path, ':', member->name, entry, archive->error);

	if (added <= 0 || entry.obstacle)
		return added;

	struct member_source source = { .source = { .read = read_current, .close = close_member },
					.archive = archive };

	return entry_list(&listing->entries.items[listing->entries.count - 1],
			  stream_open_source(&source.source, archive->error), depth + 1,
			  archive->walker);
}

/* A checksum comes last, so the stream is read to its end before any member is trusted. */
static int check_ending(struct archive *archive)
{
	const struct walker *walker = archive->walker;
	struct stream *stream = archive->file->stream;
	char rest[16384];
	ssize_t got = !stream_is_random(stream);

	while (got > 0)
		got = stream_read(stream, rest, sizeof(rest), archive->error);
	if (got < 0)
		return -1;
	if (stream_ending(stream) == STREAM_BAD_CHECKSUM && !walker->salvage)
		return fail(
			archive->error,
			"the archive is corrupt or fails its checksum; --allow-partial reads what there is");
	archive->listing->is_damaged =
		stream_ending(stream) != STREAM_WHOLE || unpacker_is_broken(archive->unpacker);
	return 0;
}

static int open_unpacker(struct archive *archive)
{
	/* A zip's true table of contents is at its end. */
	if (!strcmp(archive->kind, "zip") &&
	    stream_unpack(archive->file->stream, archive->error) < 0)
		return -1;
	return restart(archive);
}

static int list_members(struct archive *archive, int depth)
{
	struct member member;
	int status;

	if (open_unpacker(archive) < 0)
		return -1;
	while ((status = unpacker_next(archive->unpacker, &member, archive->error)) > 0)
		if (list_member(archive, &member, depth) < 0)
			return -1;
	archive->listing->member_count = archive->passed;
	if (status < 0 || check_ending(archive) < 0 ||
	    listing_select(archive->listing, archive->error) < 0)
		return -1;
	return archive_drop_links(archive->listing, strlen(archive->file->path) + 1,
				  archive->error);
}

static struct archive archive_of(const struct found *file, const char *kind,
				 const struct walker *walker)
{
	return (struct archive){ .file = file,
				 .kind = kind,
				 .walker = walker,
				 .error = walker->error,
				 .listing = file->entry->members };
}

int archive_list(const struct found *file, const char *kind, int depth, const struct walker *walker)
{
	struct archive archive = archive_of(file, kind, walker);
	int status = list_members(&archive, depth);

	unpacker_close(archive.unpacker);
	return status;
}

static int spool_member(struct archive *archive, struct slot *slot)
{
	char bytes[16384];
	ssize_t got;

	slot->bytes.begin = archive->spool.size;
	while ((got = unpacker_read(archive->unpacker, bytes, sizeof(bytes), &slot->bytes.ending,
				    archive->error)) > 0)
		if (spool_append(&archive->spool, bytes, (size_t)got, archive->error) < 0)
			return -1;
	slot->bytes.end = archive->spool.size;
	return (int)got;
}

/* 1 if the unpacker is now at the member, 0 if that is in the spool, or -1. */
static int reach(struct archive *archive, size_t ordinal)
{
	bool restarts = stream_is_random(archive->file->stream) &&
			archive->slots.count <= RESTART_MEMBERS_MAX;
	struct member member;

	if (ordinal < archive->passed && !restarts)
		return 0;
	if (ordinal < archive->passed && restart(archive) < 0)
		return -1;
	for (;;) {
		int status = unpacker_next(archive->unpacker, &member, archive->error);

		if (status <= 0)
			return status ? -1 : fail(archive->error, "it changed while it was read");
		if (archive->passed++ == ordinal)
			return 1;

		struct slot *slot = &archive->slots.items[archive->passed - 1];

		if (slot->is_wanted && !restarts && spool_member(archive, slot) < 0)
			return -1;
	}
}

static int walk_member(struct archive *archive, struct entry *entry)
{
	int is_current = reach(archive, entry->ordinal);

	if (is_current < 0)
		return -1;

	struct member_source member = { .source = { .read = read_current, .close = close_member },
					.archive = archive };
	struct stream *stream =
		is_current ? stream_open_source(&member.source, archive->error)
			   : stream_open_spooled(&archive->spool,
						 archive->slots.items[entry->ordinal].bytes,
						 archive->error);

	return entry_walk(entry, stream, false, archive->walker);
}

static int walk_members(struct archive *archive)
{
	struct listing *listing = archive->listing;
	struct entry *entries = listing->entries.items;

	if (listing->is_damaged &&
	    walker_lose(archive->walker, archive->file->path,
			"the archive is cut short or damaged, so traces may be missing") < 0)
		return -1;
	if (!array_extend(&archive->slots, listing->member_count + 1) || !archive->slots.items)
		return fail_memory(archive->error);
	for (size_t i = 0; i < listing->entries.count; i++)
		archive->slots.items[entries[i].ordinal].is_wanted =
			!entries[i].is_dropped && !entries[i].obstacle;
	if (open_unpacker(archive) < 0)
		return -1;
	for (size_t i = 0; i < listing->entries.count; i++) {
		int status = entry_announce(&entries[i], archive->walker);

		if (status < 0 || (status && walk_member(archive, &entries[i]) < 0))
			return -1;
	}
	return 0;
}

int archive_walk(const struct found *file, const char *kind, const struct walker *walker)
{
	struct archive archive = archive_of(file, kind, walker);
	int status = walk_members(&archive);

	unpacker_close(archive.unpacker);
	array_release(&archive.slots);
	spool_release(&archive.spool);
	return status;
}
