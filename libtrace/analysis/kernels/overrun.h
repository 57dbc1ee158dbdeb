/*
 * Spots a kernel whose end time is false. A stream runs one kernel at a time, give or take some
 * microseconds, so one that lasts far beyond its successors inflates the total.
 */
#ifndef ANALYSIS_OVERRUN_H
#define ANALYSIS_OVERRUN_H

#include "model/trace.h"

/* A kernel, and those that lie wholly within it. */
struct overrun {
	wide_picos start;
	wide_picos end;
	picos excess; /* from the start of the first that it covers */
	uint64_t covered;
	uint64_t offset;
	uint32_t name;
	uint32_t track;
};

struct stream_watch {
	struct overrun last; /* the kernel that ends last so far */
	wide_picos sum;
	wide_picos busy;
	bool unordered; /* so `busy` is unknown */
};

/* All zeros to begin with. It sees what kernels in order of time show, in constant memory. */
struct overruns {
	ARRAY(struct stream_watch) streams;
	struct overrun worst;
	uint64_t count;
};

/* It ignores all but GPU kernels. `name` is the kernel's number in the names that overruns_report()
 * is given. */
int overruns_watch(struct overruns *overruns, const struct event *kernel, uint32_t name);
void overruns_report(struct overruns *overruns, struct trace *trace, const struct names *names);

#endif
