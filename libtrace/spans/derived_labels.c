#include "spans/derived_labels.h"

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
	details_release(&labels->details);
	buffer_release(&labels->scratch);
}

static int read_range(void *range, const struct arg *arg)
{
	return text_is(arg->key, "scope_range_id") && arg_to_u64(arg, range);
}

static int keep(struct labels *labels, enum detail detail, const struct buffer *text, uint32_t *id)
{
	if (!details_have(&labels->details, detail))
		return 0;
	return text->failed ? fail_memory(labels->error)
			    : names_intern(&labels->texts, buffer_text(text), id, labels->error);
}

static int read_label(struct labels *labels, const struct event *event, struct label *label)
{
	unsigned wanted = DETAIL_BIT(DETAIL_MODULE) | DETAIL_BIT(DETAIL_PROGRAM) |
			  DETAIL_BIT(DETAIL_HLO_OP) | DETAIL_BIT(DETAIL_SCOPE);
	const struct details *details = &labels->details;
	struct buffer *module = &labels->scratch;

	if (details_read(&labels->details, event, wanted) < 0 ||
	    event_each_arg(event, read_range, &label->range) < 0)
		return -1;
	module->size = 0;
	buffer_add_text(module, buffer_text(&details->module));
	if (details_have(details, DETAIL_PROGRAM)) {
		buffer_add_byte(module, '(');
		buffer_add_u64(module, (uint64_t)details->number[DETAIL_PROGRAM]);
		buffer_add_byte(module, ')');
	}
	if (keep(labels, DETAIL_MODULE, module, &label->module) < 0 ||
	    keep(labels, DETAIL_HLO_OP, &details->hlo_op, &label->hlo_op) < 0)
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
