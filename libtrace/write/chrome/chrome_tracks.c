#include "write/chrome/chrome_tracks.h"

#include "write/escape.h"

/* Above any thread id of Linux, and with room below 2^31. */
#define LANE_TIDS_FROM 1000000000

void chrome_tracks_release(struct chrome_tracks *tracks)
{
	array_release(&tracks->named_processes);
	array_release(&tracks->addresses);
	map_release(&tracks->lanes);
	map_release(&tracks->tids);
	names_release(&tracks->texts);
	buffer_release(&tracks->scratch);
	buffer_release(&tracks->naming);
}

bool chrome_tracks_covers(const struct event *event)
{
	static const char *const names[] = { "process_name", "process_labels", "process_sort_index",
					     "thread_name", "thread_sort_index" };

	for (size_t i = 0; i < COUNT_OF(names) && event->kind == KIND_METADATA; i++)
		if (text_is(event->name, names[i]))
			return true;
	return false;
}

static const struct process *as_shown(const struct chrome_tracks *tracks,
				      const struct process *process)
{
	return tracks->shown ? &tracks->shown[process->index] : process;
}

static void add_id(struct buffer *out, const char *before, struct track_id id)
{
	buffer_add_string(out, before);
	if (id.number == NO_NUMBER)
		escape_json(out, id.word);
	else
		buffer_add_i64(out, id.number);
}

static void add_number(struct buffer *out, const char *before, int64_t number)
{
	add_id(out, before, (struct track_id){ .number = number });
}

void chrome_tracks_begin_record(const struct chrome_tracks *tracks, struct buffer *out,
				const struct process *process, const char *name)
{
	add_id(out, "{\"ph\":\"M\",\"pid\":", as_shown(tracks, process)->pid);
	buffer_printf(out, ",\"name\":\"%s\",\"args\":", name);
}

static void add_process_name(struct chrome_tracks *tracks, const struct process *process)
{
	struct buffer *out = &tracks->naming;

	chrome_tracks_begin_record(tracks, out, process, "process_name");
	buffer_add_string(out, "{\"name\":");
	escape_json(out, process->name);
	if (process->rank != NO_NUMBER)
		add_number(out, ",\"rank\":", process->rank);
	if ((process->rank != NO_NUMBER && process->device != NO_NUMBER) ||
	    process->device == UNNUMBERED)
		add_number(out, ",\"device\":", process->device);
	if (process->rank != NO_NUMBER && process->stream != NO_NUMBER)
		add_number(out, ",\"stream\":", process->stream);
	if (process->producer) {
		buffer_add_string(out, ",\"producer\":");
		escape_json(out, text_of(process->producer));
	}
	buffer_add_string(out, "}},\n");
}

int chrome_tracks_name_process(struct chrome_tracks *tracks, const struct process *process)
{
	struct buffer *out = &tracks->naming;

	if (!array_extend(&tracks->named_processes, process->index + (size_t)1))
		return fail_memory(tracks->trace->error);
	if (tracks->named_processes.items[process->index])
		return 0;
	tracks->named_processes.items[process->index] = true;
	process = as_shown(tracks, process);
	if (process->name.size || process->rank != NO_NUMBER || process->producer)
		add_process_name(tracks, process);
	if (process->labels.size) {
		chrome_tracks_begin_record(tracks, out, process, "process_labels");
		buffer_add_string(out, "{\"labels\":");
		escape_json(out, process->labels);
		buffer_add_string(out, "}},\n");
	}
	if (process->sort_index != NO_NUMBER) {
		chrome_tracks_begin_record(tracks, out, process, "process_sort_index");
		add_number(out, "{\"sort_index\":", process->sort_index);
		buffer_add_string(out, "}},\n");
	}
	return 0;
}

static void begin_thread_record(struct buffer *out, struct text address, const char *name)
{
	buffer_add_string(out, "{\"ph\":\"M\",");
	buffer_add_text(out, address);
	buffer_printf(out, ",\"name\":\"%s\",\"args\":", name);
}

