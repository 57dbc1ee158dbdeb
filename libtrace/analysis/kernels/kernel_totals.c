#include "analysis/kernels/kernel_totals.h"

#include "result/saved_groups.h"
#include "result/state_v1.h"

#define RESOURCE(member, rule) MEASURE(struct kernel_row, resources.member, #member, rule)

static const struct measure measures[] = {
	MEASURE(struct kernel_row, times, "times", DISTRIBUTION),
	RESOURCE(registers, MOST),
	RESOURCE(shared_bytes, MOST),
	RESOURCE(occupancy_count, COUNT),
	RESOURCE(occupancy_sum, SUM),
	RESOURCE(transfer_count, COUNT),
	RESOURCE(transfer_bytes, SUM),
	RESOURCE(transfer_time, SUM),
};

struct kernel_totals kernel_totals_of(const struct grouping *grouping, bool with_resources)
{
	struct row_type type = { with_resources ? sizeof(struct kernel_row)
						: offsetof(struct kernel_row, resources),
				 measures, with_resources ? COUNT_OF(measures) : 1 };

	return (struct kernel_totals){ .grouping = grouping,
				       .with_resources = with_resources,
				       .rows = grouping_groups(grouping, type) };
}

void kernel_totals_save(const struct kernel_totals *totals, struct buffer *out)
{
	grouping_save(totals->grouping, out);
	state_put_number(out, totals->kinds_seen);
	for (size_t mode = 0; mode < COUNT_OF(totals->modes.count); mode++) {
		state_put_number(out, totals->modes.count[mode]);
		state_put_time(out, totals->modes.time[mode]);
	}
	groups_save(&totals->rows, out);
}

int kernel_totals_add_state(struct kernel_totals *totals, struct state_reader *reader)
{
	struct key_options saved = { 0 };
	struct saved_layout layout = { 0 };

	if (reader->version < 2)
		state_v1_take_kernel_layout(reader, &layout, &saved.short_names);
	else
		saved = key_options_take(reader);
	totals->kinds_seen |= (unsigned)state_take_number(reader, KINDS_ALL);
	for (size_t mode = 0; mode < COUNT_OF(totals->modes.count); mode++) {
		totals->modes.count[mode] += state_take_count(reader);
		totals->modes.time[mode] += state_take_time(reader);
	}
	return groups_load(&totals->rows, reader, &layout) < 0
		       ? -1
		       : grouping_check_saved(totals->grouping, saved, reader);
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
