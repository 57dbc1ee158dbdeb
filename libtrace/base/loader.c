#include "base/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>

int load_functions(const char *file, const struct loaded_function *functions, size_t count,
		   void *table, struct error *error)
{
	errno = 0;

	/* It stays loaded, so that the next file does not pay again. */
	void *handle = dlopen(file, RTLD_LAZY | RTLD_NODELETE);
	void *address = handle;

	for (size_t i = 0; i < count && address; i++) {
		address = dlsym(handle, functions[i].name);
		memcpy((char *)table + functions[i].offset, (void *)&address, sizeof(address));
	}
	if (!address && errno == ENOMEM)
		fail_memory(error);
	else if (!address) /* NOLINTNEXTLINE(concurrency-mt-unsafe): its text is per thread */
		fail(error, "this needs %.*s: %s", (int)strcspn(file, "."), file, dlerror());
	if (handle)
		dlclose(handle);
	return address ? 0 : -1;
}

int load_functions_once(bool *is_loaded, const char *file, const struct loaded_function *functions,
			size_t count, void *table, struct error *error)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);

	int status = *is_loaded ? 0 : load_functions(file, functions, count, table, error);

	*is_loaded = !status;
	pthread_mutex_unlock(&lock);
	return status;
}
