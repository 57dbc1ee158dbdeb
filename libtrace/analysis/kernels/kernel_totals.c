#include "analysis/kernels/kernel_totals.h"

void resources_merge(struct resources *into, const struct resources *from)
{
	if (from->registers > into->registers)
		into->registers = from->registers;
	if (from->shared_bytes > into->shared_bytes)
		into->shared_bytes = from->shared_bytes;
	into->occupancy_count += from->occupancy_count;
	into->occupancy_sum += from->occupancy_sum;
	into->transfer_count += from->transfer_count;
	into->transfer_bytes += from->transfer_bytes;
	into->transfer_time += from->transfer_time;
}

int kernel_rows_find(struct kernel_rows *rows, struct text key, bool with_resources, uint32_t *row,
		     struct error *error)
{
	if (names_intern(&rows->keys, key, row, error) < 0)
		return -1;
	if (!array_extend(&rows->times, (size_t)*row + 1) ||
	    (with_resources && !array_extend(&rows->resources, (size_t)*row + 1)))
		return fail_memory(error);
	return 0;
}

void kernel_rows_release(struct kernel_rows *rows)
{
	names_release(&rows->keys);
	array_release(&rows->times);
	array_release(&rows->resources);
	map_release(&rows->histograms.counts);
}

/* A key is, for each chosen value, a number or a length and that many bytes. */
int kernel_totals_row(struct kernel_totals *totals, const struct key_value values[KEY_COUNT],
		      uint32_t *row, struct error *error)
{
	struct buffer *key = &totals->scratch;

	key->size = 0;
	for (unsigned keys = totals->keys; keys; keys &= keys - 1) {
		const struct key_value *value = &values[__builtin_ctz(keys)];
		bool is_number = keys & -keys & NUMBER_KEYS;
		int64_t head = is_number ? value->number : (int64_t)value->text.size;

		buffer_add(key, &head, sizeof(head));
		if (!is_number)
			buffer_add_text(key, value->text);
	}
	if (key->failed)
		return fail_memory(error);
	return kernel_rows_find(&totals->rows, buffer_text(key), totals->with_resources, row,
				error);
}

void kernel_totals_keys(const struct kernel_totals *totals, uint32_t row,
			struct key_value values[KEY_COUNT])
{
	const char *at = names_text(&totals->rows.keys, row).data;

	for (unsigned keys = totals->keys; keys; keys &= keys - 1) {
		struct key_value *value = &values[__builtin_ctz(keys)];

		memcpy(&value->number, at, sizeof(value->number));
		at += sizeof(value->number);
		value->text =
			(struct text){ at, keys & -keys & NUMBER_KEYS ? 0 : (size_t)value->number };
		at += value->text.size;
	}
}

void kernel_key_set(struct mltrace_table *table, size_t column, enum kernel_key key,
		    const struct key_value values[KEY_COUNT])
{
	if (!(KEY_BIT(key) & NUMBER_KEYS) && (values[key].text.size || key == KEY_NAME))
		table_set_text(table, column, values[key].text);
	else if ((KEY_BIT(key) & NUMBER_KEYS) && values[key].number != NO_NUMBER)
		table_set_integer(table, column, values[key].number);
}

void kernel_totals_release(struct kernel_totals *totals)
{
	kernel_rows_release(&totals->rows);
	buffer_release(&totals->scratch);
}

int kernel_totals_explain_empty(const struct kernel_totals *totals, struct mltrace *session)
{
	const struct selection *selection = &session->selection;
	bool has_kernels = totals->kinds_seen & KIND_BIT(KIND_KERNEL);

	if (session->partial)
		return session_warn(session, "nothing to count in the part that could be read");
	if (selection->kinds || (has_kernels && selection_narrows(selection)))
		return session_warn(
			session,
			"no event matches the selection; mltrace-info lists the kinds, devices and steps that there are");
	if (totals->kinds_seen & KINDS_DEVICE)
		return session_warn(
			session,
			"no kernels, only copies and fills; try kstats --kind memcpy,memset");
	return session_warn(
		session,
		"no kernels: the trace is CPU-only, or recorded no device work; for host time run opstats, or kstats --kind op,annotation");
}
