#include "capture/libmicrohttpd.h"

#include <pthread.h>

#include "base/array.h"
#include "base/loader.h"

struct libmicrohttpd mhd;

int libmicrohttpd_load(struct error *error)
{
#define DESCRIBE(name) { "MHD_" #name, offsetof(struct libmicrohttpd, name) },
	static const struct loaded_function functions[] = { LIBMICROHTTPD_FUNCTIONS(DESCRIBE) };
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool is_loaded;

	pthread_mutex_lock(&lock);
	is_loaded = is_loaded || !load_functions("libmicrohttpd.so.12", functions,
						 COUNT_OF(functions), &mhd, error);

	int status = is_loaded ? 0 : -1;

	pthread_mutex_unlock(&lock);
	return status;
}
