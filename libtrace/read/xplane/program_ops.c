/* Finding the instruction that a kernel ran. */
#include "read/xplane/programs.h"

#define KERNEL_DETAILS                                                                             \
	(DETAIL_BIT(DETAIL_MODULE) | DETAIL_BIT(DETAIL_PROGRAM) | DETAIL_BIT(DETAIL_HLO_OP) |      \
	 DETAIL_BIT(DETAIL_CORRELATION))
/* The branches of a graph run side by side, so a kernel may start this many places out of turn. */
#define TURN_SLACK 64
/* A search of twins goes no further, so that no program can make it slow. */
#define TWINS_REACH 4096

static bool find_module(struct programs *programs, uint32_t *module)
{
	const struct details *details = &programs->details;
	struct buffer *name = &programs->key;

	name->size = 0;
	buffer_add_text(name, buffer_text(&details->module));
	if (details_have(details, DETAIL_PROGRAM)) {
		buffer_add_byte(name, '(');
		buffer_add_u64(name, (uint64_t)details->number[DETAIL_PROGRAM]);
		buffer_add_byte(name, ')');
	}
	return details_have(details, DETAIL_MODULE) &&
	       names_find(&programs->modules, buffer_text(name), module);
}

static struct instruction *find_named(struct programs *programs, uint32_t module, struct text name)
{
	uint32_t index;

	programs_spell_key(programs, module, name);
	return names_find(&programs->keys, buffer_text(&programs->key), &index)
		       ? &programs->instructions.items[index]
		       : NULL;
}

/* Of the fusions that share a kernel, the first that is still to come in this run of the graph. */
static struct instruction *next_twin(struct programs *programs, const struct instruction *named,
				     bool is_first_of_launch)
{
	struct instruction *all = programs->instructions.items;
	uint32_t slack = is_first_of_launch ? 0 : TURN_SLACK;
	uint32_t at = named->first_twin;

	for (size_t tried = 0; at != NO_INSTRUCTION && tried < TWINS_REACH; tried++) {
		if (all[at].last_launch != programs->launches &&
		    all[at].position + slack > programs->position)
			return &all[at];
		at = all[at].next_twin;
	}
	return &all[named->first_twin];
}

/* In a graph, a kernel names only its command buffer, but is itself named after its fusion. */
static struct instruction *find_in_graph(struct programs *programs, struct text kernel)
{
	int64_t correlation = details_number(&programs->details, DETAIL_CORRELATION);
	bool is_first = correlation != programs->correlation || !programs->position;

	kernel.size -= text_ends(kernel, ".kd") ? strlen(".kd") : 0;

	const struct instruction *named = find_named(programs, programs->module, kernel);

	if (!named)
		return NULL;
	programs->launches += is_first;
	programs->correlation = correlation;
	return next_twin(programs, named, is_first);
}

/* "fusion.1" of "while::fusion.1" */
static struct text innermost(struct text hlo_op)
{
	const char *colon = memrchr(hlo_op.data, ':', hlo_op.size);

	return colon ? text_between(colon + 1, text_end(hlo_op)) : hlo_op;
}

int programs_find_op(struct programs *programs, const struct event *event, struct text *op)
{
	uint32_t module;

	*op = TEXT("");
	if (!programs->instructions.count || !(KIND_BIT(event->kind) & KINDS_DEVICE))
		return 0;
	if (details_read(&programs->details, event, KERNEL_DETAILS) < 0)
		return -1;
	if (details_have(&programs->details, DETAIL_HLO_OP) && find_module(programs, &module)) {
		struct text hlo_op = innermost(buffer_text(&programs->details.hlo_op));
		bool is_in_graph = text_starts(hlo_op, "command_buffer");

		if (module != programs->module || event->track != programs->track)
			programs->position = 0;
		programs->module = module;
		programs->track = event->track;

		struct instruction *found = is_in_graph ? find_in_graph(programs, event->name)
							: find_named(programs, module, hlo_op);

		if (found) {
			found->last_launch = programs->launches;
			programs->position = found->position;
			if (found->has_path || is_in_graph)
				*op = names_text(&programs->texts, found->op);
		}
	}
	return programs->key.failed ? fail_memory(event->trace->error) : 0;
}
