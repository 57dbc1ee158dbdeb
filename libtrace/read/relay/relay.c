#include "read/relay/relay.h"

#include <jansson.h>
#include <stdio.h>

#include "base/order.h"
#include "base/utf8.h"
#include "read/chrome/header.h"
#include "read/chrome/log.h"
#include "read/facts/setting.h"

/* Above any process or thread of Linux. */
#define MADE_UP_IDS_FROM 1500000000
#define HOST (-2)

const struct cause cause_bad_record = {
	SEVERITY_PARTIAL,
	"left out a record that is damaged or has no times, so totals may be too low"
};

void item_add_grid(struct item *item, const int64_t grid[3], const int64_t block[3],
		   bool in_threads)
{
	static const char *const keys[2][3] = { { "grid_x", "grid_y", "grid_z" },
						{ "block_x", "block_y", "block_z" } };

	for (size_t i = 0; i < 3; i++)
		if (grid[i] > 0 && block[i] > 0)
			item_add_number(item, keys[0][i],
					in_threads ? (grid[i] - 1) / block[i] + 1 : grid[i]);
	for (size_t i = 0; i < 3; i++)
		if (grid[i] > 0 && block[i] > 0)
			item_add_number(item, keys[1][i], block[i]);
}

int item_each_arg(const struct event *event, arg_visitor *visit, void *context)
{
	const struct item *item = event->source;
	int status = 0;

	for (size_t i = 0; i < item->arg_count && !status; i++)
		status = visit(context, &item->args[i]);
	return status;
}

static struct recent_track *recent_slot(struct relay *relay, const int64_t key[3])
{
	struct recent_track *slot =
		&relay->recent[((uint64_t)key[0] + (uint64_t)key[1] * 5 + (uint64_t)key[2]) %
			       COUNT_OF(relay->recent)];

	if (memcmp(slot->key, key, sizeof(slot->key)) != 0) {
		memcpy(slot->key, key, sizeof(slot->key));
		slot->track = NULL;
	}
	return slot;
}

int relay_own(struct relay *relay, const struct process *process, int64_t owner)
{
	uint64_t *known = map_insert(&relay->owners, process->index);

	if (!known)
		return fail_memory(relay->trace->error);
	*known = (uint64_t)owner;
	return 0;
}

static struct track *find_track(struct relay *relay, int64_t owner, int64_t pid, int64_t tid)
{
	struct trace *trace = relay->trace;
	struct process *process = trace_process(trace, (struct track_id){ .number = pid });

	if (!process || relay_own(relay, process, owner) < 0)
		return NULL;
	process->producer = trace->producer;
	return trace_track(trace, process, (struct track_id){ .number = tid });
}

struct track *relay_thread(struct relay *relay, int64_t owner, int64_t pid, int64_t tid)
{
	struct recent_track *slot = recent_slot(relay, (int64_t[]){ pid, HOST, tid });

	if (!slot->track)
		slot->track = find_track(relay, owner, pid == NO_NUMBER ? 0 : pid,
					 tid == NO_NUMBER ? 0 : tid);
	return slot->track;
}

/* As Kineto has them, so that a copy is read alike. */
static int name_stream(struct trace *trace, struct track *track, int64_t device, int64_t stream)
{
	char name[48] = "Stream of unknown number";

	if (stream != NO_STREAM)
		snprintf(name, sizeof(name), "stream %lld", (long long)stream);
	if (dialect_name_track(trace, track, text_of(name)) < 0)
		return -1;
	snprintf(name, sizeof(name), "GPU %lld", (long long)device);
	if (dialect_name_process(trace, track->process, TEXT("Device")) < 0)
		return -1;
	return dialect_label_process(trace, track->process, text_of(name));
}

struct track *relay_stream(struct relay *relay, int64_t owner, int64_t device, int64_t stream)
{
	struct trace *trace = relay->trace;
	int64_t key[] = { owner, device < 0 ? 0 : device, stream < 0 ? NO_STREAM : stream };
	struct recent_track *slot = recent_slot(relay, key);
	uint32_t number; /* the same in every pass */

	if (slot->track)
		return slot->track;
	if (names_intern(&trace->texts, (struct text){ (const char *)key, 2 * sizeof(*key) },
			 &number, trace->error) < 0)
		return NULL;

	struct track *track = find_track(relay, owner, MADE_UP_IDS_FROM + (int64_t)number,
					 stream < 0 ? MADE_UP_IDS_FROM : stream);

	if (track && (track->name.size || name_stream(trace, track, key[1], key[2]) == 0))
		slot->track = track;
	return slot->track;
}

int relay_event(struct relay *relay, struct event *event)
{
	const struct sink *sink = relay->feed.sink;

	trace_see_kinds(relay->trace, KIND_BIT(event->kind));
	if (sink->checks_all && !utf8_is_valid(event->name))
		trace_note(relay->trace, &cause_bad_utf8, event->offset, TEXT(""));
	if (!event_is_wanted(event, sink->kinds))
		return 0;
	return feed_event(&relay->feed, event) < 0 ? -1 : feed_commit_if_full(&relay->feed);
}

