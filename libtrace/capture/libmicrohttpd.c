#include "capture/libmicrohttpd.h"

#include "base/array.h"
#include "base/loader.h"

struct libmicrohttpd mhd;

int libmicrohttpd_load(struct error *error)
{
#define DESCRIBE(name) { "MHD_" #name, offsetof(struct libmicrohttpd, name) },
	static const struct loaded_function functions[] = { LIBMICROHTTPD_FUNCTIONS(DESCRIBE) };
	static bool is_loaded;

	return load_functions_once(&is_loaded, "libmicrohttpd.so.12", functions,
				   COUNT_OF(functions), &mhd, error);
}
