/* What the "M" events of a Chrome trace say about its processes and threads. */
#ifndef READ_CHROME_METADATA_H
#define READ_CHROME_METADATA_H

#include "read/chrome/record.h"

int metadata_apply(const struct record *record, struct track *track, struct trace *trace,
		   struct buffer *scratch);

#endif
