#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/names.h"
#include "base/platform.h"
#include "input/walk.h"

struct search {
	struct error *error;
	struct listing *files;
	/* In the order of reading. Links come last, so that a folder goes by its own name. */
	struct listing folders;
	struct listing links;
	struct names seen; /* device and inode, against links that loop or lead somewhere twice */
};

/* From errno. */
static int set_obstacle(struct entry *entry, struct arena *arena, struct error *error)
{
	char reason[128];

	entry->obstacle =
		arena_copy(arena, text_of(error_text(errno, reason, sizeof(reason)))).data;
	return entry->obstacle ? 0 : fail_memory(error);
}

static int add_unreadable_folder(struct search *search, const char *path)
{
	struct entry entry = { .is_expected = true };

	if (set_obstacle(&entry, &search->files->arena, search->error) < 0)
		return -1;
	return listing_add(search->files, path, '/', "", entry, search->error) < 0 ? -1 : 0;
}

static int add_child(struct search *search, DIR *folder, const char *path, const char *name)
{
	struct stat status;
	struct entry entry = { 0 };

	if (!strcmp(name, ".") || !strcmp(name, ".."))
		return 0;

	bool failed = fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW);

	entry.is_link = !failed && S_ISLNK(status.st_mode);
	if (failed || (entry.is_link && fstatat(dirfd(folder), name, &status, 0))) {
		entry.is_expected =
			errno == EACCES || (strstr(name, ".json") && strpbrk(name, "0123456789"));
		if (set_obstacle(&entry, &search->files->arena, search->error) < 0)
			return -1;
		return listing_add(search->files, path, '/', name, entry, search->error);
	}
	if (S_ISDIR(status.st_mode))
		return listing_add(entry.is_link ? &search->links : &search->folders, path, '/',
				   name, entry, search->error);
	entry.modified = status.st_mtim;
	entry.is_empty = !status.st_size;
	entry.file_id[0] = status.st_dev;
	entry.file_id[1] = status.st_ino;
	return S_ISREG(status.st_mode)
		       ? listing_add(search->files, path, '/', name, entry, search->error)
		       : 0;
}

/* 1 the first time, then 0; or -1. */
static int is_unseen(struct search *search, DIR *folder, const char *path)
{
	struct stat status;
	uint32_t id;

	if (fstat(dirfd(folder), &status))
		return fail_system(search->error, "%s", path);

	uint64_t key[] = { status.st_dev, status.st_ino };

	return names_intern(&search->seen, (struct text){ (const char *)key, sizeof(key) }, &id,
			    search->error);
}

static int read_folder(struct search *search, const char *path)
{
	DIR *folder = opendir(*path ? path : "/");

	if (!folder)
		return add_unreadable_folder(search, path);

	int status = is_unseen(search, folder, path);

	while (status > 0) {
		errno = 0;

		const struct dirent *child = readdir(folder);

		if (!child)
			status = errno ? add_unreadable_folder(search, path) : 0;
		else if (add_child(search, folder, path, child->d_name) < 0)
			status = -1;
	}
	closedir(folder);
	return status;
}

static int find_files(struct search *search, const char *path)
{
	struct text root = text_of(path);
	size_t folders = 0;
	size_t links = 0;

	while (text_ends(root, "/"))
		root.size--;
	path = arena_copy(&search->folders.arena, root).data;
	if (!path)
		return fail_memory(search->error);
	while (read_folder(search, path) == 0) {
		if (folders < search->folders.entries.count)
			path = search->folders.entries.items[folders++].path;
		else if (links < search->links.entries.count)
			path = search->links.entries.items[links++].path;
		else
			return listing_select(search->files, search->error);
	}
	return -1;
}

/* Of the names of one file, keeps the first that is no symbolic link. */
static int drop_links(struct listing *listing, struct error *error)
{
	struct names files = { 0 };
	ARRAY(const struct entry *) originals = { 0 };
	int status = 0;

	for (int links = 0; links < 2; links++) {
		for (size_t i = 0; i < listing->entries.count && status >= 0; i++) {
			struct entry *entry = &listing->entries.items[i];
			struct text key = { (const char *)entry->file_id, sizeof(entry->file_id) };
			uint32_t id;

			/* Some file systems number no inodes. */
			if (entry->is_link != links || entry->is_dropped || entry->is_empty ||
			    !entry->file_id[1])
				continue;
			status = names_intern(&files, key, &id, error);
			if (status > 0 && !array_push(&originals, entry))
				status = fail_memory(error);
			if (!status && id < originals.count) {
				entry->original = originals.items[id];
				entry->is_dropped = true;
			}
		}
	}
	names_release(&files);
	array_release(&originals);
	return status < 0 ? -1 : 0;
}

static int list_file(struct listing *listing, struct entry *entry, const struct walker *walker)
{
	if (entry->is_dropped || entry->obstacle)
		return 0;

	int fd = open(entry->path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		return entry_list(entry, stream_open(fd, walker->error), 0, walker);
	entry->is_expected = true;
	return set_obstacle(entry, &listing->arena, walker->error);
}

int directory_list(const char *path, struct listing *listing, const struct walker *walker)
{
	struct search search = { .error = walker->error, .files = listing };
	int status = find_files(&search, path);

	listing_release(&search.folders);
	listing_release(&search.links);
	names_release(&search.seen);
	if (!status)
		status = drop_links(listing, walker->error);
	for (size_t i = 0; i < listing->entries.count && !status; i++)
		status = list_file(listing, &listing->entries.items[i], walker);
	return status;
}

static int walk_file(struct entry *entry, const struct walker *walker)
{
	char reason[128];
	int fd = open(entry->path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return walker_lose(walker, entry->path, error_text(errno, reason, sizeof(reason)));
	return entry_walk(entry, stream_open(fd, walker->error), true, walker);
}

int directory_walk(struct listing *listing, const struct walker *walker)
{
	for (size_t i = 0; i < listing->entries.count; i++) {
		struct entry *entry = &listing->entries.items[i];
		int status = entry_announce(entry, walker);

		if (status < 0 || (status && walk_file(entry, walker) < 0))
			return -1;
	}
	return 0;
}
