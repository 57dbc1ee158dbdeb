#include "spans/repeats.h"

#define XXH_INLINE_ALL
#include <stdio.h>
#include <xxhash.h>

#include "trace/trace.h"

static const struct cause cause_repeated = {
	SEVERITY_NOTICE, "an event seems to be listed twice, and both are counted"
};

static uint64_t mix(uint64_t print, uint64_t fact)
{
	return (print ^ print >> 32) * 0x9E3779B97F4A7C15U + fact * 0xC2B2AE3D27D4EB4FU;
}

uint64_t repeats_print(const struct event *event)
{
	/* A stream runs one thing at a time, so there the costly look at the text is not needed. */
	bool is_plain = event_is_on_gpu(event) || !event->raw.size;
	uint64_t text = is_plain ? event->raw.size : XXH3_64bits(event->raw.data, event->raw.size);

	return mix(mix(mix((uint64_t)event->start, (uint64_t)event->duration), text),
		   (uint64_t)event->track->index << 32 | event->name.size);
}

void repeats_watch(struct repeats *repeats, const struct rows *rows, const struct print *prints,
		   size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t *slot =
			&repeats->recent[(prints[i].hash >> 32) % COUNT_OF(repeats->recent)];
		const struct span *span = &rows->spans[prints[i].span];

		if (*slot == prints[i].hash &&
		    (!repeats->count++ || span->offset < repeats->first_offset)) {
			struct text name = rows_name(rows, span);

			repeats->first_offset = span->offset;
			snprintf(repeats->first_name, sizeof(repeats->first_name), "%.*s",
				 TEXT_ARGS(name));
		}
		*slot = prints[i].hash;
	}
}

void repeats_report(const struct repeats *repeats, struct trace *trace)
{
	for (uint64_t i = 0; i < repeats->count; i++)
		trace_note(trace, &cause_repeated, repeats->first_offset,
			   text_of(repeats->first_name));
}
