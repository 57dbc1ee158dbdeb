#include "trace/repeats.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "trace/trace.h"

static const struct cause cause_repeated = {
	SEVERITY_NOTICE, "an event seems to be listed twice, and both are counted"
};

static uint64_t mix(uint64_t print, uint64_t fact)
{
	return (print ^ print >> 32) * 0x9E3779B97F4A7C15U + fact * 0xC2B2AE3D27D4EB4FU;
}

void repeats_watch(struct repeats *repeats, const struct event *event)
{
	/* Nested scopes can be alike, and on a coarse clock so can spans of no length. */
	if ((event->flags & EVENT_UNTIMED) || event->kind == KIND_DERIVED ||
	    (!event->duration && event->phase != 's'))
		return;

	/* A stream runs one thing at a time, so there the costly look at the text is not needed. */
	bool is_plain = event_is_on_gpu(event) || !event->raw.size;
	uint64_t text = is_plain ? event->raw.size : XXH3_64bits(event->raw.data, event->raw.size);
	uint64_t print = mix(mix(mix((uint64_t)event->start, (uint64_t)event->duration), text),
			     (uint64_t)event->track->index << 32 | event->name.size);
	uint64_t *slot = &repeats->recent[(print >> 32) % COUNT_OF(repeats->recent)];

	if (*slot == print)
		trace_note(event->trace, &cause_repeated, event->offset, event->name);
	*slot = print;
}
