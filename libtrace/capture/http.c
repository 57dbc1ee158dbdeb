#include "capture/http.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"

#define CONNECTIONS_MAX 128U
#define IDLE_SECONDS_MAX 600U

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/*
 * A web page can point its own name at 127.0.0.1, but it cannot change the Host that it sends.
 * Any port will do, since SSH may forward from another.
 */
static bool host_is_loopback(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };
	uint64_t port;

	for (size_t i = 0; host && i < COUNT_OF(names); i++) {
		size_t size = strlen(names[i]);

		if (!strncasecmp(host, names[i], size))
			return !host[size] ||
			       (host[size] == ':' && text_to_u64(text_of(host + size + 1), &port));
	}
	return false;
}

static bool origin_is_ui(const struct http_server *server, const char *origin, const char *host)
{
	if (!server->ui_root)
		return !strcmp(origin, HTTP_PUBLIC_UI);
	return text_starts(text_of(origin), "http://") && !strcmp(origin + strlen("http://"), host);
}

static const char *content_type(const char *path)
{
	static const char *const types[][2] = {
		{ ".html", "text/html; charset=utf-8" },
		{ ".js", "text/javascript" },
		{ ".css", "text/css" },
		{ ".wasm", "application/wasm" },
		{ ".json", "application/json" },
		{ ".png", "image/png" },
		{ ".svg", "image/svg+xml" },
		{ ".woff2", "font/woff2" },
	};

	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (text_ends(text_of(path), types[i][0]))
			return types[i][1];
	return "application/octet-stream";
}

/* `headers` holds names and values in turn, up to a NULL name. It takes over the response. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status,
			       struct MHD_Response *response, const char *const *headers)
{
	const char *origin = header(connection, "Origin");
	bool ok = response && MHD_add_response_header(response, "Cache-Control", "no-store") &&
		  MHD_add_response_header(response, "X-Content-Type-Options", "nosniff") &&
		  MHD_add_response_header(response, "Cross-Origin-Resource-Policy", "same-origin");

	/* Every origin but the UI's has been refused by now. */
	if (ok && origin && status != MHD_HTTP_FORBIDDEN)
		ok = MHD_add_response_header(response, "Access-Control-Allow-Origin", origin);
	for (; ok && *headers; headers += 2)
		ok = MHD_add_response_header(response, headers[0], headers[1]);
	ok = ok && MHD_queue_response(connection, status, response);
	if (response)
		MHD_destroy_response(response);
	return ok ? MHD_YES : MHD_NO;
}

static struct MHD_Response *text_response(const char *literal)
{
	return MHD_create_response_from_buffer(strlen(literal), (void *)literal,
					       MHD_RESPMEM_PERSISTENT);
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
	static const char *const headers[] = { "Content-Type", "text/plain", NULL };

	return respond(connection, status, text_response(why), headers);
}

static enum MHD_Result not_found(struct MHD_Connection *connection)
{
	return refuse(connection, MHD_HTTP_NOT_FOUND, "Not found.\n");
}

/* Some browsers ask before they let a public page read from loopback. */
static enum MHD_Result permit(struct MHD_Connection *connection)
{
	static const char *const headers[] = { "Access-Control-Allow-Private-Network", "true",
					       NULL };

	return respond(connection, MHD_HTTP_NO_CONTENT, text_response(""), headers);
}

/* It takes over `fd`, which may be -1. */
static enum MHD_Result send_file(struct MHD_Connection *connection, int fd, const char *type)
{
	const char *const headers[] = { "Content-Type", type, NULL };
	struct MHD_Response *response = NULL;
	struct stat file;

	if (fd < 0)
		return not_found(connection);
	if (!fstat(fd, &file) && S_ISREG(file.st_mode))
		response = MHD_create_response_from_fd64((uint64_t)file.st_size, fd);
	if (response)
		return respond(connection, MHD_HTTP_OK, response, headers);
	close(fd);
	return not_found(connection);
}

