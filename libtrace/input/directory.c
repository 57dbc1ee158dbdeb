#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/names.h"
#include "input/listing.h"

struct search {
	const struct walker *walker;
	struct listing files;
	/* In the order of reading. Links come last, so that a folder goes by its own name. */
	struct listing folders;
	struct listing links;
	struct names seen; /* device and inode, against links that loop or lead somewhere twice */
};

static int report_errno(const struct walker *walker, const char *path)
{
	char reason[128];

	return walker->loss(walker->context, path, strerror_r(errno, reason, sizeof(reason)));
}

static int add_child(struct search *search, DIR *folder, const char *path, const char *name)
{
	struct error *error = search->walker->error;
	struct stat status;
	struct entry entry = { 0 };

	if (!strcmp(name, ".") || !strcmp(name, ".."))
		return 0;

	bool failed = fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW);
	bool is_link = !failed && S_ISLNK(status.st_mode);

	if (failed || (is_link && fstatat(dirfd(folder), name, &status, 0))) {
		/* Opening it will say what is wrong. */
		return name_is_trace(name) || errno == EACCES
			       ? listing_add(&search->files, path, '/', name, entry, error)
			       : 0;
	}
	if (S_ISDIR(status.st_mode))
		return listing_add(is_link ? &search->links : &search->folders, path, '/', name,
				   entry, error);
	entry.modified = status.st_mtime;
	entry.is_empty = !status.st_size;
	return S_ISREG(status.st_mode) ? listing_add(&search->files, path, '/', name, entry, error)
				       : 0;
}

/* 1 the first time, then 0; or -1. */
static int is_unseen(struct search *search, DIR *folder, const char *path)
{
	struct stat status;
	uint32_t id;

	if (fstat(dirfd(folder), &status))
		return fail_system(search->walker->error, "%s", path);

	uint64_t key[] = { status.st_dev, status.st_ino };

	return names_intern(&search->seen, (struct text){ (const char *)key, sizeof(key) }, &id,
			    search->walker->error);
}

static int read_folder(struct search *search, const char *path)
{
	DIR *folder = opendir(*path ? path : "/");

	if (!folder)
		return report_errno(search->walker, path);

	int status = is_unseen(search, folder, path);

	while (status > 0) {
		errno = 0;

		const struct dirent *child = readdir(folder);

		if (!child)
			status = errno ? report_errno(search->walker, path) : 0;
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
		return fail_memory(search->walker->error);
	while (read_folder(search, path) == 0) {
		if (folders < search->folders.entries.count)
			path = search->folders.entries.items[folders++].path;
		else if (links < search->links.entries.count)
			path = search->links.entries.items[links++].path;
		else
			return listing_select(&search->files, search->walker);
	}
	return -1;
}

static int walk_file(const struct entry *entry, const struct walker *walker)
{
	int fd = open(entry->path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return report_errno(walker, entry->path);
	return entry_walk(entry, stream_open(fd, walker->error), 0, walker);
}

int directory_walk(const char *path, const struct walker *walker)
{
	struct search search = { .walker = walker };
	int status = find_files(&search, path);

	listing_release(&search.folders);
	listing_release(&search.links);
	names_release(&search.seen);
	for (size_t i = 0; i < search.files.entries.count && !status; i++)
		status = walk_file(&search.files.entries.items[i], walker);
	listing_release(&search.files);
	return status;
}
