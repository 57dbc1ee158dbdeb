/* Where output goes: a descriptor, a device or pipe, or a file that is named once it is whole. */
#ifndef WRITE_DESTINATION_H
#define WRITE_DESTINATION_H

#include <limits.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"

struct destination {
	struct mltrace *session;
	const char *name; /* for messages; borrowed */
	int fd;
	bool is_staged;           /* the bytes are not under their final name yet */
	char target[PATH_MAX];    /* that name, with symbolic links followed */
	char temporary[PATH_MAX]; /* their present name, if they have one */
};

/* Which file a path leads to, however it is spelt, and whether or not that is there yet. */
struct destination_id {
	struct stat file;        /* or its directory, if it is yet to be made */
	char name[NAME_MAX + 1]; /* in that directory; else empty */
};

/* False if nothing can be made there. NULL or "-" is standard output. */
bool destination_identify(struct destination_id *id, const char *path);
/* Fails if the file is one that the session is known to read. */
int destination_refuse_input(struct mltrace *session, const char *name, const struct stat *file);

/* NULL or "-" is standard output. Release the destination even if this fails. */
int destination_open(struct destination *destination, struct mltrace *session, const char *path);
int destination_write(struct destination *destination, struct text bytes);
int destination_commit(struct destination *destination);
/* Discards a file that was not committed. */
void destination_release(struct destination *destination);

#endif
