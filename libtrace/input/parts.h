/* The other files of a trace that is made of several, kept so that its reader can open them. */
#ifndef INPUT_PARTS_H
#define INPUT_PARTS_H

#include "input/spooled.h"
#include "input/walk.h"

struct part {
	const char *path; /* borrowed */
	/* Unless it can be opened by its path, it lies in the spool. */
	bool is_spooled;
	struct spooled bytes;
};

/* Set `spool`, which traces may share, and zero the rest. */
struct parts {
	struct spool *spool;
	ARRAY(struct part) list;
};

/* Reads the file's stream, if that is the only way to its bytes. */
int parts_add(struct parts *parts, const struct found *file, struct error *error);
/* NULL is a failure. */
struct stream *parts_open(const struct parts *parts, const struct part *part, struct error *error);

#endif
