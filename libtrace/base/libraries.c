#include "base/libraries.h"

#include <dlfcn.h>

#include "base/array.h"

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
#else
struct function {
	const char *name;
	size_t offset;
};

static int load(const char *file, const struct function *functions, size_t count, void *library,
		struct error *error)
{
	/* It stays loaded, so that the next file does not pay again. */
	void *handle = dlopen(file, RTLD_LAZY | RTLD_NODELETE);
	void *address = handle;

	for (size_t i = 0; i < count && address; i++) {
		address = dlsym(handle, functions[i].name);
		memcpy((char *)library + functions[i].offset, (void *)&address, sizeof(address));
	}
	if (!address) /* NOLINTNEXTLINE(concurrency-mt-unsafe): its text is per thread */
		fail(error, "this format needs %.*s: %s", (int)strcspn(file, "."), file, dlerror());
	if (handle)
		dlclose(handle);
	return address ? 0 : -1;
}

int libarchive_load(struct libarchive *library, struct error *error)
{
#define DESCRIBE(name) { "archive_" #name, offsetof(struct libarchive, archive_##name) },
	static const struct function functions[] = { LIBARCHIVE_FUNCTIONS(DESCRIBE) };

	return load("libarchive.so.13", functions, COUNT_OF(functions), library, error);
}

int libzstd_load(struct libzstd *library, struct error *error)
{
#define DESCRIBE_ZSTD(name) { "ZSTD_" #name, offsetof(struct libzstd, ZSTD_##name) },
	static const struct function functions[] = { LIBZSTD_FUNCTIONS(DESCRIBE_ZSTD) };

	return load("libzstd.so.1", functions, COUNT_OF(functions), library, error);
}

int libsqlite_load(struct libsqlite *library, struct error *error)
{
#define DESCRIBE_SQLITE(name) { "sqlite3_" #name, offsetof(struct libsqlite, sqlite3_##name) },
	static const struct function functions[] = { LIBSQLITE_FUNCTIONS(DESCRIBE_SQLITE) };

	return load("libsqlite3.so.0", functions, COUNT_OF(functions), library, error);
}
#endif
