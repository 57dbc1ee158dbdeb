/* From the messages of Paddle's protobuf dump to the events and tracks that its JSON gives. */
#ifndef READ_PADDLE_DELIVER_H
#define READ_PADDLE_DELIVER_H

#include "base/map.h"
#include "read/dialect.h"
#include "read/paddle/record.h"
#include "trace/sink.h"

#define PADDLE_CATEGORIES 18

/* Set `trace` and the feed's sink; zero the rest. */
struct paddle_delivery {
	struct trace *trace;
	struct feed feed;
	const struct category *categories[PADDLE_CATEGORIES]; /* looked up once each */
	struct track *track;                                  /* the latest */
	struct map threads;                                   /* a host thread's id to its track */
	struct buffer name;
};

/* `record` comes with its type and supplement. `offset` is that of the message. */
int paddle_deliver(struct paddle_delivery *delivery, struct paddle_record *record,
		   struct text message, uint64_t offset);
/* Takes an ExtraInfo message, which may name a thread. */
int paddle_deliver_extra_info(struct paddle_delivery *delivery, struct text message);
void paddle_delivery_release(struct paddle_delivery *delivery);

#endif
