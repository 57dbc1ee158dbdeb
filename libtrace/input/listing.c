#include "input/listing.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/names.h"

#define RUNS_FOLDER "plugins/profile/"

static struct text without_compression(const char *name)
{
	static const char *const suffixes[] = { ".gz",   ".xz",   ".zst", ".bz2", ".lz4",
						".zstd", ".lzma", ".lz",  ".Z" };
	struct text text = text_of(name);

	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		if (text_ends(text, suffixes[i]))
			return (struct text){ name, text.size - strlen(suffixes[i]) };
	return text;
}

bool name_is_litter(struct text name)
{
	return text_starts(name, "._") || text_is(name, "__MACOSX") || text_is(name, ".git") ||
	       text_is(name, ".ipynb_checkpoints");
}

bool name_is_xplane(const char *name)
{
	return text_ends(without_compression(name), ".xplane.pb");
}

bool name_is_trace(const char *name)
{
	struct text bare = without_compression(name);

	return name_is_xplane(name) || text_find(bare, "trace.json") ||
	       text_starts(bare, "dedicated_log_torch_trace_") ||
	       text_ends(bare, ".paddle_trace.pb") || text_ends(bare, ".xplane.riegeli");
}

bool name_is_archive(const char *name)
{
	struct text bare = without_compression(name);

	return text_ends(bare, ".tar") || text_ends(bare, ".zip") || text_ends(bare, ".tgz") ||
	       text_ends(bare, ".txz") || text_ends(bare, ".tbz2") || text_ends(bare, ".tzst");
}

/* What TensorBoard derives from an XPlane, and leaves beside it. */
static bool name_is_by_product(const char *name)
{
	static const char *const suffixes[] = { ".hlo_proto.pb",        ".kernel_stats.pb",
						".overview_page.pb",    ".input_pipeline.pb",
						".tensorflow_stats.pb", ".op_stats.pb" };

	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		if (text_ends(without_compression(name), suffixes[i]))
			return true;
	return false;
}

int listing_add(struct listing *listing, const char *parent, char separator, const char *name,
		struct entry entry, struct error *error)
{
	struct buffer path = { 0 };
	struct text part;

	for (struct text rest = text_of(name); text_split(&rest, '/', &part);)
		if (name_is_litter(part))
			return 0;
	if (name_is_by_product(name))
		return 0;
	buffer_printf(&path, "%s%c%s", parent, separator, name);
	entry.path = path.failed ? NULL : arena_copy(&listing->arena, buffer_text(&path)).data;
	if (entry.path)
		entry.name = entry.path + path.size - strlen(basename(name));
	buffer_release(&path);
	return entry.path && array_push(&listing->entries, entry) ? 0 : fail_memory(error);
}

void listing_release(struct listing *listing)
{
	array_release(&listing->entries);
	arena_release(&listing->arena);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;
	int order = strverscmp(a->path, b->path);

	return order ? order : (a->ordinal > b->ordinal) - (a->ordinal < b->ordinal);
}

static int tell(const struct walker *walker, const char *path, struct buffer *message)
{
	const char *line = buffer_string(message);
	int status = message->failed ? fail_memory(walker->error)
				     : walker->notice(walker->context, path, line);

	buffer_release(message);
	return status;
}

/* Splits ".../plugins/profile/RUN/file". False for any other path. */
static bool find_run(const struct entry *entry, struct text *folder, struct text *run)
{
	const char *found = NULL;

	for (const char *at = entry->path; (at = strstr(at, RUNS_FOLDER));)
		found = at += strlen(RUNS_FOLDER);
	if (!found || !strchr(found, '/'))
		return false;
	*folder = text_between(entry->path, found);
	*run = text_between(found, strchr(found, '/'));
	return true;
}

/* Runs are named for their time unless the user chose a name, and names outlast a copy. */
static bool is_newer(const struct entry *later_in_order, const struct entry *other, size_t run_at)
{
	return (isdigit((unsigned char)later_in_order->path[run_at]) &&
		isdigit((unsigned char)other->path[run_at])) ||
	       later_in_order->modified >= other->modified;
}

/* Among `count` entries that share a folder of runs. */
static int keep_newest_run(struct entry *entries, size_t count, const struct walker *walker)
{
	const struct entry *newest = NULL;
	struct text folder;
	struct text run;
	struct text kept = { 0 };
	bool skipped = false;

	for (struct entry *entry = entries; entry < entries + count; entry++) {
		if (name_is_trace(entry->name) && find_run(entry, &folder, &run) &&
		    (!newest || is_newer(entry, newest, folder.size))) {
			newest = entry;
			kept = run;
		}
	}
	for (struct entry *entry = entries; newest && entry < entries + count; entry++)
		if (find_run(entry, &folder, &run) && !text_equal(run, kept))
			skipped = entry->is_dropped = true;
	if (!skipped)
		return 0;

	struct buffer message = { 0 };

	buffer_printf(&message, "of several runs, only the newest is read: %.*s", TEXT_ARGS(kept));

	char *path = strndup(folder.data, folder.size - 1);
	int status = path ? tell(walker, path, &message) : fail_memory(walker->error);

	buffer_release(&message);
	free(path);
	return status;
}

