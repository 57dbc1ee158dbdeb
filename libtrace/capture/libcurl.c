#include "capture/libcurl.h"

#include <pthread.h>

#include "base/array.h"
#include "base/loader.h"

struct libcurl curl;

int libcurl_load(struct error *error)
{
#define DESCRIBE(name) { "curl_" #name, offsetof(struct libcurl, name) },
	static const struct loaded_function functions[] = { LIBCURL_FUNCTIONS(DESCRIBE) };
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool is_loaded;

	pthread_mutex_lock(&lock);
	is_loaded = is_loaded ||
		    !load_functions("libcurl.so.4", functions, COUNT_OF(functions), &curl, error);

	int status = is_loaded ? 0 : -1;

	pthread_mutex_unlock(&lock);
	return status;
}
