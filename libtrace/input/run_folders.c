/* TensorBoard's layout: plugins/profile/RUN/HOST.xplane.pb, with a folder for each capture. */
#include <ctype.h>

#include "base/buffer.h"
#include "base/names.h"
#include "input/listing.h"

#define RUNS_FOLDER "plugins/profile/"
/* Each host names the folder by its own clock, once it has gathered its own events. */
#define HOSTS_APART_SECONDS 60

/* The entries under one plugins/profile/. */
struct runs {
	struct entry *begin;
	struct entry *end;
	struct text folder;
	struct names kept;
	struct names hosts; /* of those */
	struct error *error;
};

static bool time_of_run(struct text run, time_t *seconds)
{
	struct tm time = { 0 };

	if (strptime(run.data, "%Y_%m_%d_%H_%M_%S", &time) != text_end(run))
		return false;
	*seconds = timegm(&time);
	return true;
}

/* For a path that starts inside plugins/profile/, where only a run's name can tell it. */
static const char *find_timed_folder(const struct entry *entry)
{
	const char *end = entry->name > entry->path ? entry->name - 1 : entry->path;
	const char *run = end;
	time_t time;

	while (run > entry->path && run[-1] != '/' && run[-1] != ':')
		run--;
	return *end == '/' && run > entry->path && time_of_run(text_between(run, end), &time)
		       ? run
		       : NULL;
}

/* Splits ".../plugins/profile/RUN/file". False for any other path. */
static bool find_run(const struct entry *entry, struct text *folder, struct text *run)
{
	const char *found = NULL;

	for (const char *at = entry->path; (at = strstr(at, RUNS_FOLDER));)
		found = at += strlen(RUNS_FOLDER);
	if (!found)
		found = find_timed_folder(entry);
	if (!found || !strchr(found, '/'))
		return false;
	*folder = text_between(entry->path, found);
	*run = text_between(found, strchr(found, '/'));
	return true;
}

/* Empty if it lies in none. */
static struct text run_of(const struct entry *entry)
{
	struct text folder;
	struct text run;

	return find_run(entry, &folder, &run) ? run : TEXT("");
}

bool entry_is_in_run_folder(const struct entry *entry)
{
	return run_of(entry).size;
}

/* Empty unless it is a host's trace. */
static struct text host_of(const struct entry *entry)
{
	struct text name = name_without_compression(entry->name);
	const char *suffix =
		text_find(name, name_is_xplane(entry->name) ? ".xplane.pb" : ".trace.json");

	return suffix ? text_between(name.data, suffix) : TEXT("");
}

/* Runs are named for their time unless the user chose a name, and names outlast a copy. */
static bool is_newer(const struct entry *later_in_order, const struct entry *other)
{
	return (isdigit((unsigned char)*run_of(later_in_order).data) &&
		isdigit((unsigned char)*run_of(other).data)) ||
	       entry_compare_age(later_in_order, other) >= 0;
}

static struct entry *find_newest(const struct runs *runs)
{
	struct entry *newest = NULL;

	for (struct entry *entry = runs->begin; entry < runs->end; entry++)
		if (name_is_trace(entry->name) && run_of(entry).size &&
		    (!newest || is_newer(entry, newest)))
			newest = entry;
	return newest;
}

/* Takes the run of these entries, unless one of its hosts is in a later one. 1, 0 or -1. */
static int keep_run(struct runs *runs, const struct entry *begin, const struct entry *end)
{
	uint32_t id;

	for (const struct entry *entry = begin; entry < end; entry++)
		if (host_of(entry).size && names_find(&runs->hosts, host_of(entry), &id))
			return 0;
	for (const struct entry *entry = begin; entry < end; entry++)
		if (names_intern(&runs->hosts, host_of(entry), &id, runs->error) < 0)
			return -1;
	return names_intern(&runs->kept, run_of(begin), &id, runs->error) < 0 ? -1 : 1;
}

/* The newest run, and those just before it that hold other hosts. */
static int keep_capture(struct runs *runs, const struct entry *newest)
{
	const struct entry *end = newest;
	time_t later = 0;
	int status = 1;

	while (end < runs->end && text_equal(run_of(end), run_of(newest)))
		end++;
	for (const struct entry *begin = end; status > 0 && end > runs->begin; end = begin) {
		struct text run = run_of(end - 1);
		time_t time = 0;

		while (begin > runs->begin && text_equal(run_of(begin - 1), run))
			begin--;

		bool is_timed = time_of_run(run, &time);

		if (names_count(&runs->kept) && (!is_timed || later - time > HOSTS_APART_SECONDS))
			return 0;
		status = keep_run(runs, begin, end);
		if (!is_timed)
			break;
		later = time;
	}
	return status < 0 ? -1 : 0;
}

static int name_kept(const struct runs *runs, struct arena *arena)
{
	struct buffer message = { 0 };
	size_t count = names_count(&runs->kept);

	buffer_add_string(&message, "of several runs, only the newest is read: ");
	for (size_t i = count; i--;)
		buffer_printf(&message, "%.*s%s", TEXT_ARGS(names_text(&runs->kept, (uint32_t)i)),
			      i ? ", " : "");
	runs->begin->remark = message.failed ? NULL : arena_copy(arena, buffer_text(&message)).data;
	runs->begin->remark_on =
		arena_copy(arena, (struct text){ runs->folder.data, runs->folder.size - 1 }).data;
	buffer_release(&message);
	return runs->begin->remark && runs->begin->remark_on ? 0 : fail_memory(runs->error);
}

static int drop_older(struct runs *runs, struct arena *arena)
{
	const struct entry *newest = find_newest(runs);
	bool drops_trace = false;
	uint32_t id;

	if (!newest)
		return 0;
	if (keep_capture(runs, newest) < 0)
		return -1;
	for (struct entry *entry = runs->begin; entry < runs->end; entry++) {
		if (!run_of(entry).size || names_find(&runs->kept, run_of(entry), &id))
			continue;
		entry->is_dropped = true;
		drops_trace |= name_is_trace(entry->name) || strstr(entry->name, ".json");
	}
	return drops_trace ? name_kept(runs, arena) : 0;
}

static bool lies_in(const struct entry *entry, struct text runs_folder)
{
	struct text folder;
	struct text run;

	return find_run(entry, &folder, &run)
		       ? text_equal(folder, runs_folder)
		       : !strncmp(entry->path, runs_folder.data, runs_folder.size);
}

int listing_drop_older_runs(struct listing *listing, struct error *error)
{
	struct entry *end = listing->entries.items + listing->entries.count;
	int status = 0;

	for (struct entry *first = listing->entries.items; first < end && !status;) {
		struct runs runs = { .begin = first, .end = first + 1, .error = error };
		struct text run;

		if (find_run(first, &runs.folder, &run)) {
			while (runs.end < end && lies_in(runs.end, runs.folder))
				runs.end++;
			status = drop_older(&runs, &listing->arena);
			listing->has_older_runs |= first->remark_on != NULL;
		}
		names_release(&runs.kept);
		names_release(&runs.hosts);
		first = runs.end;
	}
	return status;
}
