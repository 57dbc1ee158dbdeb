/* A way to compress output. Errors go to the destination's session. */
#ifndef WRITE_COMPRESSOR_H
#define WRITE_COMPRESSOR_H

#include "write/destination.h"

struct compressor {
	const char *suffix;
	/* If this sets `state`, it must be freed, even after a failure. */
	int (*open)(void **state, struct destination *destination);
	int (*write)(void *state, struct text bytes);
	int (*finish)(void *state);
	void (*free)(void *state);
};

extern const struct compressor compressor_gzip;
extern const struct compressor compressor_xz;
extern const struct compressor compressor_zstd;
extern const struct compressor compressor_bzip2;

#endif
