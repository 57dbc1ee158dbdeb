/* What sort of work a kernel does, guessed from its name in the same way for every vendor. */
#ifndef ANALYSIS_KERNEL_CLASS_H
#define ANALYSIS_KERNEL_CLASS_H

#include "base/text.h"

/* comm, attention, conv, gemm, norm, softmax, optimizer, sort, fft, random, index, copy, ... */
const char *kernel_class(struct text name);

#endif
