/* Unary gRPC calls over cleartext HTTP/2, several at once, with replies that stream. */
#ifndef CAPTURE_GRPC_H
#define CAPTURE_GRPC_H

#include <protobuf-c/protobuf-c.h>

#include "base/buffer.h"

#define GRPC_PREFIX_SIZE 5

enum grpc_outcome {
	GRPC_IDLE,
	GRPC_RUNNING,
	GRPC_DONE,        /* one whole message, and no failure */
	GRPC_REFUSED,     /* nothing listens there */
	GRPC_UNREACHABLE, /* no such host, or no way to it */
	GRPC_FOREIGN,     /* what answered is not gRPC */
	GRPC_DROPPED,     /* the connection ended before any answer */
	GRPC_CUT,         /* it ended during the answer */
	GRPC_STATUS,      /* the server reported a failure */
	GRPC_REJECTED,    /* `receive` failed */
	GRPC_CANCELLED,
};

enum grpc_status {
	GRPC_STATUS_CANCELLED = 1,
	GRPC_STATUS_DEADLINE_EXCEEDED = 4,
	GRPC_STATUS_ALREADY_EXISTS = 6,
	GRPC_STATUS_UNIMPLEMENTED = 12,
	GRPC_STATUS_INTERNAL = 13,
};

/* It must not move while it runs. */
struct grpc_call {
	/* The caller's. `receive` gets the reply's message in pieces, and may be NULL. */
	int (*receive)(void *context, struct text bytes, struct error *error);
	void *context;

	enum grpc_outcome outcome;
	int status;          /* for GRPC_STATUS */
	struct error detail; /* the words of the server, of libcurl or of `receive`; may be empty */
	uint64_t expected;   /* the message's size, once it has begun */
	uint64_t received;

	void *transfer;
	bool has_status;
	bool is_grpc;
	unsigned char prefix[GRPC_PREFIX_SIZE];
	size_t prefix_size;
};

/* Takes the next bytes of a reply's body, as the transfer does. A failure is in `detail`. */
int grpc_take_body(struct grpc_call *call, struct text bytes);

struct grpc_client;

int grpc_client_new(struct grpc_client **client, struct error *error);
/* Every call must have ended or been cancelled. */
void grpc_client_free(struct grpc_client *client);

/* `address` is "host:port", and `method` "package.Service/Method". */
int grpc_start(struct grpc_client *client, struct grpc_call *call, const char *address,
	       const char *method, const ProtobufCMessage *request, struct error *error);
/* Waits up to `wait_ms` for traffic, and moves every call along. */
int grpc_advance(struct grpc_client *client, int wait_ms, struct error *error);
/* Hangs up, if the call is running. */
void grpc_cancel(struct grpc_client *client, struct grpc_call *call);

#endif
