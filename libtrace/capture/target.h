/* One profiler server: the call to it, and what becomes of its answer. */
#ifndef CAPTURE_TARGET_H
#define CAPTURE_TARGET_H

#include "capture/arrival.h"
#include "capture/grpc.h"
#include "capture/reply.h"
#include "capture/request.h"
#include "capture/run.h"

enum target_state {
	TARGET_EMPTY, /* it has no trace so far, and may be asked again */
	TARGET_CAPTURING,
	TARGET_SAVED,
	TARGET_FAILED,
};

/* It must not move. All zeros can be released. */
struct target {
	struct mltrace *session;
	const struct run *run;
	const char *address;
	const char *host_name; /* names its file */
	enum target_state state;
	struct error failure;

	struct grpc_call profile;
	struct grpc_call terminate;
	struct reply reply;
	struct arrival arrival;
	bool was_stopped;

	/* For the caller's watch on silence. */
	uint64_t heard_bytes;
	uint64_t heard_at_ms;
};

/* Fails unless it is "host:port" or "[IPv6]:port". */
int target_check_address(const char *address, struct error *error);

/* The caller has set the first four fields. With a NULL `path`, the trace goes into the run. */
int target_init(struct target *target, const char *path);
void target_release(struct target *target, struct grpc_client *client);

int target_start(struct target *target, struct grpc_client *client, struct request *request);
/* Asks the server to end the capture now and send what it has. */
int target_stop(struct target *target, struct grpc_client *client);
/* Hangs up on a server that has been silent for so long. */
void target_give_up(struct target *target, struct grpc_client *client, uint64_t silence_ms);
/* Once its call has ended: saves the trace, or says why there is none. */
void target_conclude(struct target *target);

#endif
