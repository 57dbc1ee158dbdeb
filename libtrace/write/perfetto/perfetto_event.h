/* The name, category and arguments of a Perfetto TrackEvent, with frequent strings interned. */
#ifndef WRITE_PERFETTO_EVENT_H
#define WRITE_PERFETTO_EVENT_H

#include "trace/trace.h"

/* Set the first three fields, and zero the rest. */
struct perfetto_encoder {
	struct buffer *fields;  /* of the event */
	struct buffer *packets; /* the file, where a string is defined before its first use */
	struct error *error;

	struct intern_table {
		struct names names;
		size_t bytes;
	} tables[4];
};

void perfetto_encoder_release(struct perfetto_encoder *encoder);

int perfetto_encode(struct perfetto_encoder *encoder, const struct event *event);

#endif
