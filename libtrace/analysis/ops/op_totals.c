#include "analysis/ops/op_totals.h"

#include "result/saved_groups.h"
#include "result/state_v1.h"

#define FIGURE(member, name, rule) MEASURE(struct op_sums, member, name, rule)

static const struct measure measures[] = {
	FIGURE(count, "count", COUNT),
	FIGURE(flops_count, "flops_count", COUNT),
	FIGURE(self.host, "self_host", SUM),
	FIGURE(self.device, "self_device", SUM),
	FIGURE(total.host, "total_host", SUM),
	FIGURE(total.device, "total_device", SUM),
	FIGURE(self_bytes.host, "self_host_bytes", SUM),
	FIGURE(self_bytes.device, "self_device_bytes", SUM),
	FIGURE(total_bytes.host, "total_host_bytes", SUM),
	FIGURE(total_bytes.device, "total_device_bytes", SUM),
	FIGURE(flops, "flops", SUM),
};

const struct row_type op_row_type = { sizeof(struct op_sums), measures, COUNT_OF(measures) };

void op_overall_merge(struct op_overall *into, const struct op_overall *from)
{
	into->covered.host += from->covered.host;
	into->covered.device += from->covered.device;
	into->uncredited_time += from->uncredited_time;
	into->uncredited_count += from->uncredited_count;
	into->allocation_count += from->allocation_count;
	into->kinds_seen |= from->kinds_seen;
}

void op_totals_save(const struct op_totals *totals, struct buffer *out)
{
	const struct op_overall *overall = &totals->overall;

	grouping_save(totals->grouping, out);
	state_put_number(out, totals->top_level);
	state_put_time(out, overall->covered.host);
	state_put_time(out, overall->covered.device);
	state_put_time(out, overall->uncredited_time);
	state_put_number(out, overall->uncredited_count);
	state_put_number(out, overall->allocation_count);
	state_put_number(out, overall->kinds_seen);
	groups_save(&totals->rows, out);
}

int op_totals_add_state(struct op_totals *totals, struct state_reader *reader)
{
	struct key_options saved = { 0 };
	struct saved_layout layout = { 0 };
	struct op_overall overall;

	if (reader->version < 2)
		state_v1_take_op_layout(reader, &layout, &saved.stack_depth);
	else
		saved = key_options_take(reader);

	bool top_level = state_take_number(reader, 1);

	overall.covered.host = state_take_time(reader);
	overall.covered.device = state_take_time(reader);
	overall.uncredited_time = state_take_time(reader);
	overall.uncredited_count = state_take_count(reader);
	overall.allocation_count = state_take_count(reader);
	overall.kinds_seen = (unsigned)state_take_number(reader, KINDS_ALL);
	op_overall_merge(&totals->overall, &overall);
	if (groups_load(&totals->rows, reader, &layout) < 0 ||
	    grouping_check_saved(totals->grouping, saved, reader) < 0)
		return -1;
	if (top_level != totals->top_level)
		return state_refuse(reader, top_level ? "with --top-level" : "without --top-level");
	return 0;
}
