/* Paddle's conventions. */
#ifndef READ_DIALECT_PADDLE_H
#define READ_DIALECT_PADDLE_H

#include "trace/event.h"

/* Whether JSON that begins like this has Paddle's header. */
bool paddle_wrote(struct text head);

/* Marks a kernel launch that Paddle's own statistics count. */
void paddle_refine_launch(struct event *event);

/* In Paddle's JSON: "relu" of "relu[4.200 us]". Any other name comes back whole. */
struct text paddle_trim_name(struct text name);

/* In Paddle's JSON, "7(C++)" and "7(Python)" are one thread. Any other tid comes back whole. */
struct text paddle_trim_tid(struct text tid);

#endif
