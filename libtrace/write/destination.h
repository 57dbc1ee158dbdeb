/* Where output goes: a descriptor, a device or pipe, or a file that is named once it is whole. */
#ifndef WRITE_DESTINATION_H
#define WRITE_DESTINATION_H

#include <limits.h>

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

/* NULL or "-" is standard output. Release the destination even if this fails. */
int destination_open(struct destination *destination, struct mltrace *session, const char *path);
int destination_write(struct destination *destination, struct text bytes);
int destination_commit(struct destination *destination);
/* Discards a file that was not committed. */
void destination_release(struct destination *destination);

#endif
