/*
 * A file that was fused from several processes may name no ranks, and each process numbers its
 * launches from the same start. A device then belongs to the host whose launches explain its work.
 */
#include "base/order.h"
#include "spans/store_loader.h"

/* Of each device's work. It is plenty, and bounds the time that many hosts can take. */
#define SAMPLE_MAX 256
#define HOSTS_MAX 1024
/* How far the two clocks may disagree. */
#define CLOCK_SLACK (2 * PICOS_PER_US)

struct host {
	uint32_t process;
	uint32_t rank;
	uint64_t arrival;
	bool has_device;
};

struct device {
	uint32_t process;
	uint32_t rank;
	uint64_t arrival;
	size_t count;
	const struct label *sample[SAMPLE_MAX];
};

struct matcher {
	struct loader *loader;
	ARRAY(struct host) hosts;
	ARRAY(struct device) devices;
	struct map claimed; /* the spans of the launches that a device has claimed */
};

static int compare_hosts(const void *left, const void *right)
{
	return ORDER(((const struct host *)left)->arrival, ((const struct host *)right)->arrival);
}

static int compare_devices(const void *left, const void *right)
{
	return ORDER(((const struct device *)left)->arrival,
		     ((const struct device *)right)->arrival);
}

/* 1 if some rank has several, 0 or -1. */
static int list_hosts(struct matcher *matcher)
{
	struct loader *loader = matcher->loader;
	const struct store_index *index = loader->store->index;
	struct map ranks = { 0 };
	bool has_room = true;

	for (uint32_t i = 0; i < index->processes.count && has_room; i++) {
		struct host host = { i, index->rank_places.items[i],
				     index->processes.items[i].arrival, false };

		if (index->processes.items[i].has_launches)
			has_room =
				map_insert(&ranks, host.rank) && array_push(&matcher->hosts, host);
	}

	bool has_several = matcher->hosts.count > ranks.count && matcher->hosts.count <= HOSTS_MAX;

	map_release(&ranks);
	return has_room ? has_several : fail_memory(loader->error);
}

/* A label's type is its process. The earliest launch of a host with this id, or NO_SPAN. */
static uint32_t find_launch(const struct matcher *matcher, const struct label *work, uint32_t host)
{
	const struct labels *launches = &matcher->loader->labels[LABEL_LAUNCH];
	struct label wanted = { .id = work->id, .type = host, .rank = work->rank };
	size_t place = labels_find(launches, &wanted);

	return place < launches->count && !label_compare_ids(&launches->items[place], &wanted)
		       ? launches->items[place].span
		       : NO_SPAN;
}

/* The latest work is sampled, since the earliest may have been launched before the recording. */
static int sample_devices(struct matcher *matcher)
{
	struct loader *loader = matcher->loader;
	const struct labels *work = &loader->labels[LABEL_LAUNCHED];
	struct map places = { 0 };
	bool has_room = true;

	for (size_t i = work->count; i-- > 0 && has_room && places.count < HOSTS_MAX;) {
		uint32_t process = span_process(loader->store, work->items[i].span);
		uint64_t *place = map_insert(&places, process);

		has_room = place && array_extend(&matcher->devices, places.count);
		if (!has_room)
			break;
		if (!*place)
			*place = places.count;

		struct device *device = &matcher->devices.items[*place - 1];

		device->process = process;
		device->rank = work->items[i].rank;
		device->arrival = loader->store->index->processes.items[process].arrival;
		if (device->count < SAMPLE_MAX)
			device->sample[device->count++] = &work->items[i];
	}
	map_release(&places);
	return has_room ? 0 : fail_memory(loader->error);
}

/* How much of the sample follows a launch of this host that no other device has claimed. */
static size_t count_explained(const struct matcher *matcher, const struct device *device,
			      uint32_t host)
{
	const struct span *spans = matcher->loader->store->spans.items;
	size_t count = 0;

	for (size_t i = 0; i < device->count; i++) {
		const struct label *work = device->sample[i];
		uint32_t launch = find_launch(matcher, work, host);

		count += launch != NO_SPAN && !map_find(&matcher->claimed, launch) &&
			 spans[launch].start <= spans[work->span].start + CLOCK_SLACK;
	}
	return count;
}

/* Where several hosts explain as much, their devices come in the same order as they do. */
static int choose_host(struct matcher *matcher, const struct device *device)
{
	struct host *best = NULL;
	size_t most = 0;

	for (size_t i = 0; i < matcher->hosts.count; i++) {
		struct host *host = &matcher->hosts.items[i];
		size_t count = host->rank == device->rank
				       ? count_explained(matcher, device, host->process)
				       : 0;

		if (count > most) {
			most = count;
			best = host;
		}
	}
	if (!best)
		return 0;
	best->has_device = true;
	matcher->loader->store->index->processes.items[device->process].host = best->process;
	for (size_t i = 0; i < device->count; i++)
		if (!map_insert(&matcher->claimed,
				find_launch(matcher, device->sample[i], best->process)))
			return fail_memory(matcher->loader->error);
	return 0;
}

/* Processes can share a device, so work that its host did not launch may be that of one with none.
 */
static uint32_t host_of_work(const struct matcher *matcher, const struct label *work)
{
	const struct loader *loader = matcher->loader;
	uint32_t host =
		loader->store->index->processes.items[span_process(loader->store, work->span)].host;

	if (host != NO_PROCESS && find_launch(matcher, work, host) != NO_SPAN)
		return host;
	for (size_t i = 0; i < matcher->hosts.count; i++) {
		const struct host *other = &matcher->hosts.items[i];

		if (other->rank == work->rank && (host == NO_PROCESS || !other->has_device) &&
		    find_launch(matcher, work, other->process) != NO_SPAN)
			return other->process;
	}
	return host;
}

static int match(struct matcher *matcher)
{
	struct loader *loader = matcher->loader;
	struct labels *launches = &loader->labels[LABEL_LAUNCH];
	struct labels *work = &loader->labels[LABEL_LAUNCHED];

	if (sample_devices(matcher) < 0)
		return -1;
	if (!matcher->devices.count)
		return 0;
	/* Ids of different types do not link. */
	for (size_t i = 0; i < launches->count; i++)
		launches->items[i].type = span_process(loader->store, launches->items[i].span);
	if (labels_sort(loader, launches) < 0)
		return -1;
	qsort(matcher->hosts.items, matcher->hosts.count, sizeof(struct host), compare_hosts);
	qsort(matcher->devices.items, matcher->devices.count, sizeof(struct device),
	      compare_devices);
	for (size_t i = 0; i < matcher->devices.count; i++)
		if (choose_host(matcher, &matcher->devices.items[i]) < 0)
			return -1;
	for (size_t i = 0; i < work->count; i++)
		work->items[i].type = host_of_work(matcher, &work->items[i]);
	return 0;
}

int loader_find_hosts(struct loader *loader)
{
	struct matcher matcher = { .loader = loader };

	for (size_t i = 0; i < loader->store->index->processes.count; i++)
		loader->store->index->processes.items[i].host = NO_PROCESS;

	int status = list_hosts(&matcher);

	if (status > 0)
		status = match(&matcher);
	array_release(&matcher.hosts);
	array_release(&matcher.devices);
	map_release(&matcher.claimed);
	return status;
}
