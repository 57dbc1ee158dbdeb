#include "read/sqlite/stream_file.h"

#include <stdio.h>

struct stream_file {
	sqlite3_file file;
	struct stream_vfs *vfs;
};

static int file_close(sqlite3_file *file)
{
	(void)file;
	return SQLITE_OK;
}

static int file_read(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
	struct stream_vfs *vfs = ((struct stream_file *)file)->vfs;
	uint64_t end = stream_size(vfs->stream);
	uint64_t left = (uint64_t)offset < end ? end - (uint64_t)offset : 0;
	size_t at_hand = left < (uint64_t)size ? (size_t)left : (size_t)size;

	if (at_hand &&
	    stream_read_at(vfs->stream, (uint64_t)offset, bytes, at_hand, vfs->error) < 0) {
		vfs->has_failed = true;
		return SQLITE_IOERR_READ;
	}
	memset((char *)bytes + at_hand, 0, (size_t)size - at_hand);
	return at_hand < (size_t)size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int file_size(sqlite3_file *file, sqlite3_int64 *size)
{
	*size = (sqlite3_int64)stream_size(((struct stream_file *)file)->vfs->stream);
	return SQLITE_OK;
}

static int file_lock(sqlite3_file *file, int level)
{
	(void)file;
	(void)level;
	return SQLITE_OK;
}

static int file_control(sqlite3_file *file, int request, void *argument)
{
	(void)file;
	(void)request;
	(void)argument;
	return SQLITE_NOTFOUND;
}

static int file_traits(sqlite3_file *file)
{
	(void)file;
	return SQLITE_IOCAP_IMMUTABLE;
}

static int vfs_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *granted)
{
	static const sqlite3_io_methods methods = { .iVersion = 1,
						    .xClose = file_close,
						    .xRead = file_read,
						    .xFileSize = file_size,
						    .xLock = file_lock,
						    .xUnlock = file_lock,
						    .xFileControl = file_control,
						    .xDeviceCharacteristics = file_traits };

	(void)name;
	*(struct stream_file *)file = (struct stream_file){ .vfs = (struct stream_vfs *)vfs };
	if (!(flags & SQLITE_OPEN_MAIN_DB))
		return SQLITE_CANTOPEN;
	file->pMethods = &methods;
	if (granted)
		*granted = SQLITE_OPEN_READONLY;
	return SQLITE_OK;
}

static int vfs_access(sqlite3_vfs *vfs, const char *name, int flags, int *exists)
{
	(void)vfs;
	(void)name;
	(void)flags;
	*exists = false;
	return SQLITE_OK;
}

static int vfs_full_name(sqlite3_vfs *vfs, const char *name, int size, char *full)
{
	(void)vfs;
	snprintf(full, (size_t)size, "%s", name);
	return SQLITE_OK;
}

void stream_vfs_init(struct stream_vfs *vfs, const struct stream *stream, struct error *error)
{
	*vfs = (struct stream_vfs){ .vfs = { .iVersion = 1,
					     .szOsFile = sizeof(struct stream_file),
					     .mxPathname = 64,
					     .zName = vfs->name,
					     .xOpen = vfs_open,
					     .xAccess = vfs_access,
					     .xFullPathname = vfs_full_name },
				    .stream = stream,
				    .error = error };
	snprintf(vfs->name, sizeof(vfs->name), "mltrace-%p", (void *)vfs);
}
