#include "capture/grpc.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "base/array.h"
#include "capture/libcurl.h"

#define CONNECT_TIMEOUT_MS 10000L
#define RECEIVE_BUFFER_SIZE (512L * 1024)

struct grpc_client {
	CURLM *multi;
	struct curl_slist *headers;
};

static bool add_headers(struct grpc_client *client)
{
	static const char *const lines[] = {
		"content-type: application/grpc",
		"te: trailers",
		"grpc-accept-encoding: identity",
		("user-agent: mltrace/" MLTRACE_VERSION),
	};

	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		struct curl_slist *longer = curl.slist_append(client->headers, lines[i]);

		if (!longer)
			return false;
		client->headers = longer;
	}
	return true;
}

int grpc_client_new(struct grpc_client **client, struct error *error)
{
	if (libcurl_load(error) < 0)
		return -1;

	struct grpc_client *made = calloc(1, sizeof(*made));

	if (!made || curl.global_init(CURL_GLOBAL_DEFAULT)) {
		free(made);
		return fail_memory(error);
	}
	made->multi = curl.multi_init();
	if (!made->multi || !add_headers(made)) {
		grpc_client_free(made);
		return fail_memory(error);
	}
	/* libcurl 7.88 fails a second call on a connection that began as HTTP/2. */
	curl.multi_setopt(made->multi, CURLMOPT_PIPELINING, CURLPIPE_NOTHING);
	*client = made;
	return 0;
}

void grpc_client_free(struct grpc_client *client)
{
	if (!client)
		return;
	curl.multi_cleanup(client->multi);
	curl.slist_free_all(client->headers);
	curl.global_cleanup();
	free(client);
}

/* Whether `line` is that header. HTTP/2 spells names in lower case. */
static bool header_value(struct text line, const char *name, struct text *value)
{
	if (!text_starts(line, name))
		return false;
	*value = text_from(line, strlen(name));
	while (text_starts(*value, " "))
		*value = text_from(*value, 1);
	while (text_ends(*value, "\n") || text_ends(*value, "\r"))
		value->size--;
	return true;
}

static void keep_message(struct grpc_call *call, struct text escaped)
{
	char *message = curl.easy_unescape(call->transfer, escaped.data, (int)escaped.size, NULL);

	error_set(&call->detail, MLTRACE_FAILED, "%.400s", message ? message : "");
	curl.free(message);
}

/* It sees the trailers too. A failure may have its status in either block. */
static size_t on_header(char *bytes, size_t one, size_t size, void *context)
{
	struct grpc_call *call = context;
	struct text line = { bytes, one * size };
	struct text value;
	uint64_t status;

	if (header_value(line, "content-type:", &value)) {
		call->is_grpc = text_starts(value, "application/grpc");
	} else if (header_value(line, "grpc-status:", &value)) {
		call->has_status = text_to_u64(value, &status) && status <= INT_MAX;
		call->status = call->has_status ? (int)status : 0;
	} else if (header_value(line, "grpc-message:", &value) && value.size) {
		keep_message(call, value);
	}
	return line.size;
}

/* A message follows a byte that says whether it is compressed, and its big-endian length. */
static int take_prefix(struct grpc_call *call, struct text *bytes)
{
	while (call->prefix_size < GRPC_PREFIX_SIZE && bytes->size) {
		call->prefix[call->prefix_size++] = (unsigned char)*bytes->data;
		*bytes = text_from(*bytes, 1);
	}
	if (call->prefix_size < GRPC_PREFIX_SIZE)
		return 0;
	if (call->prefix[0])
		return fail(&call->detail, "the reply is compressed, though we asked for it plain; "
					   "connect to the job itself, not through a proxy");
	call->expected = 0;
	for (size_t i = 1; i < GRPC_PREFIX_SIZE; i++)
		call->expected = call->expected << 8 | call->prefix[i];
	return 0;
}

int grpc_take_body(struct grpc_call *call, struct text bytes)
{
	if (take_prefix(call, &bytes) < 0)
		return -1;
	if (bytes.size > call->expected - call->received)
		return fail(&call->detail, "the reply is longer than it says; capture again");
	call->received += bytes.size;
	return call->receive && bytes.size ? call->receive(call->context, bytes, &call->detail) : 0;
}

static size_t on_body(char *bytes, size_t one, size_t size, void *context)
{
	struct grpc_call *call = context;

	if (!call->is_grpc)
		return 0;
	if (grpc_take_body(call, (struct text){ bytes, one * size }) < 0) {
		call->outcome = GRPC_REJECTED;
		return 0;
	}
	return one * size;
}

static CURLcode set_body(CURL *transfer, const ProtobufCMessage *request)
{
	size_t size = protobuf_c_message_get_packed_size(request);
	uint8_t *body = calloc(1, GRPC_PREFIX_SIZE + size);

	if (!body)
		return CURLE_OUT_OF_MEMORY;
	for (size_t i = 1; i < GRPC_PREFIX_SIZE; i++)
		body[i] = (uint8_t)(size >> 8 * (GRPC_PREFIX_SIZE - 1 - i));
	protobuf_c_message_pack(request, body + GRPC_PREFIX_SIZE);
	curl.easy_setopt(transfer, CURLOPT_POSTFIELDSIZE, (long)(GRPC_PREFIX_SIZE + size));

	CURLcode code = curl.easy_setopt(transfer, CURLOPT_COPYPOSTFIELDS, body);

	free(body);
	return code;
}

