/* Files that are not traces, named for what they are. */
#ifndef READ_FOREIGN_H
#define READ_FOREIGN_H

#include "base/buffer.h"
#include "input/walk.h"

/* Whether a file is known to be something else, whatever a format may bid for it. */
bool foreign_is_known(struct text head);
/* Whether it is one that a profiler writes beside its traces. */
bool foreign_is_companion(struct text head);
/* Says why a file is no trace, and what to do. */
void foreign_describe(const struct found *file, struct buffer *out);

#endif
