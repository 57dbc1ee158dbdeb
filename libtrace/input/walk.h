/* The files behind the paths that a user gives, with directories and archives opened. */
#ifndef INPUT_WALK_H
#define INPUT_WALK_H

#include "input/stream.h"

/* A path from the user. */
struct input {
	const char *path;    /* "-" is standard input */
	struct stream *pipe; /* kept for the next walk */
};

struct found {
	const char *path; /* for people: "run.tar:host.xplane.pb", "standard input" */
	const char *name; /* its last part */
	struct stream *stream;
	bool is_expected; /* the user named it, or its name is a trace's */
	bool is_listed;   /* it is in a directory or an archive */
	/* For an empty XPlane: the name of the JSON beside it, or NULL. */
	const char *json_beside;
};

struct walker {
	void *context;
	struct error *error;
	bool again;   /* another walk will follow, so pipes must be spooled */
	bool salvage; /* read an archive whose checksum is wrong */
	/* Whether a file with this head could be a trace. */
	bool (*is_candidate)(struct text head);
	/* Each gives 0, or -1 to end the walk. */
	int (*file)(void *context, const struct found *file);
	int (*notice)(void *context, const char *path, const char *message);
	/* Something that may hold a trace cannot be read. */
	int (*loss)(void *context, const char *path, const char *reason);
};

/* Fails if the path does not exist, or is a terminal. */
int input_check(const struct input *input, struct error *error);
const char *input_label(const struct input *input);
/* A failure that does not name its subject gets the path of the file at hand. */
int input_walk(struct input *input, const struct walker *walker);

#endif
