/* The text of an NVTX or ROCTx range, in which PyTorch and XLA put arguments after the name. */
#ifndef READ_RELAY_RANGES_H
#define READ_RELAY_RANGES_H

#include "read/relay/relay.h"

/* Sets the item's name and category, and adds the arguments. They point into `text`. */
void range_read(struct item *item, struct text text);

/* The value that XLA gave for a key, as in "Thunk:#hlo_op=fusion#"; empty if there is none. */
struct text range_xla_value(struct text text, const char *key);

#endif
