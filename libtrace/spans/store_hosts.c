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
	uint32_t arrival;
	bool has_device;
};

struct device {
	uint32_t process;
	uint32_t rank;
	uint32_t arrival;
	size_t count;
	const struct label *sample[SAMPLE_MAX];
};

struct matcher {
	struct loader *loader;
	ARRAY(struct host) hosts;
	ARRAY(struct device) devices;
	struct map launches; /* by key_of(): a span, plus 1; 0 once a device has claimed it */
};

static uint64_t key_of(uint32_t host, int64_t id)
{
	return (uint64_t)id + host * 0x9E3779B97F4A7C15U;
}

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
	const struct labels *launches = &loader->labels[LABEL_LAUNCH];
	struct map seen = { 0 };
	struct map ranks = { 0 };
	bool has_room = true;

	for (size_t i = 0, last = NO_PROCESS; i < launches->count && has_room; i++) {
		uint32_t process = span_process(loader->store, launches->items[i].span);
		struct host host = { process, launches->items[i].rank,
				     loader->processes.items[process].arrival, false };

		if (process != last && !map_find(&seen, process))
			has_room = map_insert(&seen, process) && map_insert(&ranks, host.rank) &&
				   array_push(&matcher->hosts, host);
		last = process;
	}

	bool has_several = seen.count > ranks.count && seen.count <= HOSTS_MAX;

	map_release(&seen);
	map_release(&ranks);
	return has_room ? has_several : fail_memory(loader->error);
}

static int index_launches(struct matcher *matcher)
{
	const struct labels *launches = &matcher->loader->labels[LABEL_LAUNCH];

	for (const struct label *at = launches->items; at < launches->items + launches->count;
	     at++) {
		uint64_t *span =
			map_insert(&matcher->launches,
				   key_of(span_process(matcher->loader->store, at->span), at->id));

		if (!span)
			return fail_memory(matcher->loader->error);
		if (!*span)
			*span = (uint64_t)at->span + 1;
	}
	return 0;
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
		device->arrival = loader->processes.items[process].arrival;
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
		const uint64_t *launch = map_find(&matcher->launches, key_of(host, work->id));

		count += launch && *launch &&
			 spans[*launch - 1].start <= spans[work->span].start + CLOCK_SLACK;
	}
	return count;
}

/* Where several hosts explain as much, their devices come in the same order as they do. */
static void choose_host(struct matcher *matcher, const struct device *device)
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
		return;
	best->has_device = true;
	matcher->loader->processes.items[device->process].host = best->process;
	for (size_t i = 0; i < device->count; i++) {
		uint64_t key = key_of(best->process, device->sample[i]->id);
		uint64_t *launch = map_find(&matcher->launches, key)
					   ? map_insert(&matcher->launches, key)
					   : NULL;

		if (launch)
			*launch = 0;
	}
}

/* Processes can share a device, so work that its host did not launch may be that of one with none.
 */
static uint32_t host_of_work(const struct matcher *matcher, const struct label *work)
{
	const struct loader *loader = matcher->loader;
	uint32_t host = loader->processes.items[span_process(loader->store, work->span)].host;

	if (host != NO_PROCESS && map_find(&matcher->launches, key_of(host, work->id)))
		return host;
	for (size_t i = 0; i < matcher->hosts.count; i++) {
		const struct host *other = &matcher->hosts.items[i];

		if (other->rank == work->rank && (host == NO_PROCESS || !other->has_device) &&
		    map_find(&matcher->launches, key_of(other->process, work->id)))
			return other->process;
	}
	return host;
}

static int match(struct matcher *matcher)
{
	struct loader *loader = matcher->loader;
	struct labels *launches = &loader->labels[LABEL_LAUNCH];
	struct labels *work = &loader->labels[LABEL_LAUNCHED];

	if (index_launches(matcher) < 0 || sample_devices(matcher) < 0)
		return -1;
	if (!matcher->devices.count)
		return 0;
	qsort(matcher->hosts.items, matcher->hosts.count, sizeof(struct host), compare_hosts);
	qsort(matcher->devices.items, matcher->devices.count, sizeof(struct device),
	      compare_devices);
	for (size_t i = 0; i < matcher->devices.count; i++)
		choose_host(matcher, &matcher->devices.items[i]);
	/* Ids of different types do not link. */
	for (size_t i = 0; i < work->count; i++)
		work->items[i].type = host_of_work(matcher, &work->items[i]);
	for (size_t i = 0; i < launches->count; i++)
		launches->items[i].type = span_process(loader->store, launches->items[i].span);
	return 0;
}

int loader_find_hosts(struct loader *loader)
{
	struct matcher matcher = { .loader = loader };

	for (size_t i = 0; i < loader->processes.count; i++)
		loader->processes.items[i].host = NO_PROCESS;

	int status = list_hosts(&matcher);

	if (status > 0)
		status = match(&matcher);
	array_release(&matcher.hosts);
	array_release(&matcher.devices);
	map_release(&matcher.launches);
	return status;
}
