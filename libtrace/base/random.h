#ifndef BASE_RANDOM_H
#define BASE_RANDOM_H

#include <stddef.h>

/* Bytes that the author of a file cannot foresee. `size` is at most 256. */
void random_fill(void *bytes, size_t size);

#endif
