/* Paddle's launches say their own mode, so one streaming pass sums them. */
#include "analysis/modes/mode_totals.h"
#include "analysis/owner.h"
#include "spans/timed.h"

/* Other tags are a row times two, plus the mode. */
#define NOT_A_LAUNCH UINT32_MAX

struct launches {
	struct mode_totals *totals;
	struct selector selector;
	uint32_t *owners;
};

static int tag_launch(void *context, const struct event *event, bool stands_in, uint32_t *tag)
{
	struct launches *launches = context;
	const struct store *store = launches->selector.store;
	int64_t step = event->trace->file_step;
	struct text op = TEXT("");
	uint32_t row;

	*tag = NOT_A_LAUNCH;
	if (!stands_in && !(event->flags & EVENT_ON_HOST))
		return 0;
	if (store) {
		uint32_t index = store_step_of(store, event);

		step = index == NO_STEP ? NO_NUMBER : store->steps.items[index].number;
	}
	if (launches->owners)
		op = owner_name(store, launches->owners, store_locate(store, event));
	if (mode_totals_row(launches->totals, event_kernel_name(event), op, step, &row) < 0)
		return -1;
	*tag = 2 * row + (event->flags & EVENT_STATIC ? MODE_STATIC : MODE_DYGRAPH);
	return 0;
}

static int add_launch(void *context, uint32_t tag, picos cost, uint64_t count, bool measured)
{
	struct launches *launches = context;

	(void)measured;
	if (tag == NOT_A_LAUNCH)
		return 0;
	return mode_totals_add(launches->totals, tag / 2, tag % 2, cost, count);
}

static int scan(struct launches *launches)
{
	struct mode_totals *totals = launches->totals;
	struct timed_sink sink = { .context = launches, .tag = tag_launch, .add = add_launch };
	bool by_op = mode_totals_by(totals, MODE_KEY_OP);
	bool by_marker =
		mode_totals_by(totals, MODE_KEY_STEP) && totals->trace->file_step == NO_NUMBER;

	if (selector_init(&launches->selector, totals->trace, KIND_BIT(KIND_KERNEL),
			  by_op || by_marker) < 0)
		return -1;
	if (by_op) {
		launches->owners = owners_find(launches->selector.store);
		if (!launches->owners)
			return -1;
	}
	return timed_scan(&launches->selector, &sink);
}

int modes_add_launches(struct mode_totals *totals)
{
	struct launches launches = { .totals = totals };

	totals->clock = MODE_CLOCK_HOST;

	int status = scan(&launches);

	selector_release(&launches.selector);
	free(launches.owners);
	return status;
}
