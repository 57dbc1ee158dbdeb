/* The class of a kernel, by all that is known of it. Every question asks here, so they agree. */
#ifndef ANALYSIS_WORK_CLASS_H
#define ANALYSIS_WORK_CLASS_H

#include "trace/details.h"
#include "trace/selection.h"

#define CLASS_COMM "comm"

/* The class that the trace itself gives an event, or NULL. `details` is for scratch. */
int work_class_said(const struct event *event, struct details *details, const char **said);

/* By --comm, else by what was `said`, else by the name. NULL is a failure. */
const char *work_class(const struct selection *selection, struct text name, const char *said,
		       struct error *error);

#endif
