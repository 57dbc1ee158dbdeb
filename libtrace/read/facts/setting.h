/* Filling trace->setting from the headers and stats that describe devices and programs.
 */
#ifndef READ_FACTS_SETTING_H
#define READ_FACTS_SETTING_H

#include "trace/trace.h"

struct json_t;

/* `process` is NULL for a member of the header. It passes over all that does not concern it. */
int setting_see(struct trace *trace, const struct process *process, const struct arg *arg);
/* mltrace-formats(7) has the layout of `program`. */
int setting_add_program(struct trace *trace, struct text name, struct json_t *program);

#endif
