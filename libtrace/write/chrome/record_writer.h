/* One event as a record of Chrome JSON. Each thread may have a writer of its own. */
#ifndef WRITE_CHROME_RECORD_WRITER_H
#define WRITE_CHROME_RECORD_WRITER_H

#include "write/chrome/json_args.h"

/* The comma of the last record is taken back at the end. */
#define RECORD_END "},\n"

/* All zeros, until record_writer_begin(). */
struct record_writer {
	wide_picos shift;
	struct json_args args;
	struct buffer step_name;
	bool seeks_step_name;
	bool keeps_ids; /* a counter's id holds within its process */
};

/* For the events of one trace. With `ids`, it is one of several. */
void record_writer_begin(struct record_writer *writer, struct buffer *out,
			 const struct trace *trace, wide_picos shift, struct renumbering *ids);
void record_writer_release(struct record_writer *writer);

/* `address` is its "pid" and "tid". An event that no reader made has no `source`. */
int record_write(struct record_writer *writer, const struct event *event, struct text address);
/* `opening` has the members that tell one end from the other. */
void record_write_flow(struct record_writer *writer, struct text opening, struct text address,
		       wide_picos time, uint64_t id);

#endif
