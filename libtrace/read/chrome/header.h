/* What a Chrome trace says about itself in the members around its events. */
#ifndef READ_CHROME_HEADER_H
#define READ_CHROME_HEADER_H

#include "trace/trace.h"

/* `value` is valid, padded JSON. */
void header_apply(struct trace *trace, struct text key, struct text value);

#endif
