/* Taking the names of hosts, users and directories out of a trace's text. */
#ifndef WRITE_FILTER_SCRUB_H
#define WRITE_FILTER_SCRUB_H

#include "model/trace.h"

/* Set `error`, and zero the rest. */
struct scrubber {
	struct error *error;
	struct names private_values; /* of header members and plane stats with private keys */
	struct names private_names;  /* those of them that are safe to look for in any text */
	struct buffer scratch;
};

/* A sink's `header`, whose context is the scrubber. It notes the names of hosts and users. */
int scrubber_learn(void *context, const struct process *process, const struct arg *arg);
void scrubber_release(struct scrubber *scrubber);

/* Whether a top-level member is one that tools need, and that tells nothing of who ran the job. */
bool scrub_keeps_header(struct text key);

/* These append valid UTF-8. The second scrubs every string in some JSON. */
void scrub_text(struct scrubber *scrubber, struct buffer *out, struct text text);
void scrub_json(struct scrubber *scrubber, struct buffer *out, struct text json);

/* For the value of a stat, whose key is not at hand. */
void scrub_value(struct scrubber *scrubber, struct buffer *out, struct text value);

/* Of the string that `json` begins with, quotes included. */
size_t json_string_size(struct text json);

#endif
