#include "analysis/ops/op_facts.h"

#include "analysis/ops/shapes.h"

struct reading {
	struct facts_table *table;
	struct op_facts *facts;
	struct error *error;
};

static int keep(const struct reading *reading, struct text text, uint32_t *kept)
{
	if (!text.size)
		return 0;
	if (names_intern(&reading->table->texts, text, kept, reading->error) < 0)
		return -1;
	++*kept;
	return 0;
}

static int read_link(const struct reading *reading, const struct arg *arg)
{
	struct op_facts *facts = reading->facts;
	int64_t number;

	if (text_is(arg->key, "Call stack") && arg->type == ARG_STRING)
		return keep(reading, arg->text, &facts->call_stack);
	if (text_is(arg->key, "Sequence number") && arg_to_i64(arg, &number) && number >= 0) {
		facts->sequence = number;
		facts->has_sequence = true;
	} else if (text_is(arg->key, "Fwd thread id") && arg_to_i64(arg, &number)) {
		facts->is_backward = number > 0;
	}
	return 0;
}

static int read_arg(void *context, const struct arg *arg)
{
	const struct reading *reading = context;
	struct buffer *copy = NULL;

	if (text_is(arg->key, "Input Dims") || text_is(arg->key, "Input dims"))
		copy = &reading->table->dims;
	else if (text_is(arg->key, "Concrete Inputs"))
		copy = &reading->table->values;
	if (copy && (arg->type == ARG_JSON || arg->type == ARG_STRING)) {
		copy->size = 0;
		buffer_add_text(copy, arg->text);
	}
	return reading->table->wanted & FACTS_STACK ? read_link(reading, arg) : 0;
}

static int read_host_span(struct reading *reading, const struct event *event)
{
	struct facts_table *table = reading->table;
	bool wants_flops = (table->wanted & FACTS_FLOPS) && shapes_give_flops(event->name);

	if (!wants_flops && !(table->wanted & (FACTS_SHAPE | FACTS_STACK)))
		return 0;
	table->dims.size = table->values.size = table->spelling.size = 0;
	if (event_each_arg(event, read_arg, reading) < 0)
		return -1;
	if (table->wanted & FACTS_SHAPE)
		shapes_spell(&table->spelling, buffer_text(&table->dims));
	if (table->dims.failed || table->values.failed || table->spelling.failed)
		return fail_memory(reading->error);
	if (wants_flops) {
		int64_t flops = shapes_flops(event->name, buffer_text(&table->dims),
					     buffer_text(&table->values));

		reading->facts->has_flops = flops >= 0;
		reading->facts->flops = flops >= 0 ? flops : 0;
	}
	return keep(reading, buffer_text(&table->spelling), &reading->facts->shape);
}

static int read_xla_work(const struct reading *reading, const struct event *event)
{
	struct details *details = &reading->table->details;
	const struct {
		enum detail detail;
		const struct buffer *text;
		uint32_t *kept;
	} parts[] = {
		{ DETAIL_MODULE, &details->module, &reading->facts->module },
		{ DETAIL_SCOPE, &details->scope, &reading->facts->scope },
		{ DETAIL_HLO_OP, &details->hlo_op, &reading->facts->hlo_op },
	};

	if (details_read(details, event,
			 DETAIL_BIT(DETAIL_MODULE) | DETAIL_BIT(DETAIL_SCOPE) |
				 DETAIL_BIT(DETAIL_HLO_OP)) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (details_have(details, parts[i].detail) &&
		    keep(reading, buffer_text(parts[i].text), parts[i].kept) < 0)
			return -1;
	return 0;
}

static int read_event(struct reading *reading, const struct event *event)
{
	unsigned kind = KIND_BIT(event->kind);

	if (event->flags & EVENT_STAND_IN)
		return keep(reading, event->name, &reading->facts->host_name);
	if (!(event->flags & EVENT_XLA))
		return kind & KINDS_HOST & ~KIND_BIT(KIND_LAUNCH) ? read_host_span(reading, event)
								  : 0;
	if ((kind & KINDS_DEVICE) && (reading->table->wanted & FACTS_XLA))
		return read_xla_work(reading, event);
	return 0;
}

int op_facts_read(struct facts_table *table, const struct event *event, uint32_t *tag)
{
	/* As bytes, so that padding is zero too. */
	static const char nothing[sizeof(struct op_facts)];
	union {
		char bytes[sizeof(struct op_facts)];
		struct op_facts facts;
	} found = { { 0 } };
	struct reading reading = { table, &found.facts, event->trace->error };
	struct text key = { found.bytes, sizeof(found.bytes) };

	if (read_event(&reading, event) < 0)
		return -1;
	if (!memcmp(found.bytes, nothing, sizeof(nothing)))
		return 0;

	int is_new = names_intern(&table->known, key, tag, reading.error);

	if (is_new > 0 && !array_push(&table->items, found.facts))
		return fail_memory(reading.error);
	++*tag;
	return is_new < 0 ? -1 : 0;
}

void op_facts_release(struct facts_table *table)
{
	array_release(&table->items);
	names_release(&table->known);
	names_release(&table->texts);
	details_release(&table->details);
	buffer_release(&table->dims);
	buffer_release(&table->values);
	buffer_release(&table->spelling);
}