static void add_thread_name(struct buffer *out, const struct track *track, uint32_t lane,
			    struct text address)
{
	begin_thread_record(out, address, "thread_name");
	buffer_add_string(out, "{\"name\":\"");
	if (track->name.size || track->tid.number == NO_NUMBER)
		escape_json_part(out, track->name.size ? track->name : track->tid.word);
	else
		buffer_add_i64(out, track->tid.number);
	if (lane) {
		add_number(out, " [lane ", lane + 1);
		add_id(out, "]\",\"lane_of\":", track->tid);
	}
	buffer_add_string(out, lane ? "}},\n" : "\"}},\n");
}

/* Names a track or one of its lanes, which goes by `tid`, and keeps its address as `number`. */
static int introduce(struct chrome_tracks *tracks, const struct track *track, uint32_t lane,
		     struct track_id tid, uint32_t *number)
{
	struct buffer *address = &tracks->scratch;

	if (chrome_tracks_name_process(tracks, track->process) < 0)
		return -1;
	address->size = 0;
	add_id(address, "\"pid\":", as_shown(tracks, track->process)->pid);
	add_id(address, ",\"tid\":", tid);
	if (address->failed)
		return fail_memory(tracks->trace->error);
	if (track->name.size || lane)
		add_thread_name(&tracks->naming, track, lane, buffer_text(address));
	if (track->sort_index != NO_NUMBER) {
		begin_thread_record(&tracks->naming, buffer_text(address), "thread_sort_index");
		add_number(&tracks->naming, "{\"sort_index\":", track->sort_index);
		buffer_add_string(&tracks->naming, "}},\n");
	}
	return names_intern(&tracks->texts, buffer_text(address), number, tracks->trace->error);
}

static int choose_lane_tid(struct chrome_tracks *tracks, struct track_id *tid)
{
	const struct trace *trace = tracks->trace;

	if (!tracks->last_lane_tid) {
		tracks->last_lane_tid = LANE_TIDS_FROM;
		for (size_t i = 0; i < trace->tracks.count; i++) {
			const struct track *track = trace->tracks.items[i];

			if (!track->lane_of &&
			    !map_insert(&tracks->tids, (uint64_t)track->tid.number))
				return fail_memory(trace->error);
		}
	}
	while (map_find(&tracks->tids, (uint64_t)++tracks->last_lane_tid))
		continue;
	*tid = (struct track_id){ .number = tracks->last_lane_tid };
	return 0;
}

static int name_lane(struct chrome_tracks *tracks, const struct track *track, uint32_t lane)
{
	uint64_t *known = map_insert(&tracks->lanes, (uint64_t)track->index << 32 | lane);
	struct track_id tid;
	uint32_t number;

	if (!known)
		return fail_memory(tracks->trace->error);
	if (!*known) {
		if (choose_lane_tid(tracks, &tid) < 0 ||
		    introduce(tracks, track, lane, tid, &number) < 0)
			return -1;
		*known = number + (uint64_t)1;
	}
	return 0;
}

int chrome_tracks_name(struct chrome_tracks *tracks, const struct track *track, uint32_t lane)
{
	if (!array_extend(&tracks->addresses, track->index + (size_t)1))
		return fail_memory(tracks->trace->error);

	struct text *known = &tracks->addresses.items[track->index];
	uint32_t number;

	if (!known->size) {
		if (introduce(tracks, track, 0, track->tid, &number) < 0)
			return -1;
		*known = names_text(&tracks->texts, number);
	}
	return lane ? name_lane(tracks, track, lane) : 0;
}

int chrome_tracks_name_all(struct chrome_tracks *tracks)
{
	const struct trace *trace = tracks->trace;

	for (size_t i = 0; i < trace->processes.count; i++)
		if (chrome_tracks_name_process(tracks, trace->processes.items[i]) < 0)
			return -1;
	for (size_t i = 0; i < trace->tracks.count; i++)
		if (!trace->tracks.items[i]->lane_of &&
		    chrome_tracks_name(tracks, trace->tracks.items[i], 0) < 0)
			return -1;
	return 0;
}

struct text chrome_tracks_address(const struct chrome_tracks *tracks, uint32_t track, uint32_t lane)
{
	const uint64_t *known =
		lane ? map_find(&tracks->lanes, (uint64_t)track << 32 | lane) : NULL;

	return known ? names_text(&tracks->texts, (uint32_t)(*known - 1))
		     : tracks->addresses.items[track];
}
