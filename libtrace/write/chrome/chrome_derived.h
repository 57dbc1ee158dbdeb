/* Derived lines in Chrome JSON. */
#ifndef WRITE_CHROME_DERIVED_H
#define WRITE_CHROME_DERIVED_H

#include "spans/derived.h"
#include "write/chrome/chrome.h"

/* Writes every slice; with `in_lanes`, those that partly overlap go to extra tracks. */
int chrome_add_derived(struct chrome_writer *writer, const struct derived *derived, bool in_lanes);

#endif
