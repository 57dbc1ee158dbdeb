/* What a Chrome trace says about itself: its "M" events, and the members around its events. */
#ifndef READ_CHROME_METADATA_H
#define READ_CHROME_METADATA_H

#include "read/chrome/record.h"

int metadata_apply(const struct record *record, struct track *track, struct trace *trace,
		   struct buffer *scratch);

/* `value` is valid, padded JSON. */
void metadata_apply_header(struct trace *trace, struct text key, struct text value);

#endif
