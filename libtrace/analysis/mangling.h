/* Passing over the parts of a C++ symbol, by the grammar of the Itanium ABI. */
#ifndef ANALYSIS_MANGLING_H
#define ANALYSIS_MANGLING_H

#include "base/buffer.h"

/* Set `rest`, and zero the others. Release `goals` afterwards; it says if memory ran short. */
struct mangled {
	struct text rest;
	struct buffer goals;
};

/* Each takes its part off `rest`, in time linear in its size. False if it is not there. */
bool mangled_take(struct mangled *symbol,
		  const char *letters); /* as a rule's beginnings are written */
bool mangled_take_identifier(struct mangled *symbol, struct text *identifier);
/* These go up to and over the 'E' that ends their list. */
bool mangled_skip_arguments(struct mangled *symbol);
bool mangled_skip_types(struct mangled *symbol);

#endif
