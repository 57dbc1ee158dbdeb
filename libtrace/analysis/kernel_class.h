/* What sort of work a kernel does, judged in the same way for every vendor and every question. */
#ifndef ANALYSIS_KERNEL_CLASS_H
#define ANALYSIS_KERNEL_CLASS_H

#include "base/text.h"

/*
 * One of comm, attention, conv, gemm, norm, softmax, optimizer, pool, sort, fft, random, index,
 * copy, reduce, elementwise and other. The name may be mangled.
 */
const char *kernel_class(struct text name);

/* Whether it exchanges data with other devices. Exactly these kernels have the class "comm". */
bool kernel_communicates(struct text name);

/* The class that XLA's `hlo_category` implies, or NULL if only the name can tell. */
const char *kernel_class_of_category(struct text hlo_category);

#endif
