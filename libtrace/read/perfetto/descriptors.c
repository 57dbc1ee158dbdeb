#include "read/perfetto/descriptors.h"

#include "base/hash.h"
#include "base/perfetto_tags.h"
#include "base/platform.h"
#include "base/wire.h"

enum {
	DEPTH_MAX = 32,
	DESCRIPTORS_LIMIT = 20000000,
	/* Above the ids of Linux, and those that the relay makes up. */
	MADE_UP_IDS_FROM = 2000000000,
};

static struct descriptor *known(const struct descriptors *descriptors, uint64_t uuid)
{
	const uint64_t *place = map_find(&descriptors->by_uuid, uuid);

	return place && *place ? descriptors->list.items[*place - 1] : NULL;
}

static struct descriptor *add(struct descriptors *descriptors, uint64_t uuid)
{
	struct error *error = descriptors->relay->trace->error;

	if (descriptors->list.count == DESCRIPTORS_LIMIT) {
		fail(error, "more than %d tracks, which is the limit", DESCRIPTORS_LIMIT);
		return NULL;
	}

	struct descriptor *descriptor = arena_alloc(&descriptors->arena, sizeof(*descriptor));
	uint64_t *place = map_insert(&descriptors->by_uuid, uuid);

	if (!descriptor || !place || !array_push(&descriptors->list, descriptor)) {
		fail_memory(error);
		return NULL;
	}
	*place = descriptors->list.count;
	*descriptor = (struct descriptor){ uuid, (uint32_t)*place - 1, .pid = NO_NUMBER,
					   .tid = NO_NUMBER };
	return descriptor;
}

struct descriptor *descriptors_find(struct descriptors *descriptors, uint64_t uuid)
{
	if (!descriptors->last || descriptors->last->uuid != uuid)
		descriptors->last = known(descriptors, uuid);
	if (!descriptors->last)
		descriptors->last = add(descriptors, uuid);
	return descriptors->last;
}

/* A repeat may be bare, so empty text changes nothing. */
static int keep(struct descriptors *descriptors, struct text text, struct text *kept)
{
	uint32_t number;

	if (!text.size)
		return 0;
	if (names_intern(&descriptors->texts, text, &number, descriptors->relay->trace->error) < 0)
		return -1;
	*kept = names_text(&descriptors->texts, number);
	return 0;
}

static int read_field(struct descriptors *descriptors, struct descriptor *descriptor,
		      const struct wire_field *field, bool *is_named)
{
	struct text name;

	switch (field->tag) {
	case VARINT_TAG(DESCRIPTOR_PARENT_UUID):
		descriptor->parent = field->value;
		return 0;
	case VARINT_TAG(DESCRIPTOR_MERGE_KEY):
		descriptor->merge_key = field->value;
		return 0;
	case BYTES_TAG(DESCRIPTOR_MERGE_TEXT):
		descriptor->merge_key = hash_text(field->bytes, 0) | 1;
		return 0;
	case BYTES_TAG(DESCRIPTOR_COUNTER):
		descriptor->is_counter = true;
		return 0;
	case BYTES_TAG(DESCRIPTOR_OWN):
		descriptor->is_loose = wire_number(field->bytes, VARINT_TAG(OWN_IS_LOOSE));
		return keep(descriptors, field->bytes, &descriptor->own);
	case BYTES_TAG(DESCRIPTOR_NAME):
	case BYTES_TAG(DESCRIPTOR_STATIC_NAME):
	case BYTES_TAG(DESCRIPTOR_ATRACE_NAME):
		*is_named = true;
		return keep(descriptors, field->bytes, &descriptor->name);
	case BYTES_TAG(DESCRIPTOR_PROCESS):
		descriptor->pid = (int32_t)wire_number(field->bytes, VARINT_TAG(PROCESS_PID));
		name = wire_member(field->bytes, BYTES_TAG(PROCESS_NAME));
		break;
	case BYTES_TAG(DESCRIPTOR_THREAD):
		descriptor->pid = (int32_t)wire_number(field->bytes, VARINT_TAG(THREAD_PID));
		descriptor->tid =
			(int64_t)(wire_number(field->bytes, VARINT_TAG(THREAD_TID)) & INT64_MAX);
		name = wire_member(field->bytes, BYTES_TAG(THREAD_NAME));
		break;
	default:
		return 0;
	}
	return *is_named ? 0 : keep(descriptors, name, &descriptor->name);
}

int descriptors_read(struct descriptors *descriptors, struct text message)
{
	struct descriptor *descriptor =
		descriptors_find(descriptors, wire_number(message, VARINT_TAG(DESCRIPTOR_UUID)));
	struct wire wire = wire_over(message);
	struct wire_field field;
	bool is_named = false;
	int status = descriptor ? 0 : -1;

	while (!status && wire_next(&wire, &field))
		status = read_field(descriptors, descriptor, &field, &is_named);
	if (status || descriptor->pid == NO_NUMBER || descriptor->tid != NO_NUMBER)
		return status;

	uint64_t *place = map_insert(&descriptors->by_pid, (uint64_t)descriptor->pid);

	if (place && !*place)
		*place = descriptor->index + (uint64_t)1;
	return place ? 0 : fail_memory(descriptors->relay->trace->error);
}

struct descriptor *descriptor_root(const struct descriptors *descriptors,
				   struct descriptor *descriptor)
{
	for (int depth = 0; depth < DEPTH_MAX && descriptor->pid == NO_NUMBER &&
			    descriptor->parent && known(descriptors, descriptor->parent);
	     depth++)
		descriptor = known(descriptors, descriptor->parent);

