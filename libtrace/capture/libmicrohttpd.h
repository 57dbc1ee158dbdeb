/* libmicrohttpd, loaded on demand for the reasons in base/libraries.h. */
#ifndef CAPTURE_LIBMICROHTTPD_H
#define CAPTURE_LIBMICROHTTPD_H

#include <microhttpd.h>

#include "base/error.h"

/* clang-format off */
#define LIBMICROHTTPD_FUNCTIONS(X) \
	X(add_response_header) \
	X(create_response_from_buffer) \
	X(create_response_from_fd64) \
	X(destroy_response) \
	X(get_connection_info) \
	X(lookup_connection_value) \
	X(queue_response) \
	X(run_wait) \
	X(start_daemon) \
	X(stop_daemon)
/* clang-format on */

struct libmicrohttpd {
#define LIBMICROHTTPD_DECLARE(name)                                                                \
	__typeof__(MHD_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
	LIBMICROHTTPD_FUNCTIONS(LIBMICROHTTPD_DECLARE)
};

/* It can be used once libmicrohttpd_load() has succeeded. */
extern struct libmicrohttpd mhd;

int libmicrohttpd_load(struct error *error);

#endif
