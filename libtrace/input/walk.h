/*
 * The files behind the paths that a user gives, with directories and archives opened. An input is
 * listed once, its caller may then drop entries, and each walk goes through those that are left.
 */
#ifndef INPUT_WALK_H
#define INPUT_WALK_H

#include "input/listing.h"
#include "input/stream.h"

/* A path from the user. */
struct input {
	const char *path;      /* "-" is standard input */
	struct stream *stream; /* kept for the next walk */
	bool is_pipe;
	bool is_directory;
	struct entry top; /* its path is NULL until it is listed */
};

struct found {
	const char *path; /* for people: "run.tar:host.xplane.pb", "standard input" */
	const char *name; /* its last part */
	struct stream *stream;
	struct entry *entry; /* while an input is listed, it may move after the call */
	bool is_listed;      /* it is in a directory or an archive */
	bool can_be_opened;  /* by its path, any number of times */
			     /* For an empty XPlane: the name of the JSON beside it, or NULL. */
	const char *json_beside;
};

struct walker {
	void *context;
	struct error *error;
	bool again;   /* another walk will follow, so pipes must be spooled */
	bool salvage; /* read an archive whose checksum is wrong */
	/* Each gives 0, or -1 to end the walk. */
	int (*file)(void *context, const struct found *file);
	/* Optional, as is the next. */
	int (*notice)(void *context, const char *path, const char *message);
	/* Something that may hold a trace cannot be read. */
	int (*loss)(void *context, const char *path, const char *reason);
};

/* Fails if the path does not exist, or is a terminal. */
int input_check(const struct input *input, struct error *error);
const char *input_label(const struct input *input);
/* Whether to open it before the earlier inputs are read could wait for ever, as on a named pipe. */
bool input_must_wait(const struct input *input);

/*
 * Fills `top`, and shows the walker each file, in any order. With `keep`, the next walk need not
 * open it again. Here and in a walk, a failure that does not name its subject gets the file's path.
 */
int input_list(struct input *input, bool keep, const struct walker *walker);
int input_walk(struct input *input, const struct walker *walker);
/* Forgets what was listed. */
void input_unlist(struct input *input);
void input_release(struct input *input);

/* For the walks of directories and archives. `depth` counts the archives around a file. */

int directory_list(const char *path, struct listing *listing, const struct walker *walker);
int directory_walk(struct listing *listing, const struct walker *walker);
int archive_list(const struct found *file, const char *kind, int depth,
		 const struct walker *walker);
int archive_walk(const struct found *file, const char *kind, const struct walker *walker);

/* Both close `stream`, which is NULL if it has just failed to open. */
int entry_list(struct entry *entry, struct stream *stream, int depth, const struct walker *walker);
int entry_walk(struct entry *entry, struct stream *stream, bool is_on_disk,
	       const struct walker *walker);
/* Says what there is to say of an entry. 1 if it is to be walked, 0 if not, or -1. */
int entry_announce(const struct entry *entry, const struct walker *walker);
int walker_lose(const struct walker *walker, const char *path, const char *reason);

#endif
