/* The body of a gRPC reply must give the same trace whole as in small pieces. */
#include <stdlib.h>

#include "capture/grpc.h"
#include "capture/reply.h"
#include "fuzz.h"

static int begin_trace(void *trace, struct error *error)
{
	(void)error;
	((struct buffer *)trace)->size = 0;
	return 0;
}

static int write_trace(void *trace, struct text bytes, struct error *error)
{
	(void)error;
	buffer_add_text(trace, bytes);
	return 0;
}

static int receive(void *reply, struct text bytes, struct error *error)
{
	return reply_feed(reply, bytes, error);
}

static int feed(struct text body, size_t piece_size, struct buffer *trace)
{
	struct reply reply = { .context = trace, .begin = begin_trace, .write = write_trace };
	struct grpc_call call = { .receive = receive, .context = &reply };

	for (; body.size; body = text_from(body, piece_size)) {
		struct text piece = { body.data, body.size < piece_size ? body.size : piece_size };

		if (grpc_take_body(&call, piece) < 0)
			return -1;
	}
	return reply_finish(&reply, &call.detail);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct text body = { (const char *)data, size };
	struct buffer whole = { 0 };
	struct buffer pieced = { 0 };
	int status = feed(body, size, &whole);

	if (status != feed(body, 1 + size % 7, &pieced) ||
	    (!status && !text_equal(buffer_text(&whole), buffer_text(&pieced))))
		abort();
	buffer_release(&whole);
	buffer_release(&pieced);
	return 0;
}
