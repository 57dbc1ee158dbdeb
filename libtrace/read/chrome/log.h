/* The profiler's own log, which it puts beside the events. */
#ifndef READ_CHROME_LOG_H
#define READ_CHROME_LOG_H

#include "trace/trace.h"

/* Notes what a member of the outer object, in valid JSON, says of lost events. */
void log_note_losses(struct trace *trace, struct text key, struct text value);

#endif
