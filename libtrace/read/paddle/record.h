/* One event of Paddle's protobuf dump. proto/paddle.proto names the fields. */
#ifndef READ_PADDLE_RECORD_H
#define READ_PADDLE_RECORD_H

#include "trace/trace.h"

enum record_type {
	RECORD_HOST,
	RECORD_CALL,
	RECORD_DEVICE,
	RECORD_MEMORY,
};

/* An event's `source` points to one of these, and its `raw` is the message. */
struct paddle_record {
	enum record_type type;
	struct text name;
	uint64_t category; /* Paddle's number for it */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t pid; /* on a device, its number */
	uint64_t tid; /* on a device, the stream */
	uint64_t correlation;
	struct text supplement; /* of an operator: the SupplementNode, if it has one */
};

extern const struct cause paddle_cause_damaged;

/* These give what Paddle's JSON has, under the same names, less the times that it repeats. */
int paddle_each_arg(const struct event *event, arg_visitor *visit, void *context);
int paddle_each_extra(const struct event *event, arg_visitor *visit, void *context);

/* Appends a Device message as an object of the JSON's "deviceProperties". False if it is damaged.
 */
bool paddle_spell_device(struct buffer *out, struct text message);

#endif
