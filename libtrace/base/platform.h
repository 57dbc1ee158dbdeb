/* All that only Linux or glibc has. A port to another system changes this file and its source. */
#ifndef BASE_PLATFORM_H
#define BASE_PLATFORM_H

#include <stddef.h>

/* Private pages, or MAP_FAILED. With `old`, which they replace, they begin with its bytes. */
void *map_pages(void *old, size_t old_size, size_t size);

#endif
