/*
 * The libraries that only some files need. They are loaded on demand, unless MLTRACE_LINK_LIBRARIES
 * is defined: libarchive alone brings a dozen others with it, and few systems have them all as
 * static archives.
 */
#ifndef BASE_LIBRARIES_H
#define BASE_LIBRARIES_H

#include <archive.h>
#include <archive_entry.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <sqlite3.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/error.h"

/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(X) \
	X(entry_filetype) \
	X(entry_free) \
	X(entry_hardlink) \
	X(entry_is_encrypted) \
	X(entry_mtime) \
	X(entry_mtime_nsec) \
	X(entry_new) \
	X(entry_pathname) \
	X(entry_set_filetype) \
	X(entry_size) \
	X(entry_size_is_set) \
	X(entry_symlink) \
	X(errno) \
	X(error_string) \
	X(filter_bytes) \
	X(read_data_block) \
	X(read_free) \
	X(read_header_position) \
	X(read_new) \
	X(read_next_header) \
	X(read_open2) \
	X(read_set_options) \
	X(read_set_seek_callback) \
	X(read_support_filter_bzip2) \
	X(read_support_filter_compress) \
	X(read_support_filter_lzip) \
	X(read_support_filter_lzma) \
	X(read_support_filter_lz4) \
	X(read_support_filter_xz) \
	X(read_support_format_raw) \
	X(read_support_format_tar) \
	X(read_support_format_zip) \
	X(write_add_filter_bzip2) \
	X(write_add_filter_xz) \
	X(write_add_filter_zstd) \
	X(write_close) \
	X(write_data) \
	X(write_free) \
	X(write_header) \
	X(write_new) \
	X(write_open) \
	X(write_set_bytes_in_last_block) \
	X(write_set_format_raw) \
	X(write_set_options)
/* clang-format on */

struct libarchive {
#define LIBARCHIVE_DECLARE(name) __typeof__(archive_##name) *archive_##name;
	LIBARCHIVE_FUNCTIONS(LIBARCHIVE_DECLARE)
};

/* clang-format off */
#define LIBZSTD_FUNCTIONS(X) \
	X(DCtx_reset) \
	X(DCtx_setParameter) \
	X(createDCtx) \
	X(decompressStream) \
	X(freeDCtx) \
	X(getErrorCode)
/* clang-format on */

struct libzstd {
#define LIBZSTD_DECLARE(name) __typeof__(ZSTD_##name) *ZSTD_##name;
	LIBZSTD_FUNCTIONS(LIBZSTD_DECLARE)
};

/* clang-format off */
#define LIBSQLITE_FUNCTIONS(X) \
	X(bind_int64) \
	X(close) \
	X(column_bytes) \
	X(column_int64) \
	X(column_text) \
	X(column_type) \
	X(db_config) \
	X(drop_modules) \
	X(errcode) \
	X(errmsg) \
	X(finalize) \
	X(limit) \
	X(open_v2) \
	X(prepare_v2) \
	X(reset) \
	X(step) \
	X(vfs_register) \
	X(vfs_unregister)
/* clang-format on */

struct libsqlite {
#define LIBSQLITE_DECLARE(name) __typeof__(sqlite3_##name) *sqlite3_##name;
	LIBSQLITE_FUNCTIONS(LIBSQLITE_DECLARE)
};

/* clang-format off */
#define LIBISAL_FUNCTIONS(X) \
	X(crc32_gzip_refl) \
	X(isal_deflate) \
	X(isal_deflate_init) \
	X(isal_deflate_set_dict) \
	X(isal_inflate) \
	X(isal_inflate_init) \
	X(isal_inflate_reset)
/* clang-format on */

struct libisal {
#define LIBISAL_DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
	LIBISAL_FUNCTIONS(LIBISAL_DECLARE)
};

int libisal_load(struct libisal *library, struct error *error);
int libsqlite_load(struct libsqlite *library, struct error *error);
int libarchive_load(struct libarchive *library, struct error *error);
int libzstd_load(struct libzstd *library, struct error *error);

#endif
