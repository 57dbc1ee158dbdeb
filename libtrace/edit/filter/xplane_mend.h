#ifndef EDIT_FILTER_XPLANE_MEND_H
#define EDIT_FILTER_XPLANE_MEND_H

#include "edit/filter/xplane_environment.h"
#include "write/privacy/scrub.h"

enum xplane_message {
	MESSAGE_SPACE,
	MESSAGE_PLANE,
	MESSAGE_LINE,
	MESSAGE_EVENT,
	MESSAGE_STAT,
	MESSAGE_EVENT_ENTRY,
	MESSAGE_EVENT_METADATA,
	MESSAGE_STAT_ENTRY,
	MESSAGE_STAT_METADATA,
	/* A compiled program, from the stat that holds it down. */
	MESSAGE_PROGRAM_STAT,
	MESSAGE_PROGRAM,
	MESSAGE_MODULE,
	MESSAGE_COMPUTATION,
	MESSAGE_INSTRUCTION,
	MESSAGE_OP,
	MESSAGE_SCHEDULE,
	MESSAGE_SEQUENCE_ENTRY,
	MESSAGE_SEQUENCE,
};

struct mending {
	const struct plane_environment *environment;
	struct scrubber *scrubber; /* or NULL */
	bool drops_opaque;         /* binary stats, such as programs, and unknown fields of bytes */
	bool keeps_op_names;       /* but of a program, what tells a kernel's op stays */
};

/*
 * Appends some fields of a message so that any protobuf library takes them: strings become UTF-8,
 * and what is not a field is left out. So is the job's environment.
 */
void xplane_mend(struct buffer *out, struct text fields, enum xplane_message message,
		 const struct mending *how);

#endif