static int drop_older_runs(struct listing *listing, const struct walker *walker)
{
	struct entry *entries = listing->entries.items;
	struct text folder;
	struct text run;

	for (size_t first = 0, end; first < listing->entries.count; first = end) {
		end = first + 1;
		if (!find_run(&entries[first], &folder, &run))
			continue;
		while (end < listing->entries.count &&
		       !strncmp(entries[end].path, folder.data, folder.size))
			end++;
		if (keep_newest_run(entries + first, end - first, walker) < 0)
			return -1;
	}
	return 0;
}

static struct text folder_of(const struct entry *entry)
{
	return text_between(entry->path, entry->name);
}

/* "logs/host." of "logs/host.xplane.pb" or "logs/host.trace.json.gz". */
static struct text stem_of(const struct entry *entry)
{
	struct text bare = without_compression(entry->path);

	bare.size -= name_is_xplane(entry->name) ? strlen("xplane.pb") : strlen("trace.json");
	return bare;
}

/* The exporter's own JSON, as it wrote it or unpacked by hand. */
static bool is_json_trace(const struct entry *entry)
{
	return text_ends(without_compression(entry->name), "trace.json");
}

struct xplanes {
	struct names folders; /* of those that are not empty */
	struct names stems;
	ARRAY(struct entry *) by_stem;
};

static int add_xplane(struct xplanes *xplanes, struct entry *entry, struct error *error)
{
	uint32_t id;

	if (!entry->is_empty && names_intern(&xplanes->folders, folder_of(entry), &id, error) < 0)
		return -1;

	int is_new = names_intern(&xplanes->stems, stem_of(entry), &id, error);

	return is_new > 0 && !array_push(&xplanes->by_stem, entry) ? fail_memory(error) : is_new;
}

static int drop_if_copy(const struct xplanes *xplanes, struct entry *json,
			const struct walker *walker)
{
	uint32_t id;

	if (names_find(&xplanes->stems, stem_of(json), &id)) {
		struct entry *xplane = xplanes->by_stem.items[id];

		/* An XPlane too large to be written leaves its JSON as all that there is. */
		xplane->json_beside = json->name;
		json->is_dropped = !xplane->is_empty;
		return 0;
	}
	json->is_dropped = text_ends(text_of(json->name), ".gz") &&
			   names_find(&xplanes->folders, folder_of(json), &id);
	if (!json->is_dropped || !strcmp(json->name, "perfetto_trace.json.gz"))
		return 0;
	return walker->notice(walker->context, json->path,
			      "skipped as a copy of an XPlane in its folder; name it to read it");
}

static int drop_copies(struct listing *listing, const struct walker *walker)
{
	struct entry *end = listing->entries.items + listing->entries.count;
	struct xplanes xplanes = { 0 };
	int status = 0;

	for (struct entry *entry = listing->entries.items; entry < end && status >= 0; entry++)
		if (!entry->is_dropped && name_is_xplane(entry->name))
			status = add_xplane(&xplanes, entry, walker->error);
	for (struct entry *entry = listing->entries.items; entry < end && status >= 0; entry++)
		if (!entry->is_dropped && is_json_trace(entry))
			status = drop_if_copy(&xplanes, entry, walker);
	names_release(&xplanes.folders);
	names_release(&xplanes.stems);
	array_release(&xplanes.by_stem);
	return status < 0 ? -1 : 0;
}

/* Of two members with one path, the later replaces the earlier, as it would when extracted. */
static void drop_replaced(struct listing *listing)
{
	struct entry *entries = listing->entries.items;

	for (size_t i = 1; i < listing->entries.count; i++)
		entries[i - 1].is_dropped = !strcmp(entries[i - 1].path, entries[i].path);
}

/* `gunzip -k` leaves such a pair, but nothing proves that the two are the same. */
static int warn_of_twins(const struct listing *listing, const struct walker *walker)
{
	const struct entry *entries = listing->entries.items;

	for (size_t i = 1; i < listing->entries.count; i++)
		if (text_is(without_compression(entries[i].path), entries[i - 1].path) &&
		    (name_is_trace(entries[i].name) ||
		     text_ends(text_of(entries[i - 1].name), ".json")) &&
		    walker->notice(
			    walker->context, entries[i].path,
			    "read as well as the unpacked file beside it, so it may count twice") <
			    0)
			return -1;
	return 0;
}

int listing_select(struct listing *listing, const struct walker *walker)
{
	struct entry *entries = listing->entries.items;
	size_t kept = 0;

	if (!listing->entries.count)
		return 0;
	qsort(entries, listing->entries.count, sizeof(*entries), compare_entries);
	drop_replaced(listing);
	if (drop_older_runs(listing, walker) < 0 || drop_copies(listing, walker) < 0)
		return -1;
	for (size_t i = 0; i < listing->entries.count; i++)
		if (!entries[i].is_dropped)
			entries[kept++] = entries[i];
	listing->entries.count = kept;
	return warn_of_twins(listing, walker);
}
