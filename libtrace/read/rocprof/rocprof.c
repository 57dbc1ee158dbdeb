#include "read/rocprof/rocprof.h"

#include "read/relay/ranges.h"

/* Agents have small numbers. */
static uint64_t agent_key(const struct rocprof *rocprof, int64_t agent)
{
	return (uint64_t)agent ^ (uint64_t)rocprof->run << 40;
}

int rocprof_add_agent(struct rocprof *rocprof, const struct agent *agent)
{
	if (!agent->is_gpu || map_find(&rocprof->devices, agent_key(rocprof, agent->id)))
		return 0;

	uint64_t *count = map_insert(&rocprof->gpu_counts, (uint64_t)rocprof->run);
	uint64_t *device = map_insert(&rocprof->devices, agent_key(rocprof, agent->id));

	if (!count || !device)
		return fail_memory(rocprof->relay->trace->error);
	*device = agent->device < 0 ? *count : (uint64_t)agent->device;
	++*count;
	if (rocprof->run)
		return 0;
	return relay_describe_device(rocprof->relay, &(struct hardware){ .device = (int64_t)*device,
									 .name = agent->product,
									 .cores = agent->cores });
}

static int add_task(struct rocprof *rocprof, struct item *item, const struct device_task *task,
		    int64_t agent)
{
	const uint64_t *device = map_find(&rocprof->devices, agent_key(rocprof, agent));

	item->track = relay_stream(rocprof->relay, rocprof->run,
				   device ? (int64_t)*device : agent % AGENT_OF_DEVICE,
				   task->stream >= 0 ? task->stream : task->queue);
	item_add_number(item, "correlation", task->correlation);
	item_add_number(item, "queue", task->queue);
	return relay_item(rocprof->relay, item);
}

int rocprof_add_dispatch(struct rocprof *rocprof, struct item *item,
			 const struct dispatch *dispatch)
{
	item->category = &inferred_categories[DEVICE_KERNEL];
	item_add_grid(item, dispatch->grid, dispatch->block, true);
	item_add_number(item, "shared memory", dispatch->shared_memory);
	item_add_number(item, "registers per thread", dispatch->registers);
	return add_task(rocprof, item, &dispatch->task, dispatch->task.agent);
}

int rocprof_add_copy(struct rocprof *rocprof, struct item *item, const struct device_task *task,
		     int64_t source_agent, int64_t bytes)
{
	item->category = &inferred_categories[DEVICE_MEMCPY];
	item_add_number(item, "bytes", bytes);
	return add_task(rocprof, item, task,
			text_ends(item->name, "DEVICE_TO_HOST") ? source_agent : task->agent);
}

/* Processes in containers can have one pid. */
static struct track *find_thread(struct rocprof *rocprof, const struct host_call *call)
{
	uint64_t pid = call->pid < 0 ? 0 : (uint64_t)call->pid & UINT32_MAX;
	uint64_t *first_run = map_insert(&rocprof->first_runs, pid);

	if (!first_run) {
		fail_memory(rocprof->relay->trace->error);
		return NULL;
	}
	if (!*first_run)
		*first_run = (uint64_t)rocprof->run + 1;
	if (*first_run != (uint64_t)rocprof->run + 1)
		pid += (uint64_t)(rocprof->run + 1) << 32;
	return relay_thread(rocprof->relay, rocprof->run, (int64_t)pid, call->tid);
}

int rocprof_add_call(struct rocprof *rocprof, struct item *item, const struct host_call *call)
{
	item->track = find_thread(rocprof, call);
	if (rocprof_is_marker(call->domain)) {
		range_read(item, item->name);
		if (item->start_ns == item->end_ns)
			item->category = NULL;
	} else {
		item->category =
			&inferred_categories[text_starts(call->domain, "HIP_") ? KIND_LAUNCH
									       : KIND_OTHER];
		item_add_number(item, "correlation", call->correlation);
	}
	return relay_item(rocprof->relay, item);
}

void rocprof_release(struct rocprof *rocprof)
{
	map_release(&rocprof->devices);
	map_release(&rocprof->gpu_counts);
	map_release(&rocprof->first_runs);
}
