/* The files of a directory or an archive, and the rules for which of them to read. */
#ifndef INPUT_LISTING_H
#define INPUT_LISTING_H

#include "base/arena.h"
#include "base/array.h"
#include "input/walk.h"

struct entry {
	const char *path; /* for people; in a directory, also for open() */
	const char *name; /* its last part */
	size_t ordinal;   /* its place in an archive */
	int64_t modified;
	bool is_empty;
	bool is_dropped;
	const char *obstacle; /* why it cannot be read, or NULL */
	const char *json_beside;
};

/* All zeros is empty. */
struct listing {
	ARRAY(struct entry) entries;
	struct arena arena;
};

/* Adds `entry` under the path "`parent``separator``name`", unless that is a system's litter. */
int listing_add(struct listing *listing, const char *parent, char separator, const char *name,
		struct entry entry, struct error *error);
/* Sorts the entries, and takes out older runs and copies. */
int listing_select(struct listing *listing, const struct walker *walker);
void listing_release(struct listing *listing);

bool name_is_litter(struct text name);
bool name_is_trace(const char *name);
bool name_is_xplane(const char *name);
bool name_is_archive(const char *name);

/* Both walk what is inside. `depth` counts the archives around it. */
int directory_walk(const char *path, const struct walker *walker);
int archive_walk(const struct found *file, const char *kind, int depth,
		 const struct walker *walker);
/* Walks a listed file and closes `stream`, which is NULL if it has just failed to open. */
int entry_walk(const struct entry *entry, struct stream *stream, int depth,
	       const struct walker *walker);

#endif
