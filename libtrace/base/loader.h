/* Loading a shared library when it is first needed. */
#ifndef BASE_LOADER_H
#define BASE_LOADER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct loaded_function {
	const char *name;
	size_t offset; /* of its pointer in the table */
};

/* Fills a table of pointers to functions. */
int load_functions(const char *file, const struct loaded_function *functions, size_t count,
		   void *table, struct error *error);
/* The same for a table that threads share. `is_loaded` begins as false, and only this touches it.
 */
int load_functions_once(bool *is_loaded, const char *file, const struct loaded_function *functions,
			size_t count, void *table, struct error *error);

#endif
