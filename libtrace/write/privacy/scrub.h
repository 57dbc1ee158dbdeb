/* Taking the names of hosts, users and directories out of a trace's text. */
#ifndef WRITE_PRIVACY_SCRUB_H
#define WRITE_PRIVACY_SCRUB_H

#include "write/privacy/private_names.h"

/* Set the error of `private` and let it learn; zero the rest. */
struct scrubber {
	struct private_names private;
	struct names hidden_ids; /* of processes and threads, which must stay apart */
	struct buffer scratch;
};

void scrubber_release(struct scrubber *scrubber);

/* Whether a top-level member is one that tools need, and that tells nothing of who ran the job. */
bool scrub_keeps_header(struct text key);

/* These append valid UTF-8. The second scrubs every string in some JSON. */
void scrub_text(struct scrubber *scrubber, struct buffer *out, struct text text);
void scrub_json(struct scrubber *scrubber, struct buffer *out, struct text json);

/* For the value of a stat, whose key is not at hand. */
void scrub_value(struct scrubber *scrubber, struct buffer *out, struct text value);

#endif
