#include "read/xplane/hlo.h"

#include "base/map.h"
#include "read/facts/setting.h"

enum {
	HEAP_TAKES,
	HEAP_FREES,
	HEAP_SHARES,
};

/* Memory that one or more logical buffers have, one after another or at once. */
struct holding {
	int64_t bytes;
	struct text instruction; /* the latest to take it */
	size_t users;
};

/* XLA's record of the order in which a block's buffers are used, played again. */
struct replay {
	struct map sizes;  /* by buffer */
	struct map places; /* by buffer: of its holding, plus 1 */
	ARRAY(struct holding) holdings;
	int64_t level;
	struct names instructions;
	ARRAY(struct text) paths; /* by instruction */
};

static bool take_event(struct replay *replay, struct text event)
{
	uint64_t kind = wire_number(event, HEAP_EVENT_KIND);
	uint64_t buffer = wire_number(event, HEAP_EVENT_BUFFER);
	const uint64_t *size = map_find(&replay->sizes, buffer);
	const uint64_t *known =
		map_find(&replay->places,
			 kind == HEAP_SHARES ? wire_number(event, HEAP_EVENT_SHARED) : buffer);
	uint64_t number = known && kind != HEAP_TAKES ? *known : 0;

	if (!number && (kind == HEAP_FREES || !size))
		return true;
	if (!number &&
	    !array_push(&replay->holdings,
			(struct holding){ .bytes = (int64_t)(*size & (INT64_MAX >> 20)) }))
		return false;
	number = number ? number : replay->holdings.count;

	struct holding *holding = &replay->holdings.items[number - 1];

	if (kind == HEAP_FREES) {
		replay->level -= holding->users == 1 ? holding->bytes : 0;
		holding->users -= holding->users > 0;
		return true;
	}
	if (!holding->users++)
		replay->level = size_plus(replay->level, holding->bytes);
	holding->instruction = wire_member(event, HEAP_EVENT_INSTRUCTION);

	uint64_t *place = map_insert(&replay->places, buffer);

	if (place)
		*place = number;
	return place;
}

/* Plays up to `most` events, and then sets that to how many it takes to reach the highest level. */
static bool play(struct replay *replay, struct text heap, size_t *most)
{
	struct wire events = wire_over(heap);
	size_t limit = *most;
	int64_t peak = 0;
	struct text event;

	map_release(&replay->places);
	replay->holdings.count = 0;
	replay->level = 0;
	*most = 0;
	for (size_t count = 1;
	     count <= limit && replay->level >= 0 && wire_next_member(&events, HEAP_EVENT, &event);
	     count++) {
		if (!take_event(replay, event))
			return false;
		if (replay->level > peak) {
			peak = replay->level;
			*most = count;
		}
	}
	return true;
}

static bool list_paths(struct replay *replay, struct text module, struct error *error)
{
	struct wire computations = wire_over(module);
	struct text instruction;
	uint32_t number;

	for (struct text computation;
	     wire_next_member(&computations, MODULE_COMPUTATION, &computation);) {
		for (struct wire all = wire_over(computation);
		     wire_next_member(&all, COMPUTATION_INSTRUCTION, &instruction);) {
			int is_new = names_intern(&replay->instructions,
						  wire_member(instruction, INSTRUCTION_NAME),
						  &number, error);

			if (is_new < 0 ||
			    (is_new &&
			     !array_push(&replay->paths,
					 wire_member(wire_member(instruction, INSTRUCTION_METADATA),
						     METADATA_OP_NAME))))
				return false;
		}
	}
	return true;
}

static bool list_live(const struct replay *replay, json_t *list)
{
	for (size_t i = 0; i < replay->holdings.count; i++) {
		const struct holding *holding = &replay->holdings.items[i];
		struct text op = holding->instruction;
		uint32_t number;

		if (!holding->users || !holding->bytes)
			continue;
		if (names_find(&replay->instructions, op, &number) &&
		    replay->paths.items[number].size)
			op = replay->paths.items[number];

		json_t *part = json_object();

		if (json_array_append_new(list, part) < 0 || !hlo_set(part, "op", hlo_string(op)) ||
		    !hlo_set(part, "bytes", json_integer(holding->bytes)))
			return false;
	}
	return true;
}

static bool set_size(struct map *sizes, struct text buffer, uint64_t bytes)
{
	uint64_t *size = map_insert(sizes, wire_number(buffer, BUFFER_ID));

	if (size)
		*size = bytes;
	return size;
}

static bool list_buffers(struct map *sizes, struct text assignment)
{
	struct wire wire = wire_over(assignment);

	for (struct text buffer; wire_next_member(&wire, ASSIGNMENT_BUFFER, &buffer);)
		if (!set_size(sizes, buffer, wire_number(buffer, BUFFER_SIZE)))
			return false;
	return true;
}

/* For each buffer, the size of the block that it lies in. */
static bool list_blocks(struct map *sizes, struct text assignment)
{
	struct wire wire = wire_over(assignment);

	for (struct text block, member; wire_next_member(&wire, ASSIGNMENT_ALLOCATION, &block);) {
		uint64_t bytes = wire_number(block, BUFFER_SIZE);

		for (struct wire members = wire_over(block);
		     wire_next_member(&members, ALLOCATION_MEMBER, &member);)
			if (!set_size(sizes, member, bytes))
				return false;
	}
	return true;
}

/* The record of the largest block that has one. It numbers its block, but from before they were
 * merged. */
static struct text find_heap(struct text assignment, const struct map *allocations, int64_t *bytes)
{
	struct wire heaps = wire_over(assignment);
	struct text largest = TEXT("");

	for (struct text heap; wire_next_member(&heaps, ASSIGNMENT_HEAP, &heap);) {
		const uint64_t *size = map_find(
			allocations, wire_number(wire_member(heap, HEAP_EVENT), HEAP_EVENT_BUFFER));

		if (size && heap.size && (int64_t)*size > *bytes) {
			*bytes = (int64_t)*size;
			largest = heap;
		}
	}
	return largest;
}

static bool add_block(json_t *program, struct text proto, struct error *error)
{
	struct text assignment = wire_member(proto, PROTO_ASSIGNMENT);
	struct replay replay = { 0 };
	struct map allocations = { 0 };
	int64_t bytes = 0;
	size_t events = SIZE_MAX;
	bool is_added = list_blocks(&allocations, assignment);
	struct text heap = find_heap(assignment, &allocations, &bytes);

	if (is_added && bytes)
		is_added = list_buffers(&replay.sizes, assignment) &&
			   play(&replay, heap, &events) && play(&replay, heap, &events) &&
			   list_paths(&replay, wire_member(proto, PROTO_MODULE), error) &&
			   hlo_set(program, "block", json_integer(bytes)) &&
			   hlo_set(program, "live", json_array()) &&
			   list_live(&replay, json_object_get(program, "live"));
	map_release(&allocations);
	map_release(&replay.sizes);
	map_release(&replay.places);
	array_release(&replay.holdings);
	names_release(&replay.instructions);
	array_release(&replay.paths);
	return is_added;
}

int hlo_describe(struct trace *trace, struct text name, struct text proto)
{
	if (!proto.size || !hlo_is_text(name))
		return 0;

	json_t *program = json_object();
	int status = program && hlo_add_ops(program, wire_member(proto, PROTO_MODULE)) &&
				     add_block(program, proto, trace->error)
			     ? setting_add_program(trace, name, program)
			     : fail_memory(trace->error);

	json_decref(program);
	return status;
}