/* -1 for a hidden file, and for one that ".." or a link puts outside the UI's directory. */
static int open_ui_file(const struct http_server *server, const char *path)
{
	char joined[PATH_MAX];
	char resolved[PATH_MAX];

	if (strstr(path, "/.") ||
	    snprintf(joined, sizeof(joined), "%s%s", server->ui_root, path) >= PATH_MAX ||
	    !realpath(joined, resolved) || !text_starts(text_of(resolved), server->ui_root) ||
	    resolved[strlen(server->ui_root)] != '/')
		return -1;
	return open(resolved, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static bool asks_for_trace(const struct http_server *server, const char *path)
{
	return !strcmp(path, server->trace_path);
}

static enum MHD_Result route(const struct http_server *server, struct MHD_Connection *connection,
			     const char *path, const char *method)
{
	if (!strcmp(method, "OPTIONS") && asks_for_trace(server, path))
		return permit(connection);
	/* The UI posts to /status on this port, and takes "not found" for "no trace processor". */
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return not_found(connection);
	if (asks_for_trace(server, path))
		return send_file(connection, fcntl(server->trace_fd, F_DUPFD_CLOEXEC, 0),
				 "application/octet-stream");
	if (!server->ui_root)
		return not_found(connection);
	if (!strcmp(path, "/"))
		path = "/index.html";
	return send_file(connection, open_ui_file(server, path), content_type(path));
}

/* NOLINTBEGIN(readability-non-const-parameter): libmicrohttpd sets the signature. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *upload, size_t *upload_size, void **download)
/* NOLINTEND(readability-non-const-parameter) */
{
	struct http_server *server = context;
	const char *host = header(connection, "Host");
	const char *origin = header(connection, "Origin");

	(void)version, (void)upload, (void)upload_size;
	if (!host_is_loopback(host))
		return refuse(connection, MHD_HTTP_FORBIDDEN, "Ask for 127.0.0.1 or localhost.\n");
	if (origin && !origin_is_ui(server, origin, host))
		return refuse(connection, MHD_HTTP_FORBIDDEN, "Only the Perfetto UI may ask.\n");
	if (!strcmp(method, "GET") && asks_for_trace(server, path))
		*download = server;
	return route(server, connection, path, method);
}

static void on_completion(void *context, struct MHD_Connection *connection, void **download,
			  enum MHD_RequestTerminationCode how)
{
	struct http_server *server = context;

	(void)connection;
	server->downloads += *download && how == MHD_REQUEST_TERMINATED_COMPLETED_OK;
}

static int find_ui(struct http_server *server, const char *ui, struct error *error)
{
	server->ui_root = realpath(ui, NULL);
	if (!server->ui_root)
		return fail_system(error, "cannot use the UI in %s", ui);

	int fd = open_ui_file(server, "/index.html");

	if (fd < 0)
		return fail(error, "%s has no index.html; name the top of a Perfetto UI build", ui);
	close(fd);
	return 0;
}

static int bind_loopback(struct http_server *server, int fd, unsigned port, struct error *error)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons((uint16_t)port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	socklen_t size = sizeof(address);
	int yes = 1;

	if (!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) &&
	    !bind(fd, (struct sockaddr *)&address, size) && !listen(fd, SOMAXCONN) &&
	    !getsockname(fd, (struct sockaddr *)&address, &size)) {
		server->port = ntohs(address.sin_port);
		return 0;
	}
	if (errno != EADDRINUSE)
		return fail_system(error, "cannot listen on 127.0.0.1:%u", port);
	return fail(
		error,
		"port %u is taken, perhaps by another trace server or an SSH forward; stop that, "
		"or choose another port",
		port);
}

int http_listen(struct http_server *server, unsigned port, const char *ui, struct error *error)
{
	if (port > UINT16_MAX)
		return fail_usage(error, "there is no port %u; the last is 65535", port);
	if (ui && find_ui(server, ui, error) < 0)
		return -1;

	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return fail_system(error, "cannot make a socket");
	if (bind_loopback(server, fd, port, error) < 0) {
		close(fd);
		return -1;
	}
	server->daemon = MHD_start_daemon(
		MHD_USE_EPOLL, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, fd,
		MHD_OPTION_NOTIFY_COMPLETED, on_completion, server, MHD_OPTION_CONNECTION_LIMIT,
		CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS_MAX, MHD_OPTION_END);
	return server->daemon ? 0 : fail(error, "cannot start the web server");
}

int http_advance(struct http_server *server, int wait_ms, struct error *error)
{
	return MHD_run_wait(server->daemon, wait_ms) ? 0 : fail(error, "the web server failed");
}

void http_release(struct http_server *server)
{
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
	free(server->ui_root);
}
