/*
 * libmltrace: read ML profiler traces, ask questions of them, and write them out again.
 *
 * Every structure of options begins with its own size. Zero the rest for the defaults:
 *
 *	struct mltrace_kernels_options options = { .size = sizeof(options), .by = "class" };
 *
 * A function that returns int gives 0 or a negative enum mltrace_result, with the reason in
 * mltrace_error(). The library keeps no state but in handles, and never prints or exits. See
 * libmltrace(3).
 */
#ifndef MLTRACE_H
#define MLTRACE_H

#include <mltrace/collect.h>
#include <mltrace/collectives.h>
#include <mltrace/compiles.h>
#include <mltrace/convert.h>
#include <mltrace/diff.h>
#include <mltrace/events.h>
#include <mltrace/filter.h>
#include <mltrace/handle.h>
#include <mltrace/info.h>
#include <mltrace/kernels.h>
#include <mltrace/memory.h>
#include <mltrace/merge.h>
#include <mltrace/modes.h>
#include <mltrace/ops.h>
#include <mltrace/path.h>
#include <mltrace/report.h>
#include <mltrace/roofline.h>
#include <mltrace/serve.h>
#include <mltrace/stacks.h>
#include <mltrace/steps.h>
#include <mltrace/table.h>

#endif
