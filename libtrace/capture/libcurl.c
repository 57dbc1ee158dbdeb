#include "capture/libcurl.h"

#include "base/array.h"
#include "base/loader.h"

struct libcurl curl;

int libcurl_load(struct error *error)
{
#define DESCRIBE(name) { "curl_" #name, offsetof(struct libcurl, name) },
	static const struct loaded_function functions[] = { LIBCURL_FUNCTIONS(DESCRIBE) };
	static bool is_loaded;

	return load_functions_once(&is_loaded, "libcurl.so.4", functions, COUNT_OF(functions),
				   &curl, error);
}
