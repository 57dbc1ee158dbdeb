/* The class of a kernel, by all that is known of it. Every question asks here, so they agree. */
#ifndef ANALYSIS_WORK_CLASS_H
#define ANALYSIS_WORK_CLASS_H

#include "trace/selection.h"

#define CLASS_COMM "comm"

/* The class that the trace itself gives, by EVENT_COLLECTIVE or FACT_CATEGORY; or NULL. */
const char *work_class_said(bool is_collective, struct text category);

/* By --comm, else by what was `said`, else by the name. NULL is a failure. */
const char *work_class(const struct selection *selection, struct text name, const char *said,
		       struct error *error);

#endif
