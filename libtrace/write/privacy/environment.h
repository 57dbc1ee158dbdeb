/*
 * Keeping the job's environment out of copies. No format has a place for it, so producers and users
 * put it anywhere, and it is known by its key or by its looks.
 */
#ifndef WRITE_PRIVACY_ENVIRONMENT_H
#define WRITE_PRIVACY_ENVIRONMENT_H

#include "base/buffer.h"
#include "trace/event.h"

/* What an argument tells of. An event's can look like variables, as "BLOCK_M=64" does. */
enum subject {
	SUBJECT_JOB, /* a member of the header, a plane's stat, or an argument of metadata */
	SUBJECT_EVENT,
};

/* If not, a copy may hold all of it, so long as it is of an event. */
bool may_name_environment(struct text text);
bool environment_is_named_by(struct text key);
/* Whether text is a list of variables, or has one in it. */
bool environment_is_in_text(struct text text);
/* Whether a value of text or bytes must go. */
bool environment_is_value(enum subject subject, struct text key, struct text value);

/* Visits what a copy may hold of an argument, if anything. */
int copied_arg(enum subject subject, const struct arg *arg, arg_visitor *visit, void *context,
	       struct error *error);
/* event_each_arg() and event_each_extra() for those who write copies. */
int copied_each_arg(const struct event *event, arg_visitor *visit, void *context);
int copied_each_extra(const struct event *event, arg_visitor *visit, void *context);

/* What a copy may hold of one Chrome record of an event. It may lie in `room`: see if that failed.
 */
struct text copied_record(const struct event *event, struct text record, struct buffer *room);

#endif
