#include "spans/instructions.h"

const struct program_op *instruction_of(const struct store *store, const struct span *work,
					struct buffer *scratch)
{
	const struct setting *setting = &store->trace->setting;
	struct text name = store_text(store, store_fact(store, work, FACT_HLO_OP));
	uint32_t index;

	if (!name.size)
		return NULL;
	instruction_of_kernel(&name, store_name(store, work));
	program_key_begin(scratch, store_text(store, store_fact(store, work, FACT_MODULE)),
			  store_fact(store, work, FACT_PROGRAM));
	setting_add_op_key(scratch, name);
	return !scratch->failed && names_find(&setting->op_keys, buffer_text(scratch), &index)
		       ? &setting->ops.items[index]
		       : NULL;
}
