/* The table of formats. */
#ifndef READ_FORMAT_H
#define READ_FORMAT_H

#include "input/stream.h"
#include "trace/sink.h"
#include "trace/trace.h"

/* Below this bid, a look at the head leaves it open whether a file is a trace. */
#define SURE_BID 50

#define SQLITE_MAGIC "SQLite format 3"

extern const struct format format_chrome;
extern const struct format format_nsight_report;
extern const struct format format_paddle;
extern const struct format format_perfetto;
extern const struct format format_rocprof_csv;
extern const struct format format_rocprof_json;
extern const struct format format_sqlite;
extern const struct format format_torch_trace;
extern const struct format format_xplane;
extern const struct format format_state;

/* Prose that begins with an empty line can pass for protobuf, but has none of its small tags. */
bool head_is_prose(struct text head);

/* The format with the highest bid, or NULL. */
const struct format *format_find(struct text head, int *bid);

#endif
