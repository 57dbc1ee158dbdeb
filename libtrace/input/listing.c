#include "input/listing.h"

#include "base/buffer.h"
#include "base/names.h"
#include "base/order.h"
#include "base/platform.h"

struct text name_without_compression(const char *name)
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
	return text_ends(name_without_compression(name), ".xplane.pb");
}

bool name_is_torch_log(const char *name)
{
	return text_starts(text_of(name), "dedicated_log_torch_trace_");
}

bool name_gives_time(const char *name, struct text *worker, wide_picos *unix_time)
{
	const char *end = strstr(name, ".pt.trace.json");
	const char *dot = end ? find_last_byte(name, '.', (size_t)(end - name)) : NULL;
	uint64_t number;

	if (!dot || !text_to_u64(text_between(dot + 1, end), &number) || number < 1000000000)
		return false;
	*worker = text_between(name, dot);
	/* Its unit has been ms and ns. */
	for (*unix_time = number; *unix_time < 1000000000 * (wide_picos)PICOS_PER_SECOND;)
		*unix_time *= 1000;
	return true;
}

bool name_is_trace(const char *name)
{
	static const char *const endings[] = { ".xplane.pb",      ".paddle_trace.pb",
					       ".xplane.riegeli", ".nsys-rep",
					       ".qdrep",          ".pftrace",
					       ".perfetto-trace", ".rpd",
					       "_results.db",     "_kernel_trace.csv" };
	struct text bare = name_without_compression(name);

	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (text_ends(bare, endings[i]))
			return true;
	return text_find(bare, "trace.json") || name_is_torch_log(name);
}

bool name_is_archive(const char *name)
{
	struct text bare = name_without_compression(name);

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
		if (text_ends(name_without_compression(name), suffixes[i]))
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
		entry.name = entry.path + path.size - strlen(path_last_part(name));
	entry.is_expected |= name_is_trace(path_last_part(name));
	buffer_release(&path);
	return entry.path && array_push(&listing->entries, entry) ? 1 : fail_memory(error);
}

int entry_compare_age(const struct entry *a, const struct entry *b)
{
	int order = ORDER(a->modified.tv_sec, b->modified.tv_sec);

	return order ? order : ORDER(a->modified.tv_nsec, b->modified.tv_nsec);
}

/* NOLINTNEXTLINE(misc-no-recursion): archives nest only so deep */
void listing_release(struct listing *listing)
{
	for (size_t i = 0; i < listing->entries.count; i++) {
		if (listing->entries.items[i].members)
			listing_release(listing->entries.items[i].members);
		free(listing->entries.items[i].members);
	}
	array_release(&listing->entries);
	arena_release(&listing->arena);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;
	int order = compare_naturally(a->path, b->path);

	return order ? order : ORDER(a->ordinal, b->ordinal);
}

static struct text folder_of(const struct entry *entry)
{
	return text_between(entry->path, entry->name);
}

/* "logs/host." of "logs/host.xplane.pb" or "logs/host.trace.json.gz". */
static struct text stem_of(const struct entry *entry)
{
	struct text bare = name_without_compression(entry->path);

	bare.size -= name_is_xplane(entry->name) ? strlen("xplane.pb") : strlen("trace.json");
	return bare;
}

/* The exporter's own JSON, as it wrote it or unpacked by hand. */
static bool is_json_trace(const struct entry *entry)
{
	return text_ends(name_without_compression(entry->name), "trace.json");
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

static void drop_if_copy(const struct xplanes *xplanes, struct entry *json)
{
	uint32_t id;

	if (names_find(&xplanes->stems, stem_of(json), &id)) {
		struct entry *xplane = xplanes->by_stem.items[id];

		/* An XPlane too large to be written leaves its JSON as all that there is. */
		xplane->json_beside = json->name;
		json->is_dropped = !xplane->is_empty;
	} else if (text_is(name_without_compression(json->name), "perfetto_trace.json")) {
		json->is_dropped = names_find(&xplanes->folders, folder_of(json), &id);
	}
}

/* What a profiler writes beside its XPlane is known by name, which saves reading it. */
static int drop_exports(struct listing *listing, struct error *error)
{
	struct entry *end = listing->entries.items + listing->entries.count;
	struct xplanes xplanes = { 0 };
	int status = 0;

	for (struct entry *entry = listing->entries.items; entry < end && status >= 0; entry++)
		if (!entry->is_dropped && name_is_xplane(entry->name))
			status = add_xplane(&xplanes, entry, error);
	for (struct entry *entry = listing->entries.items; entry < end && status >= 0; entry++)
		if (!entry->is_dropped && is_json_trace(entry))
			drop_if_copy(&xplanes, entry);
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
		entries[i - 1].is_dropped |= !strcmp(entries[i - 1].path, entries[i].path);
}

/* An archive's member cannot look beside itself, as a plain file does. */
static int find_unsettled(struct listing *listing, struct error *error)
{
	struct entry *end = listing->entries.items + listing->entries.count;
	struct names databases = { 0 };
	uint32_t id;
	int status = 0;

	for (struct entry *entry = listing->entries.items; entry < end && status >= 0; entry++) {
		struct text path = text_of(entry->path);

		if (!entry->is_empty && !entry->file_id[1] &&
		    (text_ends(path, "-wal") || text_ends(path, "-journal")))
			status = names_intern(&databases,
					      text_between(path.data, strrchr(path.data, '-')), &id,
					      error);
	}
	for (struct entry *entry = listing->entries.items; entry < end && names_count(&databases);
	     entry++)
		if (names_find(&databases, text_of(entry->path), &id) &&
		    (entry->is_expected || text_ends(text_of(entry->path), ".sqlite"))) {
			entry->obstacle = UNSETTLED_DATABASE;
			entry->is_expected = true;
		}
	names_release(&databases);
	return status < 0 ? -1 : 0;
}

int listing_select(struct listing *listing, struct error *error)
{
	if (!listing->entries.count)
		return 0;
	qsort(listing->entries.items, listing->entries.count, sizeof(struct entry),
	      compare_entries);
	drop_replaced(listing);
	return find_unsettled(listing, error) < 0 || listing_drop_older_runs(listing, error) < 0
		       ? -1
		       : drop_exports(listing, error);
}
