#include "capture/target.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "trace/session.h"

#define SERVICE "tensorflow.ProfilerService/"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
#define IPV6_CHARACTERS "0123456789abcdefABCDEF:."
#define USE_THE_PORT "use the port that the job gave to jax.profiler.start_server()"

/* The first byte after the host, or NULL if there is no host. */
static const char *skip_host(const char *address)
{
	if (*address != '[') {
		size_t size = strspn(address, HOST_CHARACTERS);

		return size ? address + size : NULL;
	}

	size_t size = strspn(address + 1, IPV6_CHARACTERS);

	return size && address[size + 1] == ']' ? address + size + 2 : NULL;
}

int target_check_address(const char *address, struct error *error)
{
	const char *colon = skip_host(address);
	uint64_t port;

	if (!colon || *colon != ':' || !text_to_u64(text_of(colon + 1), &port) || !port ||
	    port > UINT16_MAX)
		return fail_usage(error, "'%.300s' is not HOST:PORT with a port from 1 to 65535",
				  address);
	return 0;
}

/* An arrival reports to the session, but one target's failure is not the others'. */
static int own_failure(const struct target *target, int status, struct error *error)
{
	if (status < 0)
		*error = target->session->error;
	return status;
}

static int begin_trace(void *context, struct error *error)
{
	struct target *target = context;

	return own_failure(target, arrival_begin(&target->arrival), error);
}

static int write_trace(void *context, struct text bytes, struct error *error)
{
	struct target *target = context;

	return own_failure(target, arrival_write(&target->arrival, bytes), error);
}

static int receive(void *context, struct text bytes, struct error *error)
{
	struct target *target = context;

	return reply_feed(&target->reply, bytes, error);
}

int target_init(struct target *target, const char *path)
{
	const struct run *run = target->run;
	char in_run[PATH_MAX];

	target->profile = (struct grpc_call){ .receive = receive, .context = target };
	if (path)
		return arrival_init(&target->arrival, target->session, path, ARRIVAL_NAMED);
	if (run_file(in_run, run->root, run->is_remote ? run->id : run->name, target->host_name,
		     &target->session->error) < 0)
		return -1;
	return arrival_init(&target->arrival, target->session, in_run,
			    run->is_remote ? ARRIVAL_REMOTE : ARRIVAL_IN_RUN);
}

void target_release(struct target *target, struct grpc_client *client)
{
	grpc_cancel(client, &target->profile);
	grpc_cancel(client, &target->terminate);
	arrival_release(&target->arrival);
}

int target_start(struct target *target, struct grpc_client *client, struct request *request)
{
	Profiler__ProfileRequest *message = &request->message;

	message->repository_root = (char *)target->run->absolute_root;
	message->session_id = (char *)target->run->id;
	message->host_name = (char *)target->host_name;
	message->emit_xspace = !target->run->is_remote;
	target->reply =
		(struct reply){ .context = target, .begin = begin_trace, .write = write_trace };
	target->state = TARGET_CAPTURING;
	return grpc_start(client, &target->profile, target->address, SERVICE "Profile",
			  &message->base, &target->session->error);
}

int target_stop(struct target *target, struct grpc_client *client)
{
	Profiler__TerminateRequest message = PROFILER__TERMINATE_REQUEST__INIT;

	target->was_stopped = true;
	if (target->profile.prefix_size)
		return 0;
	message.session_id = (char *)target->run->id;
	return grpc_start(client, &target->terminate, target->address, SERVICE "Terminate",
			  &message.base, &target->session->error);
}

void target_give_up(struct target *target, struct grpc_client *client, uint64_t silence_ms)
{
	grpc_cancel(client, &target->profile);
	target->state = TARGET_FAILED;
	error_set(&target->failure, MLTRACE_FAILED,
		  "deadline exceeded: %s for %" PRIu64
		  " ms after the capture's end; check that the "
		  "job is not stuck and that the port is its profiler's, or raise --timeout-ms",
		  target->profile.prefix_size ? "the reply stalled" : "no reply", silence_ms);
}

