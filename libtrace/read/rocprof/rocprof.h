/* The records of AMD's rocprofv3, whichever of its formats they were read from. */
#ifndef READ_ROCPROF_ROCPROF_H
#define READ_ROCPROF_ROCPROF_H

#include "read/relay/relay.h"

/*
 * Set `relay`, and zero the rest. A run is one recorded process: its ids mean nothing in another.
 * The readers number the runs of a file from 0.
 */
struct rocprof {
	struct relay *relay;
	int64_t run;
	struct map devices;    /* of the agents that are GPUs */
	struct map gpu_counts; /* by run */
	struct map first_runs; /* by pid, plus 1 */
};

/* Plus a device's number, it stands for the agent that is that device. */
#define AGENT_OF_DEVICE ((int64_t)1 << 32)

/* In these, any number may be NO_NUMBER. */
struct agent {
	int64_t id;
	bool is_gpu;
	int64_t device; /* by default its place among the GPUs */
	struct text product;
	int64_t cores;
};

struct device_task {
	int64_t agent; /* for a copy, the destination */
	int64_t stream;
	int64_t queue;
	int64_t correlation;
};

struct dispatch {
	struct device_task task;
	int64_t grid[3]; /* in threads */
	int64_t block[3];
	int64_t shared_memory;
	int64_t registers;
};

struct host_call {
	struct text domain; /* "HIP_RUNTIME_API", "MARKER_CORE_API" and so on */
	int64_t pid;
	int64_t tid;
	int64_t correlation;
};

/* What a host call can turn out to be. */
#define ROCPROF_HOST_KINDS (KINDS_HOST | KIND_BIT(KIND_INSTANT) | KIND_BIT(KIND_OTHER))

/* Before the work of its run. */
int rocprof_add_agent(struct rocprof *rocprof, const struct agent *agent);

/* Each takes an item that has its name and times. Work tells the ranks, so give all of it. */
int rocprof_add_dispatch(struct rocprof *rocprof, struct item *item,
			 const struct dispatch *dispatch);
int rocprof_add_copy(struct rocprof *rocprof, struct item *item, const struct device_task *task,
		     int64_t source_agent, int64_t bytes);
int rocprof_add_call(struct rocprof *rocprof, struct item *item, const struct host_call *call);

void rocprof_release(struct rocprof *rocprof);

static inline bool rocprof_is_marker(struct text domain)
{
	return text_starts(domain, "MARKER_");
}

#endif
