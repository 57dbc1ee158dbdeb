#ifndef WRITE_TYPED_ARG_H
#define WRITE_TYPED_ARG_H

#include "trace/event.h"

/* For binary formats: a JSON number becomes an integer or a real. Anything else stays as it is. */
struct arg typed_arg(const struct arg *arg);

#endif
