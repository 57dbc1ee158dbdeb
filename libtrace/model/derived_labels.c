#include "model/derived_labels.h"

struct ids {
	bool has_program;
	uint64_t program;
	uint64_t range;
};

int labels_init(struct labels *labels, struct error *error)
{
	uint32_t empty;

	*labels = (struct labels){ .error = error };
	if (!array_push(&labels->by_tag, (struct label){ 0 }))
		return fail_memory(error);
	return names_intern(&labels->texts, TEXT(""), &empty, error) < 0 ? -1 : 0;
}

void labels_release(struct labels *labels)
{
	array_release(&labels->by_tag);
	names_release(&labels->texts);
	map_release(&labels->drawn);
	map_release(&labels->paths);
	details_release(&labels->details);
	buffer_release(&labels->scratch);
}

static int read_id(void *context, const struct arg *arg)
{
	struct ids *ids = context;

	if (text_is(arg->key, "program_id"))
		ids->has_program = arg_to_u64(arg, &ids->program);
	else if (text_is(arg->key, "scope_range_id") && !arg_to_u64(arg, &ids->range))
		ids->range = 0;
	return 0;
}

static int keep(struct labels *labels, enum detail detail, const struct buffer *text, uint32_t *id)
{
	if (!details_have(&labels->details, detail))
		return 0;
	return text->failed ? fail_memory(labels->error)
			    : names_intern(&labels->texts, buffer_text(text), id, labels->error);
}

/* "fusion.1" of "while::fusion.1" */
static struct text innermost(struct text hlo_op)
{
	const char *colon = memrchr(hlo_op.data, ':', hlo_op.size);

	return colon ? text_between(colon + 1, text_end(hlo_op)) : hlo_op;
}

static int read_label(struct labels *labels, const struct event *event, struct label *label)
{
	unsigned wanted =
		DETAIL_BIT(DETAIL_MODULE) | DETAIL_BIT(DETAIL_HLO_OP) | DETAIL_BIT(DETAIL_SCOPE);
	const struct details *details = &labels->details;
	struct buffer *module = &labels->scratch;
	struct ids ids = { 0 };

	if (details_read(&labels->details, event, wanted) < 0 ||
	    event_each_arg(event, read_id, &ids) < 0)
		return -1;
	label->range = ids.range;
	module->size = 0;
	buffer_add_text(module, buffer_text(&details->module));
	if (ids.has_program) {
		buffer_add_byte(module, '(');
		buffer_add_u64(module, ids.program);
		buffer_add_byte(module, ')');
	}
	if (keep(labels, DETAIL_MODULE, module, &label->module) < 0 ||
	    keep(labels, DETAIL_HLO_OP, &details->hlo_op, &label->hlo_op) < 0)
		return -1;

	struct text inner_op = innermost(names_text(&labels->texts, label->hlo_op));

	if (names_intern(&labels->texts, inner_op, &label->inner_op, labels->error) < 0)
		return -1;
	return keep(labels, DETAIL_SCOPE, &details->scope, &label->path);
}

int labels_inspect(void *context, const struct event *event, uint32_t *tag)
{
	struct labels *labels = context;
	struct label label = { 0 };

	if (event->kind == KIND_DERIVED &&
	    !map_insert(&labels->drawn, event->track->process->index))
		return fail_memory(labels->error);
	if (event->kind != KIND_KERNEL || (event->flags & (EVENT_XLA | EVENT_NESTS)) != EVENT_XLA)
		return 0;
	if (read_label(labels, event, &label) < 0)
		return -1;
	/* The store refuses more spans than a tag can number. */
	*tag = (uint32_t)labels->by_tag.count;
	return array_push(&labels->by_tag, label) ? 0 : fail_memory(labels->error);
}

static uint64_t path_key(uint32_t module, uint32_t hlo_op)
{
	return (uint64_t)module << 32 | hlo_op;
}

static int learn_path(void *context, struct text module, struct text hlo_op, struct text path)
{
	struct labels *labels = context;
	uint32_t ids[3];

	if (!names_find(&labels->texts, hlo_op, &ids[1]) ||
	    !names_find(&labels->texts, module, &ids[0]))
		return 0;
	if (names_intern(&labels->texts, path, &ids[2], labels->error) < 0)
		return -1;

	uint64_t *known = map_insert(&labels->paths, path_key(ids[0], ids[1]));

	if (!known)
		return fail_memory(labels->error);
	*known = ids[2];
	return 0;
}

static int ignore_event(void *context, const struct event *event)
{
	(void)context, (void)event;
	return 0;
}

int labels_consult_programs(struct labels *labels, struct trace *trace)
{
	struct sink sink = {
		.context = labels, .again = true, .event = ignore_event, .op_path = learn_path
	};

	if (labels->by_tag.count > 1 && trace_scan(trace, &sink) < 0)
		return -1;
	for (size_t i = 0; i < labels->by_tag.count; i++) {
		struct label *label = &labels->by_tag.items[i];
		const uint64_t *path =
			map_find(&labels->paths, path_key(label->module, label->inner_op));

		if (path && *path)
			label->path = (uint32_t)*path;
	}
	return 0;
}
