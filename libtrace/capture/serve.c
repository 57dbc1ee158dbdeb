/* What to serve, and the links that open it. */
#include <fcntl.h>
#include <mltrace/convert.h>
#include <mltrace/serve.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/options.h"
#include "base/spool.h"
#include "base/wire.h"
#include "capture/http.h"
#include "input/stream.h"
#include "trace/session.h"

/* The public UI's content security policy names this port. */
#define PERFETTO_PORT 9001
#define TICK_MS 100
#define URL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

#define TRACE_PACKET WIRE_TAG(1, WIRE_BYTES)
#define PACKET_SEQUENCE_ID WIRE_TAG(10, WIRE_VARINT)
#define PACKET_COMPRESSED WIRE_TAG(50, WIRE_BYTES)
#define PACKET_TRACK_DESCRIPTOR WIRE_TAG(60, WIRE_BYTES)

struct service {
	struct mltrace *session;
	struct error *error;
	struct mltrace_serve_options options;
	struct http_server server;
	struct buffer path;
	struct buffer link;
	struct buffer forwarded_link;
};

/* An XPlane begins with field 1 too, but a plane has none of a packet's fields. */
static bool begins_with_packet(struct text head)
{
	struct wire wire = wire_over(head);
	struct wire_field field;

	if (!wire_head(&wire, &field) || field.tag != TRACE_PACKET)
		return false;
	if (field.value < (uint64_t)(wire.end - wire.at))
		wire.end = wire.at + field.value;
	for (struct wire ahead = wire; wire_head(&ahead, &field); ahead = wire) {
		if (field.tag == PACKET_SEQUENCE_ID || field.tag == PACKET_COMPRESSED ||
		    field.tag == PACKET_TRACK_DESCRIPTOR)
			return true;
		if (!wire_next(&wire, &field))
			break;
	}
	return false;
}

/* Whether the input is one file in Perfetto's own format, which we write and do not read. */
static bool input_is_native(const struct mltrace *session)
{
	const struct mltrace_input_options *input = &session->input;
	struct error ignored;
	struct stat file;

	if (input->path_count != 1 || stat(input->paths[0], &file) < 0 || !S_ISREG(file.st_mode))
		return false;

	int fd = open(input->paths[0], O_RDONLY | O_CLOEXEC);
	struct stream *stream = fd < 0 ? NULL : stream_open(fd, &ignored);
	const char *compression = stream ? stream_compression(stream) : NULL;
	bool is_native = stream && (!compression || !strcmp(compression, "gzip")) &&
			 begins_with_packet(stream_head(stream));

	stream_close(stream);
	return is_native;
}

static int open_as_is(struct service *service, const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat file;

	service->server.trace_fd = fd;
	if (fd < 0 || fstat(fd, &file) < 0)
		return fail_system(service->error, "cannot open %s", path);
	return S_ISREG(file.st_mode) ? 0 : fail(service->error, "%s is not a plain file", path);
}

static int convert(struct service *service)
{
	struct mltrace_convert_options options = { .size = sizeof(options),
						   .format = service->options.format };
	char path[32];

	service->server.trace_fd = spool_create_file(service->error);
	if (service->server.trace_fd < 0)
		return -1;
	snprintf(path, sizeof(path), "/dev/fd/%d", service->server.trace_fd);
	options.path = path;
	return mltrace_convert(service->session, &options) < 0 ? -1 : 0;
}

/* Every user of the machine can reach loopback, so the link holds a secret. */
static int begin_path(struct service *service)
{
	unsigned long long secret[2];

	if (getrandom(secret, sizeof(secret), 0) != sizeof(secret))
		return fail_system(service->error, "cannot make a secret for the link");
	buffer_printf(&service->path, "/%016llx%016llx/", secret[0], secret[1]);
	return 0;
}

static int open_input(struct service *service)
{
	const struct mltrace *session = service->session;
	bool wants_chrome = !strcmp(service->options.format, "chrome");

	buffer_add_string(&service->path, wants_chrome ? "trace.json" : "trace.pftrace");
	if (!input_is_native(session))
		return convert(service);
	if (wants_chrome || session->selection.kinds || selection_narrows(&session->selection))
		return fail_usage(service->error,
				  "a Perfetto trace is served as it is; convert or select from the "
				  "trace that it was made of");
	return open_as_is(service, session->input.paths[0]);
}

static int open_file(struct service *service)
{
	const char *file = service->options.file;
	const char *slash = strrchr(file, '/');

	for (const char *at = slash ? slash + 1 : file; *at; at++)
		buffer_add(&service->path, strchr(URL_CHARACTERS, *at) ? at : "_", 1);
	return open_as_is(service, file);
}

static const char *make_link(struct service *service, struct buffer *link, unsigned port)
{
	if (service->options.ui)
		buffer_printf(link, "http://127.0.0.1:%u/#!/?", port);
	else if (port == PERFETTO_PORT)
		buffer_add_string(link, HTTP_PUBLIC_UI "/#!/?");
	else /* The UI then offers a setting that lets it read from that port. */
		buffer_printf(link, HTTP_PUBLIC_UI "/#!/?rpc_port=%u&", port);
	buffer_printf(link, "url=http://127.0.0.1:%u%s", port, service->server.trace_path);
	return buffer_string(link);
}

static int answer_requests(struct service *service)
{
	const struct mltrace_serve_options *options = &service->options;
	struct http_server *server = &service->server;
	struct mltrace_serve_status status = {
		.port = server->port,
		.forwarded_port = options->ui ? server->port : PERFETTO_PORT,
	};

	server->trace_path = buffer_string(&service->path);
	status.link = make_link(service, &service->link, status.port);
	status.forwarded_link = make_link(service, &service->forwarded_link, status.forwarded_port);
	if (service->path.failed || service->link.failed || service->forwarded_link.failed)
		return fail_memory(service->error);
	while (!options->watch(options->watch_context, &status)) {
		if (http_advance(server, TICK_MS, service->error) < 0)
			return -1;
		status.downloads = server->downloads;
		status.loaded = http_ui_has_loaded(server);
	}
	return 0;
}

static int check_options(struct mltrace_serve_options *options, struct error *error)
{
	if (!options->watch)
		return fail_usage(error, "serving needs a watch function, to learn the link");
	if (!options->format)
		options->format = "perfetto";
	if (strcmp(options->format, "perfetto") != 0 && strcmp(options->format, "chrome") != 0)
		return fail_usage(error, "cannot serve '%s': use perfetto or chrome",
				  options->format);
	if (options->any_port)
		options->port = 0;
	else if (!options->port)
		options->port = PERFETTO_PORT;
	return 0;
}

/* The port comes first, so that a taken one does not waste a long conversion. */
static int serve(struct service *service)
{
	struct mltrace_serve_options *options = &service->options;

	if (check_options(options, service->error) < 0 ||
	    http_listen(&service->server, options->port, options->ui, service->error) < 0 ||
	    begin_path(service) < 0 ||
	    (options->file ? open_file(service) : open_input(service)) < 0)
		return -1;
	return answer_requests(service);
}

int mltrace_serve(struct mltrace *handle, const struct mltrace_serve_options *options)
{
	struct service service = { .session = handle,
				   .error = &handle->error,
				   .server.trace_fd = -1 };
	int status =
		options_copy(&service.options, sizeof(service.options), options, &handle->error);

	if (!status)
		status = serve(&service);
	http_release(&service.server);
	if (service.server.trace_fd >= 0)
		close(service.server.trace_fd);
	buffer_release(&service.path);
	buffer_release(&service.link);
	buffer_release(&service.forwarded_link);
	return session_result(handle, status);
}
