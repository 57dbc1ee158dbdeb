#include "base/libarchive.h"

#include <dlfcn.h>

#include "base/array.h"

#define LIBRARY "libarchive.so.13"

#ifdef MLTRACE_LINK_LIBARCHIVE
int libarchive_load(struct libarchive *library, struct error *error)
{
	(void)error;
#define ASSIGN(name) library->archive_##name = archive_##name;
	LIBARCHIVE_FUNCTIONS(ASSIGN)
	return 0;
}
#else
int libarchive_load(struct libarchive *library, struct error *error)
{
#define DESCRIBE(name) { "archive_" #name, offsetof(struct libarchive, archive_##name) },
	static const struct {
		const char *name;
		size_t offset;
	} functions[] = { LIBARCHIVE_FUNCTIONS(DESCRIBE) };
	/* It stays loaded, so that the next file does not pay again. */
	void *handle = dlopen(LIBRARY, RTLD_LAZY | RTLD_NODELETE);
	void *address = handle;

	for (size_t i = 0; i < COUNT_OF(functions) && address; i++) {
		address = dlsym(handle, functions[i].name);
		memcpy((char *)library + functions[i].offset, (void *)&address, sizeof(address));
	}
	if (!address) /* NOLINTNEXTLINE(concurrency-mt-unsafe): its text is per thread */
		fail(error, "this format needs libarchive: %s", dlerror());
	if (handle)
		dlclose(handle);
	return address ? 0 : -1;
}
#endif