	const uint64_t *place = descriptor->tid == NO_NUMBER
					? NULL
					: map_find(&descriptors->by_pid, (uint64_t)descriptor->pid);

	return place ? descriptors->list.items[*place - 1] : descriptor;
}

static int64_t own_number(const struct descriptor *descriptor, uint32_t field)
{
	return wire_number_or(descriptor->own, VARINT_TAG(field), NO_NUMBER);
}

static struct text own_text(const struct descriptor *descriptor, uint32_t field)
{
	return wire_member(descriptor->own, BYTES_TAG(field));
}

static struct track_id own_id(const struct descriptor *descriptor)
{
	int64_t number = own_number(descriptor, OWN_ID);

	return (struct track_id){ number, number == NO_NUMBER ? own_text(descriptor, OWN_ID_WORD)
							      : TEXT("") };
}

static struct process *own_process(struct trace *trace, const struct descriptor *root)
{
	struct process *process = trace_process(trace, own_id(root));

	if (!process)
		return NULL;
	process->sort_index = own_number(root, OWN_SORT_INDEX);
	process->rank = own_number(root, OWN_RANK);
	process->device = own_number(root, OWN_DEVICE);
	if (dialect_name_producer(trace, process, own_text(root, OWN_PRODUCER)) < 0 ||
	    dialect_name_process(trace, process, own_text(root, OWN_NAME)) < 0 ||
	    dialect_label_process(trace, process, own_text(root, OWN_LABELS)) < 0)
		return NULL;
	process->stream = own_number(root, OWN_STREAM);
	if (process->producer)
		trace->producer = process->producer;
	return process;
}

/* A track at the top of a tree stands for a process, as in "python3 (GPU 0)". */
static struct process *other_process(struct trace *trace, const struct descriptor *root)
{
	struct process *process = trace_process(
		trace,
		(struct track_id){ .number = root->pid == NO_NUMBER
						     ? MADE_UP_IDS_FROM + (int64_t)root->index
						     : root->pid });
	struct text name = root->tid == NO_NUMBER ? root->name : TEXT("");
	const char *bracket =
		text_ends(name, ")") ? find_last_byte(name.data, '(', name.size) : NULL;
	bool has_labels =
		bracket && bracket > name.data && bracket[-1] == ' ' && root->pid == NO_NUMBER;

	if (!process ||
	    dialect_name_process(trace, process,
				 has_labels ? text_between(name.data, bracket - 1) : name) < 0 ||
	    (has_labels &&
	     dialect_label_process(trace, process, text_between(bracket + 1, text_end(name) - 1)) <
		     0))
		return NULL;
	return process;
}

struct process *descriptor_process(struct descriptors *descriptors, struct descriptor *descriptor)
{
	struct descriptor *root = descriptor_root(descriptors, descriptor);
	struct trace *trace = descriptors->relay->trace;

	if (!root->process)
		root->process = root->own.size && root->tid == NO_NUMBER
					? own_process(trace, root)
					: other_process(trace, root);
	return root->process;
}

static struct track *make_track(struct descriptors *descriptors, struct descriptor *descriptor)
{
	struct trace *trace = descriptors->relay->trace;
	struct process *process = descriptor_process(descriptors, descriptor);
	struct track_id id = { .number = descriptor->tid == NO_NUMBER
						 ? MADE_UP_IDS_FROM + (int64_t)descriptor->index
						 : descriptor->tid };

	if (!process)
		return NULL;
	/* There may be any number of these, so they share one. */
	if (descriptor->is_loose || descriptor->is_counter)
		return trace_track(trace, process, (struct track_id){ .number = 0 });

	struct track *track =
		trace_track(trace, process, descriptor->own.size ? own_id(descriptor) : id);

	if (!track || dialect_name_track(trace, track,
					 descriptor->own.size ? own_text(descriptor, OWN_NAME)
							      : descriptor->name) < 0)
		return NULL;
	track->sort_index = own_number(descriptor, OWN_SORT_INDEX);
	return track;
}

/* Lanes are siblings with one key, or children whose key is their parent. */
static struct track *merged_track(struct descriptors *descriptors, struct descriptor *lane)
{
	struct error *error = descriptors->relay->trace->error;
	struct descriptor *first = known(descriptors, lane->merge_key);
	uint64_t key[] = { lane->parent, lane->merge_key };
	uint32_t number;

	if (first && (first->uuid == lane->parent || first->own.size))
		return first->track = first->track ? first->track : make_track(descriptors, first);

	int is_new = names_intern(&descriptors->lane_keys,
				  (struct text){ (const char *)key, sizeof(key) }, &number, error);

	if (is_new > 0 && !array_push(&descriptors->merged_lanes, make_track(descriptors, lane)))
		is_new = fail_memory(error);
	return is_new < 0 ? NULL : descriptors->merged_lanes.items[number];
}

struct track *descriptor_track(struct descriptors *descriptors, struct descriptor *descriptor)
{
	if (!descriptor->track)
		descriptor->track = descriptor->merge_key ? merged_track(descriptors, descriptor)
							  : make_track(descriptors, descriptor);
	return descriptor->track;
}

void descriptors_release(struct descriptors *descriptors)
{
	map_release(&descriptors->by_uuid);
	map_release(&descriptors->by_pid);
	array_release(&descriptors->list);
	names_release(&descriptors->lane_keys);
	array_release(&descriptors->merged_lanes);
	names_release(&descriptors->texts);
	arena_release(&descriptors->arena);
}
