/* Kernel names without their C++ bulk. */
#ifndef ANALYSIS_SHORT_NAME_H
#define ANALYSIS_SHORT_NAME_H

#include "base/buffer.h"

/* Appends "at::reduce_kernel" for "void at::reduce_kernel<512, 1>(Op)", mangled or not. */
void short_name(struct buffer *out, struct text name);

#endif
