#include "read/xplane/programs.h"

#include "base/hlo_tags.h"
#include "base/order.h"
#include "base/xplane_tags.h"
#include "read/xplane/hlo.h"

struct twin {
	uint32_t name; /* of the fusion that they all equal */
	uint32_t position;
	uint32_t instruction;
};

struct module_loader {
	struct programs *programs;
	struct error *error;
	uint32_t module;
	struct map positions; /* by id */
	ARRAY(struct twin) twins;
};

static int load_schedule(struct module_loader *loader, struct text schedule)
{
	struct wire entries = wire_over(schedule);
	struct text entry;
	uint64_t id;

	while (wire_next_member(&entries, SCHEDULE_ENTRY, &entry)) {
		struct wire ids =
			wire_over(wire_member(wire_member(entry, XENTRY_VALUE), SEQUENCE_IDS));

		while (wire_varint(&ids, &id)) {
			uint64_t *position = map_insert(&loader->positions, id);

			if (!position)
				return fail_memory(loader->error);
			*position = loader->positions.count;
		}
	}
	return 0;
}

void programs_spell_key(struct buffer *key, uint32_t module, struct text name)
{

	key->size = 0;
	buffer_add(key, &module, sizeof(module));
	buffer_add_text(key, name);
	for (size_t i = sizeof(module); i < key->size; i++)
		if (key->data[i] == '.' || key->data[i] == '-')
			key->data[i] = '_';
}

static int load_instruction(struct module_loader *loader, struct text message)
{
	struct programs *programs = loader->programs;
	struct text name = wire_member(message, INSTRUCTION_NAME);
	struct text metadata = wire_member(message, INSTRUCTION_METADATA);
	struct text path = wire_member(metadata, METADATA_OP_NAME);
	struct text twin_name = wire_member(metadata, METADATA_TWIN_NAME);
	const uint64_t *position =
		map_find(&loader->positions, wire_number(message, INSTRUCTION_ID));
	struct instruction instruction = { .has_path = path.size,
					   .position = position ? (uint32_t)*position : 0,
					   .next_twin = NO_INSTRUCTION };
	struct twin twin = { .position = instruction.position };
	uint32_t op;

	programs_spell_key(&programs->key, loader->module, name);
	if (programs->key.failed)
		return fail_memory(loader->error);

	int is_new = names_intern(&programs->keys, buffer_text(&programs->key), &twin.instruction,
				  loader->error);

	if (is_new <= 0)
		return is_new;
	instruction.first_twin = twin.instruction;
	if (names_intern(&programs->texts, path.size ? path : name, &op, loader->error) < 0 ||
	    names_intern(&programs->texts, twin_name, &twin.name, loader->error) < 0)
		return -1;
	instruction.op = names_text(&programs->texts, op);
	if (!array_push(&programs->instructions, instruction) ||
	    (twin_name.size && position && !array_push(&loader->twins, twin)))
		return fail_memory(loader->error);
	return 0;
}

static int compare_twins(const void *left, const void *right)
{
	const struct twin *a = left;
	const struct twin *b = right;

	if (a->name != b->name)
		return ORDER(a->name, b->name);
	return a->position != b->position ? ORDER(a->position, b->position)
					  : ORDER(a->instruction, b->instruction);
}

static void chain_twins(struct module_loader *loader)
{
	struct instruction *instructions = loader->programs->instructions.items;
	struct twin *twins = loader->twins.items;

	if (!twins)
		return;
	qsort(twins, loader->twins.count, sizeof(*twins), compare_twins);
	for (size_t i = 1; i < loader->twins.count; i++) {
		struct instruction *before = &instructions[twins[i - 1].instruction];

		if (twins[i].name != twins[i - 1].name)
			continue;
		before->next_twin = twins[i].instruction;
		instructions[twins[i].instruction].first_twin = before->first_twin;
	}
}

static int load_module(struct module_loader *loader, struct text module)
{
	struct wire computations = wire_over(module);
	struct text computation;
	struct text instruction;

	if (load_schedule(loader, wire_member(module, MODULE_SCHEDULE)) < 0)
		return -1;
	while (wire_next_member(&computations, MODULE_COMPUTATION, &computation)) {
		struct wire instructions = wire_over(computation);

		while (wire_next_member(&instructions, COMPUTATION_INSTRUCTION, &instruction))
			if (load_instruction(loader, instruction) < 0)
				return -1;
	}
	chain_twins(loader);
	return 0;
}

static int load_program(struct programs *programs, struct text metadata, struct trace *trace,
			const struct sink *sink)
{
	struct module_loader loader = { .programs = programs, .error = trace->error };
	struct wire stats = wire_over(metadata);
	struct text name = wire_member(metadata, XMETADATA_NAME);
	struct text stat;
	struct text proto = TEXT("");

	/* The program is the one stat that holds bytes. */
	while (!proto.size && wire_next_member(&stats, XMETADATA_STAT, &stat))
		proto = wire_member(stat, XSTAT_BYTES);

	int is_new = names_intern(&programs->modules, name, &loader.module, trace->error);
	bool failed = is_new < 0 ||
		      (is_new && sink->reads_ops &&
		       load_module(&loader, wire_member(proto, PROTO_MODULE)) < 0) ||
		      (is_new && sink->reads_setting && hlo_describe(trace, name, proto) < 0);

	map_release(&loader.positions);
	array_release(&loader.twins);
	return -failed;
}

int programs_load(struct programs *programs, const struct plane_outline *outline,
		  struct window *window, struct trace *trace, const struct sink *sink)
{
	struct extent rest = outline->extent;
	struct located_field field;
	struct text entry;
	int status;

	if (!text_is(outline->name, "/host:metadata"))
		return 0;
	while ((status = window_next(window, &rest, &field, trace->error)) > 0) {
		if (field.tag != XPLANE_EVENT_METADATA || field.payload.cut ||
		    extent_size(field.payload) > XPLANE_TEXT_LIMIT)
			continue;
		if (window_payload(window, &field, XPLANE_TEXT_LIMIT, &entry, trace->error) < 0 ||
		    load_program(programs, wire_member(entry, XENTRY_VALUE), trace, sink) < 0)
			return -1;
	}
	return status;
}

void programs_release(struct programs *programs)
{
	names_release(&programs->modules);
	names_release(&programs->keys);
	names_release(&programs->texts);
	array_release(&programs->instructions);
	buffer_release(&programs->key);
}
