/* libcurl, loaded on demand for the reasons in base/libraries.h. */
#ifndef CAPTURE_LIBCURL_H
#define CAPTURE_LIBCURL_H

#include <curl/curl.h>

#include "base/error.h"

/* clang-format off */
#define LIBCURL_FUNCTIONS(X) \
	X(easy_cleanup) \
	X(easy_getinfo) \
	X(easy_init) \
	X(easy_setopt) \
	X(easy_strerror) \
	X(easy_unescape) \
	X(free) \
	X(global_cleanup) \
	X(global_init) \
	X(multi_add_handle) \
	X(multi_cleanup) \
	X(multi_info_read) \
	X(multi_init) \
	X(multi_perform) \
	X(multi_poll) \
	X(multi_remove_handle) \
	X(multi_setopt) \
	X(multi_strerror) \
	X(slist_append) \
	X(slist_free_all)
/* clang-format on */

struct libcurl {
#define LIBCURL_DECLARE(name)                                                                      \
	__typeof__(curl_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
	LIBCURL_FUNCTIONS(LIBCURL_DECLARE)
};

/* It can be used once libcurl_load() has succeeded. */
extern struct libcurl curl;

int libcurl_load(struct error *error);

#endif
