/* The names of C++ functions, out of symbols that may be huge or hostile. */
#ifndef ANALYSIS_DEMANGLE_H
#define ANALYSIS_DEMANGLE_H

#include "base/buffer.h"

/*
 * Appends the qualified name, without parameters, and without template arguments other than a lone
 * plain name. False if the symbol cannot be read; what was appended is then of no use.
 */
bool demangle_name(struct buffer *out, struct text symbol);

#endif
