/* The arguments and other members of a Chrome event, for struct format. */
#ifndef READ_CHROME_ARGS_H
#define READ_CHROME_ARGS_H

#include "read/chrome/record.h"
#include "trace/event.h"

/* What an event's `source` points to. */
struct arg_places {
	const struct text *closing_args; /* those of the E that ended it, or NULL */
	uint64_t told; /* the facts for which `tellings` has every argument that matters */
	const struct telling_arg *tellings;
	size_t telling_count;
};

int chrome_read_facts(struct facts *facts, const struct event *event, uint64_t wanted);
int chrome_each_arg(const struct event *event, arg_visitor *visit, void *context);
int chrome_each_extra(const struct event *event, arg_visitor *visit, void *context);

#endif
