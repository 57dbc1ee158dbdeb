/* What each device of a trace ran, in order of time, and what launched it. */
#ifndef ANALYSIS_DEVICE_WORK_H
#define ANALYSIS_DEVICE_WORK_H

#include "spans/store.h"

#define DEVICES_PER_RANK_LIMIT 1024

enum role {
	ROLE_COMPUTE,
	ROLE_COMM,
	ROLE_COPY,
	ROLE_HOLE, /* no work: the profiler says that it lost what ran here */
};

/*
 * A selected kernel, copy or fill, or in a rank that has steps and none of those, an outermost op.
 * One that encloses others is cut into the parts between them.
 */
struct piece {
	wide_picos start;
	picos duration;
	uint32_t span;
	uint32_t launch; /* the host span that caused it, or NO_SPAN */
	uint32_t device; /* in `devices` */
	uint32_t step;   /* this and the next are those of its span */
	uint8_t kind;
	uint8_t role;
	bool is_rest : 1; /* not its span's first part */
	bool is_whole_graph : 1;
	bool opens_stream : 1; /* no earlier work of its stream was recorded */
};

struct device {
	int64_t rank;
	int64_t number; /* NO_NUMBER for kernels that run on the host */
	size_t first;   /* its pieces */
	size_t count;
	bool runs_ops;
};

/* A kernel that communicates, selected or not. */
struct exchange {
	uint32_t span;
	uint32_t launch;
	bool is_selected;
};

struct device_work {
	const struct store *store;
	ARRAY(struct piece) pieces; /* by device, then start */
	ARRAY(struct device) devices;
	/* The calls that launch a kernel and have none in the trace, in the store's order. */
	ARRAY(uint32_t) lone_launches;
	uint64_t kernel_launches;

	ARRAY(struct exchange) exchanges;
};

enum work_extras {
	WORK_WITH_EXCHANGES = 1 << 0,
	/* Every kernel, copy and fill, selected or not, and no op. Kernels on the host have
	 * launches too. */
	WORK_WHOLE = 1 << 1,
};

void device_work_add_needs(struct needs *needs);
/* Release the work even if this fails. */
int device_work_list(struct device_work *work, const struct store *store, unsigned extras);
void device_work_release(struct device_work *work);

/* The last lone launch on the track of a span and before it, or NULL. */
const struct span *device_work_lone_launch_before(const struct device_work *work, uint32_t span);

/* Gloo has no kernels: its collectives are spans on its own threads. */
static inline bool is_gloo_call(struct text name)
{
	return text_starts(name, "gloo:");
}

static inline wide_picos piece_end(const struct piece *piece)
{
	return piece->start + piece->duration;
}

#endif