static CURLcode set_destination(CURL *transfer, const char *address, const char *method)
{
	struct buffer url = { 0 };

	buffer_printf(&url, "http://%s/%s", address, method);

	const char *whole = buffer_string(&url);
	CURLcode code =
		url.failed ? CURLE_OUT_OF_MEMORY : curl.easy_setopt(transfer, CURLOPT_URL, whole);

	buffer_release(&url);
	/* An HTTP proxy from the environment cannot carry this. */
	if (!code)
		code = curl.easy_setopt(transfer, CURLOPT_PROXY, "");
	if (!code)
		code = curl.easy_setopt(transfer, CURLOPT_HTTP_VERSION,
					(long)CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE);
	return code;
}

static void set_behaviour(CURL *transfer, const struct grpc_client *client, struct grpc_call *call)
{
	curl.easy_setopt(transfer, CURLOPT_PRIVATE, call);
	curl.easy_setopt(transfer, CURLOPT_HTTPHEADER, client->headers);
	curl.easy_setopt(transfer, CURLOPT_HEADERFUNCTION, on_header);
	curl.easy_setopt(transfer, CURLOPT_HEADERDATA, call);
	curl.easy_setopt(transfer, CURLOPT_WRITEFUNCTION, on_body);
	curl.easy_setopt(transfer, CURLOPT_WRITEDATA, call);
	curl.easy_setopt(transfer, CURLOPT_BUFFERSIZE, RECEIVE_BUFFER_SIZE);
	curl.easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
	curl.easy_setopt(transfer, CURLOPT_FRESH_CONNECT, 1L);
	curl.easy_setopt(transfer, CURLOPT_FORBID_REUSE, 1L);
	curl.easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
	/* The server is silent while it captures, and a firewall may forget a silent connection. */
	curl.easy_setopt(transfer, CURLOPT_TCP_KEEPALIVE, 1L);
}

int grpc_start(struct grpc_client *client, struct grpc_call *call, const char *address,
	       const char *method, const ProtobufCMessage *request, struct error *error)
{
	CURL *transfer = curl.easy_init();

	if (!transfer)
		return fail_memory(error);
	*call = (struct grpc_call){ .receive = call->receive, .context = call->context };
	set_behaviour(transfer, client, call);

	CURLcode code = set_destination(transfer, address, method);

	if (!code)
		code = set_body(transfer, request);
	if (!code && curl.multi_add_handle(client->multi, transfer))
		code = CURLE_OUT_OF_MEMORY;
	if (code) {
		curl.easy_cleanup(transfer);
		return fail(error, "libcurl cannot make an HTTP/2 request: %s",
			    curl.easy_strerror(code));
	}
	call->transfer = transfer;
	call->outcome = GRPC_RUNNING;
	return 0;
}

static enum grpc_outcome judge_unconnected(struct grpc_call *call, CURLcode code)
{
	long number = 0;

	curl.easy_getinfo(call->transfer, CURLINFO_OS_ERRNO, &number);
	if (code == CURLE_COULDNT_RESOLVE_HOST) {
		error_set(&call->detail, MLTRACE_FAILED, "cannot find that host");
		return GRPC_UNREACHABLE;
	}
	errno = code == CURLE_OPERATION_TIMEDOUT ? ETIMEDOUT : (int)number;
	error_set_system(&call->detail, "cannot connect");
	return number == ECONNREFUSED ? GRPC_REFUSED : GRPC_UNREACHABLE;
}

static enum grpc_outcome judge(struct grpc_call *call, CURLcode code)
{
	long http_status = 0;

	if (call->outcome != GRPC_RUNNING)
		return call->outcome;
	if (code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_CONNECT ||
	    code == CURLE_OPERATION_TIMEDOUT)
		return judge_unconnected(call, code);
	if (call->status)
		return GRPC_STATUS;
	if (call->is_grpc) {
		bool whole =
			call->prefix_size == GRPC_PREFIX_SIZE && call->received == call->expected;

		/* libcurl 7.88 loses the trailers if the connection closes right behind them. */
		return whole && (call->has_status || code == CURLE_OK) ? GRPC_DONE : GRPC_CUT;
	}
	curl.easy_getinfo(call->transfer, CURLINFO_RESPONSE_CODE, &http_status);
	if (http_status) {
		error_set(&call->detail, MLTRACE_FAILED, "HTTP status %ld", http_status);
		return GRPC_FOREIGN;
	}
	if (code != CURLE_HTTP2 && code != CURLE_GOT_NOTHING)
		return GRPC_DROPPED;
	error_set(&call->detail, MLTRACE_FAILED, "or it reset the call, or the job may have ended");
	return GRPC_FOREIGN;
}

static void end_call(struct grpc_client *client, struct grpc_call *call, enum grpc_outcome outcome)
{
	curl.multi_remove_handle(client->multi, call->transfer);
	curl.easy_cleanup(call->transfer);
	call->transfer = NULL;
	call->outcome = outcome;
}

int grpc_advance(struct grpc_client *client, int wait_ms, struct error *error)
{
	CURLMcode code = curl.multi_poll(client->multi, NULL, 0, wait_ms, NULL);
	const CURLMsg *message;
	int left;

	if (!code)
		code = curl.multi_perform(client->multi, &left);
	if (code)
		return fail(error, "libcurl: %s", curl.multi_strerror(code));
	while ((message = curl.multi_info_read(client->multi, &left))) {
		char *private = NULL;

		curl.easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private);

		struct grpc_call *call = (void *)private;

		end_call(client, call, judge(call, message->data.result));
	}
	return 0;
}

void grpc_cancel(struct grpc_client *client, struct grpc_call *call)
{
	if (call->transfer)
		end_call(client, call, GRPC_CANCELLED);
}
