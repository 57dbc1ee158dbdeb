#include "base/libraries.h"

#include "base/array.h"
#include "base/loader.h"

#ifdef MLTRACE_LINK_LIBRARIES
int libarchive_load(struct libarchive *library, struct error *error)
{
	(void)error;
#define ASSIGN(name) library->archive_##name = archive_##name;
	LIBARCHIVE_FUNCTIONS(ASSIGN)
	return 0;
}

int libzstd_load(struct libzstd *library, struct error *error)
{
	(void)error;
#define ASSIGN_ZSTD(name) library->ZSTD_##name = ZSTD_##name;
	LIBZSTD_FUNCTIONS(ASSIGN_ZSTD)
	return 0;
}

int libsqlite_load(struct libsqlite *library, struct error *error)
{
	(void)error;
#define ASSIGN_SQLITE(name) library->sqlite3_##name = sqlite3_##name;
	LIBSQLITE_FUNCTIONS(ASSIGN_SQLITE)
	return 0;
}

int libisal_load(struct libisal *library, struct error *error)
{
	(void)error;
#define ASSIGN_ISAL(name) library->name = name;
	LIBISAL_FUNCTIONS(ASSIGN_ISAL)
	return 0;
}
#else

int libarchive_load(struct libarchive *library, struct error *error)
{
#define DESCRIBE(name) { "archive_" #name, offsetof(struct libarchive, archive_##name) },
	static const struct loaded_function functions[] = { LIBARCHIVE_FUNCTIONS(DESCRIBE) };

	return load_functions("libarchive.so.13", functions, COUNT_OF(functions), library, error);
}

int libzstd_load(struct libzstd *library, struct error *error)
{
#define DESCRIBE_ZSTD(name) { "ZSTD_" #name, offsetof(struct libzstd, ZSTD_##name) },
	static const struct loaded_function functions[] = { LIBZSTD_FUNCTIONS(DESCRIBE_ZSTD) };

	return load_functions("libzstd.so.1", functions, COUNT_OF(functions), library, error);
}

int libsqlite_load(struct libsqlite *library, struct error *error)
{
#define DESCRIBE_SQLITE(name) { "sqlite3_" #name, offsetof(struct libsqlite, sqlite3_##name) },
	static const struct loaded_function functions[] = { LIBSQLITE_FUNCTIONS(DESCRIBE_SQLITE) };

	return load_functions("libsqlite3.so.0", functions, COUNT_OF(functions), library, error);
}

int libisal_load(struct libisal *library, struct error *error)
{
#define DESCRIBE_ISAL(name) { #name, offsetof(struct libisal, name) },
	static const struct loaded_function functions[] = { LIBISAL_FUNCTIONS(DESCRIBE_ISAL) };

	return load_functions("libisal.so.2", functions, COUNT_OF(functions), library, error);
}
#endif
