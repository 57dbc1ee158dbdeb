/* Size-tagged options, as the public functions take them. */
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include "base/error.h"

/*
 * Copies a caller's options, which may be NULL, into ours. Fields that an older caller lacks are
 * zero; fields that only a newer caller has must be.
 */
int options_copy(void *ours, size_t size, const void *theirs, struct error *error);

#endif