static int explain_status(const struct grpc_call *call, struct error *error)
{
	const char *words = call->detail.message;

	if (call->status == GRPC_STATUS_ALREADY_EXISTS ||
	    (call->status == GRPC_STATUS_INTERNAL && strcasestr(words, "another profil")))
		return fail(
			error,
			"the profiler is busy with another capture; wait for that to end, or call "
			"jax.profiler.stop_trace() in the job");
	if (call->status == GRPC_STATUS_DEADLINE_EXCEEDED)
		return fail(error,
			    "deadline exceeded on the server or a proxy; try a shorter capture");
	if (call->status == GRPC_STATUS_UNIMPLEMENTED)
		return fail(error, "this gRPC server has no profiler; " USE_THE_PORT);
	return fail(error, "the server failed with gRPC status %d%s%s; see the job's log",
		    call->status, *words ? ": " : "", words);
}

static int check_call(const struct grpc_call *call, struct error *error)
{
	switch (call->outcome) {
	case GRPC_DONE:
		return 0;
	case GRPC_REFUSED:
		return fail(error,
			    "connection refused; check that the job is running and has called "
			    "jax.profiler.start_server() with this port");
	case GRPC_UNREACHABLE:
		return fail(error,
			    "%s; check the name and any firewall, or forward the port with ssh -L",
			    call->detail.message);
	case GRPC_FOREIGN:
		return fail(error, "the port does not speak gRPC (%s); " USE_THE_PORT,
			    call->detail.message);
	case GRPC_DROPPED:
		return fail(error,
			    "the connection closed with no reply; the job may have ended, or "
			    "the port is not gRPC: see the job's log, and " USE_THE_PORT);
	case GRPC_CUT:
		return fail(error,
			    "the reply was cut after %" PRIu64 " of %" PRIu64
			    " bytes; check that the "
			    "job is alive, then try a shorter capture",
			    call->received, call->expected);
	case GRPC_STATUS:
		return explain_status(call, error);
	default:
		*error = call->detail;
		return -1;
	}
}

/* Ctrl-C reaches a whole pipeline, so the reader is often gone just when the data is wanted. */
static int rescue(struct target *target)
{
	struct error *error = &target->session->error;
	char directory[PATH_MAX];
	char path[PATH_MAX + 32];

	if (run_make_private_directory(directory, error) < 0)
		return -1;
	snprintf(path, sizeof(path), "%s/trace.xplane.pb", directory);
	if (arrival_divert(&target->arrival, path) < 0)
		return -1;
	return fail(error, "the pipe closed, so the trace is in %s", path);
}

static int commit(struct target *target)
{
	int status = arrival_commit(&target->arrival);

	if (status < 0 && target->was_stopped && target->session->error.code == MLTRACE_CLOSED)
		status = rescue(target);
	return own_failure(target, status, &target->failure);
}

static int fail_elsewhere(const char *path, struct error *error)
{
	if (errno != ENOENT)
		return fail_system(error, "cannot read the server's file %s", path);
	return fail(
		error,
		"the server is too old to send its trace, and wrote it on its own disk; copy %s "
		"from there, or use a --log_dir that both machines see",
		path);
}

/* An older server writes the file itself, which we find if we share its file system. */
static int take_servers_file(struct target *target, bool is_empty)
{
	const struct run *run = target->run;
	struct error *error = &target->failure;
	char path[PATH_MAX];
	int status = 0;

	if (run_file(path, run->absolute_root, run->id, target->host_name, error) < 0)
		return -1;
	if (!is_empty) {
		int fd = open(path, O_RDONLY | O_CLOEXEC);

		if (fd < 0)
			return fail_elsewhere(path, error);
		status = own_failure(target, arrival_copy(&target->arrival, fd, path), error);
		close(fd);
		if (status < 0 || commit(target) < 0)
			return -1;
	}
	unlink(path);
	rmdir(dirname(path));
	return 0;
}

static enum target_state save(struct target *target)
{
	const struct reply *reply = &target->reply;
	bool is_empty = reply->says_empty || (reply->source && !reply->trace_size);
	int status = 0;

	if (check_call(&target->profile, &target->failure) < 0 ||
	    reply_finish(reply, &target->failure) < 0)
		return TARGET_FAILED;
	if (reply->source && !is_empty)
		status = commit(target);
	else if (!reply->source && !target->run->is_remote)
		status = take_servers_file(target, is_empty);
	if (status < 0)
		return TARGET_FAILED;
	return is_empty ? TARGET_EMPTY : TARGET_SAVED;
}

void target_conclude(struct target *target)
{
	target->state = save(target);
}
