/* What the fuzz targets share. Each is built with libFuzzer by `make fuzz`. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include <stdint.h>

#include "base/text.h"

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/*
 * If the bytes are taken for this format, reads all their events. Of some inputs it also asks
 * a question, and aborts if an answer depends on the size of the reader's buffer, or if a
 * conversion changes the kernels' total.
 */
void fuzz_trace(const char *format, struct text bytes);

/* Gives the bytes to the question that they name. */
void fuzz_state(struct text bytes);

struct trace;

/* One pass that reads every event and argument. `context` points to a uint64_t. */
int fuzz_scan(void *context, struct trace *trace);

#endif
