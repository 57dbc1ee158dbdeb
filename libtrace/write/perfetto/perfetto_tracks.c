#include "write/perfetto/perfetto_tracks.h"

#include "write/perfetto/perfetto_packet.h"
#include "write/proto_string.h"

enum {
	ORDER_EXPLICIT = 3,
	MERGE_NEVER = 2,
	MERGE_BY_KEY = 3,
};

enum description {
	NOT_DESCRIBED,
	AS_PLAIN_TRACK,
	AS_SYSTEM_TRACK,
};

void perfetto_tracks_release(struct perfetto_tracks *tracks)
{
	map_release(&tracks->described);
	map_release(&tracks->tids);
	buffer_release(&tracks->name);
}

static bool is_system_id(struct track_id id)
{
	return id.number > 0 && id.number <= INT32_MAX;
}

/* A device is no process of the system, and only a plain track can order its children. */
static bool is_system_process(const struct perfetto_tracks *tracks, const struct process *process)
{
	return is_system_id(process->pid) && export_device(tracks->export, process) == NO_NUMBER;
}

static int32_t order_rank(int64_t sort_index, uint32_t index)
{
	if (sort_index == NO_NUMBER)
		return (int32_t)index;
	return sort_index < INT32_MIN ? INT32_MIN
				      : (int32_t)(sort_index < INT32_MAX ? sort_index : INT32_MAX);
}

static void put_own_number(struct buffer *out, uint32_t field, int64_t number)
{
	if (number != NO_NUMBER)
		wire_put_int(out, field, number);
}

/* Give the result to wire_close(). */
static size_t open_own(struct buffer *out, struct track_id id, struct text name, int64_t sort_index)
{
	size_t own = wire_open(out, DESCRIPTOR_OWN);

	put_own_number(out, OWN_ID, id.number);
	if (id.number == NO_NUMBER)
		proto_put_string(out, OWN_ID_WORD, id.word);
	proto_put_string(out, OWN_NAME, name);
	put_own_number(out, OWN_SORT_INDEX, sort_index);
	return own;
}

static void put_own_process(struct buffer *out, const struct trace *trace,
			    const struct process *process)
{
	size_t own = open_own(out, process->pid, process->name, process->sort_index);

	proto_put_string(out, OWN_LABELS, process->labels);
	put_own_number(out, OWN_RANK, process->rank);
	put_own_number(out, OWN_DEVICE, process->device);
	put_own_number(out, OWN_STREAM, process->stream);
	if (process_producer(trace, process))
		proto_put_string(out, OWN_PRODUCER, text_of(process_producer(trace, process)));
	wire_close(out, own);
}

void perfetto_put_loose_mark(struct buffer *out)
{
	size_t own = wire_open(out, DESCRIPTOR_OWN);

	wire_put_uint(out, OWN_IS_LOOSE, true);
	wire_close(out, own);
}

static void describe_process(struct perfetto_tracks *tracks, const struct process *process)
{
	struct buffer *out = &tracks->export->output->buffer;
	size_t packet = perfetto_open_packet(out);
	size_t descriptor = wire_open(out, PACKET_TRACK_DESCRIPTOR);

	tracks->name.size = 0;
	export_add_process_label(&tracks->name, process);
	wire_put_uint(out, DESCRIPTOR_UUID, perfetto_process_uuid(process));
	if (is_system_process(tracks, process)) {
		size_t inner = wire_open(out, DESCRIPTOR_PROCESS);

		wire_put_int(out, PROCESS_PID, process->pid.number);
		proto_put_string(out, PROCESS_NAME, buffer_text(&tracks->name));
		wire_close(out, inner);
	} else {
		proto_put_string(out, DESCRIPTOR_NAME, buffer_text(&tracks->name));
		wire_put_uint(out, DESCRIPTOR_CHILD_ORDERING, ORDER_EXPLICIT);
		wire_put_uint(out, DESCRIPTOR_MERGE_BEHAVIOR, MERGE_NEVER);
	}
	put_own_process(out, tracks->export->trace, process);
	wire_close(out, descriptor);
	wire_close(out, packet);
}

int perfetto_describe_process(struct perfetto_tracks *tracks, const struct process *process)
{
	uint64_t *state = map_insert(&tracks->described, perfetto_process_uuid(process));

	if (state && !*state) {
		*state = AS_PLAIN_TRACK;
		describe_process(tracks, process);
	}
	return !state || tracks->name.failed ? fail_memory(tracks->export->trace->error) : 0;
}

static void describe_lane(struct perfetto_tracks *tracks, const struct track *track, uint32_t lane,
			  enum description first_lane)
{
	struct buffer *out = &tracks->export->output->buffer;
	uint64_t first_uuid = perfetto_lane_uuid(track->index, 0);
	size_t packet = perfetto_open_packet(out);
	size_t descriptor = wire_open(out, PACKET_TRACK_DESCRIPTOR);

	tracks->name.size = 0;
	export_add_label(&tracks->name, track->name, track->tid);
	wire_put_uint(out, DESCRIPTOR_UUID, first_uuid + lane);
	if (first_lane == AS_SYSTEM_TRACK && !lane) {
		size_t inner = wire_open(out, DESCRIPTOR_THREAD);

		wire_put_int(out, THREAD_PID, track->process->pid.number);
		wire_put_int(out, THREAD_TID, track->tid.number);
		proto_put_string(out, THREAD_NAME, buffer_text(&tracks->name));
		wire_close(out, inner);
	} else {
		proto_put_string(out, DESCRIPTOR_NAME, buffer_text(&tracks->name));
		wire_put_uint(out, DESCRIPTOR_PARENT_UUID,
			      first_lane == AS_SYSTEM_TRACK
				      ? first_uuid
				      : perfetto_process_uuid(track->process));
		wire_put_int(out, DESCRIPTOR_ORDER_RANK,
			     order_rank(track->sort_index, track->index));
		wire_put_uint(out, DESCRIPTOR_MERGE_BEHAVIOR, MERGE_BY_KEY);
		wire_put_uint(out, DESCRIPTOR_MERGE_KEY, first_uuid);
	}
	if (!lane)
		wire_close(out, open_own(out, track->tid, track->name, track->sort_index));
	wire_close(out, descriptor);
	wire_close(out, packet);
}

/* A second thread with the same tid would tell Perfetto that the first had ended. */
static enum description describe_first_lane(struct perfetto_tracks *tracks,
					    const struct track *track)
{
	uint64_t *state = map_insert(&tracks->described, perfetto_lane_uuid(track->index, 0));
	uint64_t *users = map_insert(&tracks->tids, (uint64_t)track->tid.number);

	if (!state || !users)
		return NOT_DESCRIBED;
	if (!*state) {
		bool is_thread = is_system_process(tracks, track->process) &&
				 is_system_id(track->tid) && !(*users)++;

		*state = is_thread ? AS_SYSTEM_TRACK : AS_PLAIN_TRACK;
		describe_lane(tracks, track, 0, (enum description)(*state));
	}
	return (enum description)(*state);
}

int perfetto_describe_lane(struct perfetto_tracks *tracks, const struct track *track, uint32_t lane)
{
	if (perfetto_describe_process(tracks, track->process) < 0)
		return -1;

	enum description first_lane = describe_first_lane(tracks, track);
	uint64_t *state = map_insert(&tracks->described, perfetto_lane_uuid(track->index, lane));

	if (first_lane && state && !*state) {
		*state = AS_PLAIN_TRACK;
		describe_lane(tracks, track, lane, first_lane);
	}
	if (!first_lane || !state || tracks->name.failed)
		return fail_memory(tracks->export->trace->error);
	return 0;
}
