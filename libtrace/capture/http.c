#include "capture/http.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/clock.h"
#include "capture/libmicrohttpd.h"

#define CLIENTS_MAX 128U
#define IDLE_SECONDS_MAX 600U
/* A UI asks for its engine once it has the trace, and for fonts once it has parsed that. */
#define ENGINE_WAIT_MS 10000
#define QUIET_MS 3000
#define PARSED_BYTES_PER_MS 2000

/* What a client is being sent. The later, the more it deserves its connection. */
enum sending {
	SENDING_NOTHING,
	SENDING_UI_FILE,
	SENDING_ENGINE,
	SENDING_TRACE,
};

struct client {
	struct MHD_Connection *connection;
	enum sending sending;
};

static struct client *find_client(const struct http_server *server,
				  const struct MHD_Connection *connection)
{
	for (size_t i = 0; i < server->clients.count; i++)
		if (server->clients.items[i].connection == connection)
			return &server->clients.items[i];
	return NULL;
}

static void forget_client(struct http_server *server, struct client *client)
{
	const struct client *last = &server->clients.items[--server->clients.count];

	memmove(client, client + 1, (size_t)(last - client) * sizeof(*client));
}

static void hang_up_on_idlest(struct http_server *server)
{
	struct client *idlest = server->clients.items;

	for (size_t i = 1; i < server->clients.count; i++)
		if (server->clients.items[i].sending < idlest->sending)
			idlest = &server->clients.items[i];
	shutdown(mhd.get_connection_info(idlest->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			 ->connect_fd,
		 SHUT_RDWR);
	forget_client(server, idlest);
}

/* A newcomer always gets in, since it may be the one with the link. */
static void on_connection(void *context, struct MHD_Connection *connection, void **unused,
			  enum MHD_ConnectionNotificationCode what)
{
	struct http_server *server = context;
	struct client *known = find_client(server, connection);

	(void)unused;
	if (known)
		forget_client(server, known);
	if (what != MHD_CONNECTION_NOTIFY_STARTED)
		return;
	if (server->clients.count == CLIENTS_MAX)
		hang_up_on_idlest(server);
	server->clients.items[server->clients.count++] =
		(struct client){ .connection = connection };
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return mhd.lookup_connection_value(connection, MHD_HEADER_KIND, name);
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
	bool ok = response && mhd.add_response_header(response, "Cache-Control", "no-store") &&
		  mhd.add_response_header(response, "X-Content-Type-Options", "nosniff") &&
		  mhd.add_response_header(response, "Cross-Origin-Resource-Policy", "same-origin");

	/* Every origin but the UI's has been refused by now. */
	if (ok && origin && status != MHD_HTTP_FORBIDDEN)
		ok = mhd.add_response_header(response, "Access-Control-Allow-Origin", origin);
	for (; ok && *headers; headers += 2)
		ok = mhd.add_response_header(response, headers[0], headers[1]);
	ok = ok && mhd.queue_response(connection, status, response);
	if (response)
		mhd.destroy_response(response);
	return ok ? MHD_YES : MHD_NO;
}

static struct MHD_Response *text_response(const char *literal)
{
	return mhd.create_response_from_buffer(strlen(literal), (void *)literal,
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
		response = mhd.create_response_from_fd64((uint64_t)file.st_size, fd);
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

/* The time that this takes does not tell how much of a guess was right. */
static bool asks_for_trace(const struct http_server *server, const char *path)
{
	size_t size = strlen(server->trace_path);
	unsigned differences = 0;

	if (strlen(path) != size)
		return false;
	for (size_t i = 0; i < size; i++)
		differences |= (unsigned)(path[i] ^ server->trace_path[i]);
	return !differences;
}

static enum sending ui_file_role(const char *path)
{
	return strstr(path, "/trace_processor") && text_ends(text_of(path), ".wasm")
		       ? SENDING_ENGINE
		       : SENDING_UI_FILE;
}

static enum MHD_Result route(struct http_server *server, struct MHD_Connection *connection,
			     const char *path, const char *method)
{
	if (!strcmp(method, "OPTIONS") && asks_for_trace(server, path))
		return permit(connection);
	/* The UI posts to /status on this port, and takes "not found" for "no trace processor". */
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return not_found(connection);

	bool is_trace = asks_for_trace(server, path);

	if (!is_trace && !server->ui_root)
		return not_found(connection);
	if (!strcmp(path, "/"))
		path = "/index.html";

	int fd =
		is_trace ? fcntl(server->trace_fd, F_DUPFD_CLOEXEC, 0) : open_ui_file(server, path);
	struct client *client = find_client(server, connection);

	if (client && fd >= 0 && !strcmp(method, "GET")) {
		client->sending = is_trace ? SENDING_TRACE : ui_file_role(path);
		if (is_trace)
			server->engine_downloads = 0;
	}
	return send_file(connection, fd,
			 is_trace ? "application/octet-stream" : content_type(path));
}

/* NOLINTBEGIN(readability-non-const-parameter): libmicrohttpd sets the signature. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *upload, size_t *upload_size, void **unused)
/* NOLINTEND(readability-non-const-parameter) */
{
	struct http_server *server = context;
	const char *host = header(connection, "Host");
	const char *origin = header(connection, "Origin");

	(void)version, (void)upload, (void)upload_size, (void)unused;
	if (!host_is_loopback(host))
		return refuse(connection, MHD_HTTP_FORBIDDEN, "Ask for 127.0.0.1 or localhost.\n");
	if (origin && !origin_is_ui(server, origin, host))
		return refuse(connection, MHD_HTTP_FORBIDDEN, "Only the Perfetto UI may ask.\n");
	return route(server, connection, path, method);
}

static void on_completion(void *context, struct MHD_Connection *connection, void **unused,
			  enum MHD_RequestTerminationCode how)
{
	struct http_server *server = context;
	struct client *client = find_client(server, connection);
	bool is_whole = how == MHD_REQUEST_TERMINATED_COMPLETED_OK;

	(void)unused;
	if (!client || client->sending == SENDING_NOTHING)
		return;
	server->downloads += is_whole && client->sending == SENDING_TRACE;
	server->engine_downloads += is_whole && client->sending == SENDING_ENGINE;
	server->sent_at_ms = clock_ms(CLOCK_MONOTONIC);
	client->sending = SENDING_NOTHING;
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
	if (libmicrohttpd_load(error) < 0 || (ui && find_ui(server, ui, error) < 0))
		return -1;
	if (!array_reserve(&server->clients, CLIENTS_MAX))
		return fail_memory(error);

	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return fail_system(error, "cannot make a socket");
	if (bind_loopback(server, fd, port, error) < 0) {
		close(fd);
		return -1;
	}
	/* The limit leaves room for those that we have hung up on, until they are closed. */
	server->daemon = mhd.start_daemon(
		MHD_USE_EPOLL, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, fd,
		MHD_OPTION_NOTIFY_COMPLETED, on_completion, server, MHD_OPTION_NOTIFY_CONNECTION,
		on_connection, server, MHD_OPTION_CONNECTION_LIMIT, 2 * CLIENTS_MAX,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS_MAX, MHD_OPTION_END);
	return server->daemon ? 0 : fail(error, "cannot start the web server");
}

int http_advance(struct http_server *server, int wait_ms, struct error *error)
{
	return mhd.run_wait(server->daemon, wait_ms) ? 0 : fail(error, "the web server failed");
}

bool http_ui_has_loaded(const struct http_server *server)
{
	uint64_t quiet_ms = server->engine_downloads ? QUIET_MS : ENGINE_WAIT_MS;
	struct stat trace;

	if (!server->downloads || !server->ui_root)
		return server->downloads > 0;
	for (size_t i = 0; i < server->clients.count; i++)
		if (server->clients.items[i].sending != SENDING_NOTHING)
			return false;
	if (!fstat(server->trace_fd, &trace))
		quiet_ms += (uint64_t)trace.st_size / PARSED_BYTES_PER_MS;
	return clock_ms(CLOCK_MONOTONIC) - server->sent_at_ms >= quiet_ms;
}

void http_release(struct http_server *server)
{
	if (server->daemon)
		mhd.stop_daemon(server->daemon);
	array_release(&server->clients);
	free(server->ui_root);
}
