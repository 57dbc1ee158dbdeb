/* A stream as SQLite's only file. So SQLite opens nothing, locks nothing and writes nothing. */
#ifndef READ_SQLITE_STREAM_FILE_H
#define READ_SQLITE_STREAM_FILE_H

#include "base/libraries.h"
#include "input/stream.h"

/* It must not move while it is registered. */
struct stream_vfs {
	sqlite3_vfs vfs;
	char name[32];
	const struct stream *stream;
	struct error *error;
	bool has_failed; /* the stream did, and set the error */
};

void stream_vfs_init(struct stream_vfs *vfs, const struct stream *stream, struct error *error);

#endif
