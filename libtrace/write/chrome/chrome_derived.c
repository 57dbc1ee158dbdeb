#include "write/chrome/chrome_derived.h"

#include "write/lanes.h"

static int assign_lanes(struct lanes *lanes, const struct derived *derived)
{
	for (size_t i = 0; i < derived->slices.count; i++) {
		struct event event = derived_event(derived, i);

		if (lanes_add(lanes, &event) < 0)
			return -1;
	}
	return lanes_assign(lanes);
}

static int add_slices(struct chrome_writer *writer, const struct derived *derived,
		      struct lanes *lanes)
{
	for (size_t i = 0; i < derived->slices.count; i++) {
		struct event event = derived_event(derived, i);
		struct seat seat = { 0 };

		if ((lanes && lanes_next(lanes, &seat) < 0) ||
		    chrome_add_made_event(writer, &event, seat.lane, NULL, 0) < 0)
			return -1;
	}
	return 0;
}

int chrome_add_derived(struct chrome_writer *writer, const struct derived *derived, bool in_lanes)
{
	if (!in_lanes || !derived->slices.count)
		return add_slices(writer, derived, NULL);

	struct lanes *lanes = lanes_new(LANES_JSON, writer->error);

	if (!lanes)
		return fail_memory(writer->error);

	int status = assign_lanes(lanes, derived) < 0 ? -1 : add_slices(writer, derived, lanes);

	lanes_free(lanes);
	return status;
}
