/* Runs a sink over a trace that a test has made. */
#ifndef TESTS_UNIT_SCAN_H
#define TESTS_UNIT_SCAN_H

#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "dice.h"
#include "trace/session.h"
#include "trace/sink.h"

static inline int scan_visit(void *sink, struct trace *trace)
{
	return trace_scan(trace, sink);
}

/* With a random number of threads, chunk size and instruction set. Any warning fails the test. */
static inline void scan_somehow(struct dice *dice, struct text bytes, struct sink *sink)
{
	static const char *const chunk_sizes[] = { "64", "257", "4096", "1048576" };
	int file = memfd_create("trace", 0);
	char path[32];
	const char *paths[] = { path };
	struct mltrace_input_options input = { .size = sizeof(input), .paths = paths };
	struct mltrace *session = mltrace_new();

	CHECK(file >= 0 && session);
	CHECK_INT(write(file, bytes.data, bytes.size), bytes.size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	setenv("MLTRACE_CHUNK_BYTES", PICK(dice, chunk_sizes), 1);
	setenv("MLTRACE_SIMD", dice_one_in(dice, 3) ? "portable" : "", 1);
	input.path_count = 1;
	input.threads = 1 + dice_below(dice, 4);
	input.strict = dice_one_in(dice, 4);

	if (mltrace_open(session, &input) || session_each_trace(session, 0, scan_visit, sink))
		CHECK_STRING(mltrace_error(session), "no error");
	if (mltrace_warning(session, 0))
		CHECK_STRING(mltrace_warning(session, 0), "no warning");
	mltrace_free(session);
	close(file);
}

/* A main(): it tries the first `count` seeds, or as many as its argument says, and names each. */
static inline int scan_seeds(int argc, char **argv, uint64_t count, void (*test)(uint64_t seed))
{
	if (argc > 1)
		count = strtoull(argv[1], NULL, 10);
	for (uint64_t seed = 0; seed < count; seed++) {
		fprintf(stderr, "%ju ", (uintmax_t)seed);
		test(seed);
	}
	return 0;
}

#endif
