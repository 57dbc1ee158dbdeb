/* A hash that is the same in every run, for telling contents apart. Tables seed their own. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include "base/text.h"

uint64_t hash_text(struct text text, uint64_t seed);

#endif