int relay_item(struct relay *relay, const struct item *item)
{
	bool is_timed = !(item->flags & EVENT_UNTIMED);
	wide_picos length =
		is_timed ? ((wide_picos)item->end_ns - item->start_ns) * PICOS_PER_NS : 0;
	struct event event = { .start = is_timed ? (wide_picos)item->start_ns * PICOS_PER_NS : 0,
			       .duration = (picos)length,
			       .kind = KIND_INSTANT,
			       .flags = item->flags | EVENT_NO_EXTRAS,
			       .phase = item->category ? 'X' : 'i',
			       .name = item->name,
			       .category = item->category ? item->category->name : TEXT("mark"),
			       .trace = relay->trace,
			       .track = item->track,
			       .occurrences = 1,
			       .offset = item->offset,
			       .source = item,
			       .name_number = item->name_number };

	if (!item->track)
		return -1;
	if (is_timed && (item->start_ns == NO_NUMBER || length < 0 || length > DURATION_MAX)) {
		trace_note(relay->trace, &cause_bad_record, item->offset, item->name);
		return 0;
	}
	if (item->category)
		dialect_apply(&event, item->category);
	return relay_event(relay, &event);
}

int relay_header(struct relay *relay, const struct process *process, const struct arg *arg)
{
	const struct sink *sink = relay->feed.sink;

	if (feed_commit(&relay->feed) < 0)
		return -1;
	if (!process && arg->type == ARG_JSON) {
		header_apply(relay->trace, arg->key, arg->text);
		log_note_losses(relay->trace, arg->key, arg->text);
	}
	if (sink->reads_setting && setting_see(relay->trace, process, arg) < 0)
		return -1;
	return sink->header ? sink->header(sink->context, process, arg) : 0;
}

int relay_describe_device(struct relay *relay, const struct hardware *device)
{
	const struct {
		const char *key;
		int64_t value;
	} numbers[] = { { "totalGlobalMem", device->memory_bytes },
			{ "computeMajor", device->major },
			{ "computeMinor", device->minor },
			{ "numSms", device->cores } };

	if (!utf8_is_valid(device->name) || device->device < 0 ||
	    json_array_size(relay->devices) == DEVICES_MAX)
		return 0;
	if (!relay->devices)
		relay->devices = json_array();

	json_t *object = json_pack("{sIss%}", "id", (json_int_t)device->device, "name",
				   device->name.size ? device->name.data : "", device->name.size);
	bool failed = json_array_append_new(relay->devices, object) < 0;

	for (size_t i = 0; i < COUNT_OF(numbers) && !failed; i++)
		failed = numbers[i].value > 0 &&
			 json_object_set_new(object, numbers[i].key,
					     json_integer(numbers[i].value)) < 0;
	return failed ? fail_memory(relay->trace->error) : 0;
}

static int give_devices(struct relay *relay)
{
	char *json = json_dumps(relay->devices, JSON_COMPACT);

	if (!json)
		return fail_memory(relay->trace->error);

	int status = relay_header(
		relay, NULL,
		&(struct arg){ .key = TEXT(DEVICES_KEY), .type = ARG_JSON, .text = text_of(json) });

	free(json);
	return status;
}

/* An owner with device work. */
struct worker {
	uint64_t owner;
	int64_t device; /* its highest: many jobs touch device 0 from every rank */
};

static int compare_workers(const void *left, const void *right)
{
	const struct worker *a = left;
	const struct worker *b = right;

	return a->device != b->device ? ORDER(a->device, b->device) : ORDER(a->owner, b->owner);
}

/* `places` gets each worker's place among the ranks, counted from 1 at the last. */
static bool order_workers(const struct relay *relay, struct map *places)
{
	ARRAY(struct worker) workers = { 0 };
	struct map_entry entry;
	bool has_room = true;

	for (size_t cursor = 0; has_room && map_next(&relay->owners, &cursor, &entry);) {
		int64_t device = relay->trace->processes.items[entry.key]->device;

		has_room =
			device < 0 || array_push(&workers, (struct worker){ entry.value, device });
	}
	if (workers.count)
		qsort(workers.items, workers.count, sizeof(struct worker), compare_workers);
	/* Backwards, so that an owner is first met at its highest device. */
	for (size_t i = workers.count; i-- && has_room;) {
		uint64_t *place = map_insert(places, workers.items[i].owner);

		has_room = place;
		if (place && !*place)
			*place = places->count;
	}
	array_release(&workers);
	return has_room;
}

static int number_ranks(struct relay *relay)
{
	struct trace *trace = relay->trace;
	struct map from_last = { 0 };
	struct map_entry entry;
	bool has_room = order_workers(relay, &from_last);
	size_t count = from_last.count;

	for (size_t cursor = 0;
	     has_room && count > 1 && map_next(&relay->owners, &cursor, &entry);) {
		const uint64_t *place = map_find(&from_last, entry.value);

		if (place)
			trace->processes.items[entry.key]->rank =
				trace->origin.spare_rank + (int64_t)(count - *place);
		trace->origin.numbered_ranks = (int64_t)count;
	}
	map_release(&from_last);
	return has_room ? 0 : fail_memory(trace->error);
}

int relay_finish(struct relay *relay)
{
	if (feed_commit(&relay->feed) < 0 || (relay->devices && give_devices(relay) < 0))
		return -1;
	return number_ranks(relay);
}

void relay_release(struct relay *relay)
{
	feed_release(&relay->feed);
	map_release(&relay->owners);
	json_decref(relay->devices);
	buffer_release(&relay->scratch);
}
