/* What an event is, whichever producer wrote it. */
#ifndef TRACE_KIND_H
#define TRACE_KIND_H

#include "base/error.h"
#include "base/text.h"

enum kind {
	KIND_KERNEL,
	KIND_MEMCPY,
	KIND_MEMSET,
	KIND_LAUNCH, /* any runtime or driver call, whether or not it launches something */
	KIND_OP,
	KIND_ANNOTATION,
	KIND_PYTHON,
	KIND_STEP,
	KIND_DERIVED, /* drawn over other work, and never summed with it */
	KIND_COUNTER,
	KIND_INSTANT,
	KIND_FLOW,
	KIND_OTHER,
	KIND_METADATA, /* names of tracks and the like; a user cannot select it */
	KIND_COUNT,
};

/* Sets of kinds are bit masks. */
#define KIND_BIT(kind) (1U << (kind))
#define KINDS_DEVICE (KIND_BIT(KIND_KERNEL) | KIND_BIT(KIND_MEMCPY) | KIND_BIT(KIND_MEMSET))
#define KINDS_HOST                                                                                 \
	(KIND_BIT(KIND_LAUNCH) | KIND_BIT(KIND_OP) | KIND_BIT(KIND_ANNOTATION) |                   \
	 KIND_BIT(KIND_STEP))
#define KINDS_EVENTS (KIND_BIT(KIND_METADATA) - 1)
#define KINDS_ALL (KIND_BIT(KIND_COUNT) - 1)
/* For a sink: whole graphs, even if it wants nothing else of kind `other`. */
#define KINDS_GRAPHS KIND_BIT(KIND_COUNT)

const char *kind_name(enum kind kind);

/* Reads "kernel,memcpy". `option` names the source in a usage error. */
int kinds_parse(const char *list, const char *option, unsigned *kinds, struct error *error);

#endif
