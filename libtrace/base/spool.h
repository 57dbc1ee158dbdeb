/*
 * Bytes kept for later: in memory while they are few, then in an unlinked file in $TMPDIR.
 * All zeros is empty.
 */
#ifndef BASE_SPOOL_H
#define BASE_SPOOL_H

#include "base/buffer.h"

struct spool {
	uint64_t size;      /* in all */
	struct buffer tail; /* the last bytes, which are not in the file */
	int fd;
	bool has_file;
};

/* It fails before $TMPDIR is quite full. */
int spool_append(struct spool *spool, const void *bytes, size_t size, struct error *error);
/* Exactly `size` bytes. Several threads may read at once, while none appends. */
int spool_read(const struct spool *spool, uint64_t offset, void *bytes, size_t size,
	       struct error *error);
void spool_release(struct spool *spool);

/* The size that it can reach; UINT64_MAX if that is unknown. */
uint64_t spool_room(const struct spool *spool);
/* Fails because it would take `how_much` ("about") `size` bytes. */
int spool_refuse(const struct spool *spool, const char *how_much, uint64_t size,
		 struct error *error);

/* $TMPDIR, or /tmp. */
const char *spool_directory(void);
/* The descriptor of a new, unlinked file there, or -1. */
int spool_create_file(struct error *error);

/* Reserves the blocks, so that a full disk is an error here and not a signal to who maps the file.
 */
int spool_extend_file(int fd, uint64_t size, uint64_t new_size, struct error *error);

#endif
