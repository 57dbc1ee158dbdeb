/* What the arguments of a span say that op tables and stacks need. Equal facts are kept once. */
#ifndef ANALYSIS_OP_FACTS_H
#define ANALYSIS_OP_FACTS_H

#include "trace/details.h"
#include "trace/trace.h"

enum facts_wanted {
	FACTS_FLOPS = 1 << 0,
	FACTS_SHAPE = 1 << 1,
	FACTS_STACK = 1 << 2, /* call_stack, sequence and is_backward */
	FACTS_XLA = 1 << 3,   /* module, scope and hlo_op, of device work */
};

/* Texts are numbers for op_facts_text(). All zeros says nothing. */
struct op_facts {
	int64_t flops;
	int64_t sequence;   /* PyTorch's link between an op and its backward function */
	uint32_t host_name; /* of a launch that may be renamed as a kernel */
	uint32_t shape;
	uint32_t call_stack; /* innermost first, between semicolons */
	uint32_t module;
	uint32_t scope;
	uint32_t hlo_op;
	bool has_flops;
	bool has_sequence;
	bool is_backward; /* it names a forward thread */
};

/* Set `wanted`, and zero the rest. */
struct facts_table {
	unsigned wanted;
	ARRAY(struct op_facts) items;
	struct names known;
	struct names texts;
	struct details details;
	struct buffer dims;
	struct buffer values;
	struct buffer spelling;
};

/* Sets `tag` to a number for op_facts_of(). It stays 0 if there is nothing to say. */
int op_facts_read(struct facts_table *table, const struct event *event, uint32_t *tag);
void op_facts_release(struct facts_table *table);

static inline const struct op_facts *op_facts_of(const struct facts_table *table, uint32_t tag)
{
	static const struct op_facts none;

	return tag ? &table->items.items[tag - 1] : &none;
}

static inline struct text op_facts_text(const struct facts_table *table, uint32_t text)
{
	return text ? names_text(&table->texts, text - 1) : TEXT("");
}

#endif
