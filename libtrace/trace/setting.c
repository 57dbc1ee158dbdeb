#include "trace/setting.h"

#include "base/platform.h"
#include "trace/trace.h"

void setting_release(struct setting *setting)
{
	array_release(&setting->devices);
	names_release(&setting->op_keys);
	array_release(&setting->ops);
	array_release(&setting->block_parts);
	buffer_release(&setting->programs);
	*setting = (struct setting){ 0 };
}

const struct hardware *setting_hardware(const struct trace *trace, const struct process *process,
					int64_t device)
{
	const struct hardware *best = NULL;
	int best_score = 0;

	for (size_t i = 0; i < trace->setting.devices.count; i++) {
		const struct hardware *known = &trace->setting.devices.items[i];
		int64_t rank = known->process ? known->process->rank : known->rank;
		int64_t number = known->process ? known->process->device : known->device;
		/* A rank's devices are nearly always alike, and some traces describe only one. */
		int score = known->process && known->process == process  ? 3
			    : rank != NO_NUMBER && rank != process->rank ? 0
									 : 1 + (number == device);

		if (score > best_score) {
			best = known;
			best_score = score;
		}
	}
	return best;
}

bool instruction_of_kernel(struct text *op, struct text kernel)
{
	/* "while::fusion.1" */
	const char *colon = find_last_byte(op->data, ':', op->size);

	if (colon)
		*op = text_between(colon + 1, text_end(*op));
	if (!text_starts(*op, "command_buffer"))
		return false;
	/* There a kernel names only its command buffer, but is itself named after its fusion. */
	*op = kernel;
	op->size -= text_ends(kernel, ".kd") ? strlen(".kd") : 0;
	return true;
}

void program_key_begin(struct buffer *key, struct text module, int64_t id)
{
	key->size = 0;
	buffer_add_text(key, module);
	if (id != NO_NUMBER) {
		buffer_add_byte(key, '(');
		buffer_add_u64(key, (uint64_t)id);
		buffer_add_byte(key, ')');
	}
}

void setting_add_op_key(struct buffer *key, struct text op)
{
	buffer_add_byte(key, '\n');

	size_t first = key->size;

	buffer_add_text(key, op);
	for (size_t i = first; i < key->size; i++)
		if (key->data[i] == '.' || key->data[i] == '-')
			key->data[i] = '_';
}
