/*
 * Adds one trace to the totals. Its events are first summed under what each says of itself, and
 * those rows are then folded in: a file's rank may follow its events, and a name is shortened and
 * classed once, not for each launch.
 */
#include "analysis/kernels/kernel_totals.h"
#include "analysis/owner.h"
#include "analysis/program_runs.h"
#include "analysis/short_name.h"
#include "analysis/work_class.h"
#include "spans/audit/audit.h"
#include "spans/timed.h"

#define RESOURCE_DETAILS                                                                           \
	(DETAIL_BIT(DETAIL_REGISTERS) | DETAIL_BIT(DETAIL_SHARED_MEMORY) |                         \
	 DETAIL_BIT(DETAIL_OCCUPANCY) | DETAIL_BIT(DETAIL_BYTES))
/* These follow from the name and the file. */
#define PLAIN_KEYS (KEY_BIT(KEY_NAME) | KEY_BIT(KEY_CLASS) | KEY_BIT(KEY_FILE))

/* It has no padding, so its bytes can be a key. With plain keys, only those before `op` are. */
struct identity {
	uint32_t name; /* this, `op` and `module` are numbers in `texts` */
	uint32_t mode; /* for a stand-in, EVENT_STAND_IN and its other flags; else 0 */
	const char *said_class;
	uint32_t op;
	uint32_t module;
	uint32_t process;
	uint32_t details; /* DETAIL_BIT()s */
	int64_t device;
	int64_t stream;
	int64_t step;
	uint64_t grid[3];
	uint64_t block[3];
};

struct scan {
	struct kernel_totals *totals;
	struct trace *trace;
	struct selector selector;
	unsigned wanted; /* DETAIL_BIT()s */
	struct details details;
	struct details class_details;
	uint32_t *owners;
	struct names texts;
	struct kernel_rows rows;
	ARRAY(uint32_t) row_of_name; /* plus 1; with plain keys it saves a second look-up */
	struct program_runs programs;
};

static unsigned details_for(const struct kernel_totals *totals)
{
	static const unsigned of_key[KEY_COUNT] = {
		[KEY_DEVICE] = DETAIL_BIT(DETAIL_DEVICE), [KEY_STREAM] = DETAIL_BIT(DETAIL_STREAM),
		[KEY_GRID] = DETAIL_BIT(DETAIL_GRID),     [KEY_BLOCK] = DETAIL_BIT(DETAIL_BLOCK),
		[KEY_MODULE] = DETAIL_BIT(DETAIL_MODULE), [KEY_OP] = OWNER_DETAILS,
	};
	unsigned wanted = totals->with_resources ? RESOURCE_DETAILS : 0;

	for (int key = 0; key < KEY_COUNT; key++)
		if (totals->keys & KEY_BIT(key))
			wanted |= of_key[key];
	return wanted;
}

static int64_t number_or(const struct details *details, enum detail detail, int64_t otherwise)
{
	return details_have(details, detail) ? details->number[detail] : otherwise;
}

static struct text op_of(const struct scan *scan, const struct event *event)
{
	const struct store *store = scan->selector.store;
	struct text named = owner_from_details(&scan->details, event);

	return named.size ? named : owner_name(store, scan->owners, store_locate(store, event));
}

static int identify(struct scan *scan, const struct event *event, struct identity *identity)
{
	const struct details *details = &scan->details;
	const struct store *store = scan->selector.store;
	unsigned keys = scan->totals->keys;
	uint32_t step = keys & KEY_BIT(KEY_STEP) ? store_step_of(store, event) : NO_STEP;
	struct text module = details_have(details, DETAIL_MODULE)
				     ? buffer_text(&details->module)
				     : program_runs_find(&scan->programs, event);

	identity->process = keys & KEY_BIT(KEY_RANK) ? event->track->process->index : 0;
	identity->details = details->found & ~(RESOURCE_DETAILS | OWNER_DETAILS);
	identity->device = number_or(details, DETAIL_DEVICE, NO_NUMBER);
	identity->stream = number_or(details, DETAIL_STREAM, NO_NUMBER);
	identity->step = step == NO_STEP ? NO_NUMBER : store->steps.items[step].number;
	if (details_have(details, DETAIL_GRID))
		memcpy(identity->grid, details->grid, sizeof(identity->grid));
	if (details_have(details, DETAIL_BLOCK))
		memcpy(identity->block, details->block, sizeof(identity->block));
	if (module.size) {
		identity->details |= DETAIL_BIT(DETAIL_MODULE);
		if (names_intern(&scan->texts, module, &identity->module, scan->trace->error) < 0)
			return -1;
	}
	if (!(keys & KEY_BIT(KEY_OP)))
		return 0;
	return names_intern(&scan->texts, op_of(scan, event), &identity->op, scan->trace->error);
}

static int find_row(struct scan *scan, const struct event *event, struct identity *identity,
		    uint32_t *row)
{
	bool is_plain = !(scan->totals->keys & ~PLAIN_KEYS);
	struct text key = { (const char *)identity,
			    is_plain ? offsetof(struct identity, op) : sizeof(*identity) };

	if ((!is_plain && identify(scan, event, identity) < 0) ||
	    kernel_rows_find(&scan->rows, key, scan->totals->with_resources, row,
			     scan->trace->error) < 0)
		return -1;
	if (!is_plain || identity->mode || identity->said_class)
		return 0;
	if (!array_extend(&scan->row_of_name, (size_t)identity->name + 1))
		return fail_memory(scan->trace->error);
	scan->row_of_name.items[identity->name] = *row + 1;
	return 0;
}

static void add_resources(struct resources *resources, const struct details *details,
			  const struct event *event)
{
	int64_t bytes = number_or(details, DETAIL_BYTES, -1);
	struct resources own = {
		.registers = (int32_t)number_or(details, DETAIL_REGISTERS, -1) + (int64_t)1,
		.shared_bytes = (int32_t)number_or(details, DETAIL_SHARED_MEMORY, -1) + (int64_t)1,
		.occupancy_count = details_have(details, DETAIL_OCCUPANCY),
		.occupancy_sum = number_or(details, DETAIL_OCCUPANCY, 0),
		.transfer_count = bytes >= 0,
		.transfer_bytes = bytes >= 0 ? bytes : 0,
		.transfer_time = bytes >= 0 ? event->duration : 0,
	};

	resources_merge(resources, &own);
}

static int tag_event(void *context, const struct event *event, bool stands_in, uint32_t *row)
{
	struct scan *scan = context;
	uint32_t mode = stands_in ? event->flags & (EVENT_STAND_IN | EVENT_STATIC) : 0;
	const char *said = NULL;
	uint32_t name;

	if (names_intern(&scan->texts, stands_in ? event_kernel_name(event) : event->name, &name,
			 scan->trace->error) < 0 ||
	    ((scan->totals->keys & KEY_BIT(KEY_CLASS)) &&
	     work_class_said(event, &scan->class_details, &said) < 0) ||
	    (scan->wanted && details_read(&scan->details, event, scan->wanted) < 0))
		return -1;
	if (!mode && !said && name < scan->row_of_name.count && scan->row_of_name.items[name])
		*row = scan->row_of_name.items[name] - 1;
	else if (find_row(scan, event, &(struct identity){ name, mode, .said_class = said }, row) <
		 0)
		return -1;
	if (scan->totals->with_resources)
		add_resources(&scan->rows.resources.items[*row], &scan->details, event);
	return 0;
}

static int add_cost(void *context, uint32_t row, picos cost, uint64_t count, bool measured)
{
	struct scan *scan = context;
	struct distribution *times = &scan->rows.times.items[row];

	if (!measured)
		times->count += count;
	else if (!distribution_add(times, &scan->rows.histograms, row, cost, count))
		return fail_memory(scan->trace->error);
	return 0;
}

/* Room for the values that have to be spelt out. */
struct spellings {
	struct buffer name;
	struct buffer grid;
	struct buffer block;
};

static struct text spell_dimensions(struct buffer *out, const uint64_t dimensions[3], bool known)
{
	out->size = 0;
	for (int i = 0; i < 3 && known; i++) {
		if (i)
			buffer_add_byte(out, 'x');
		buffer_add_u64(out, dimensions[i]);
	}
	return buffer_text(out);
}

static int fold_row(struct scan *scan, const struct identity *identity, struct spellings *spellings,
		    uint32_t *row)
{
	struct kernel_totals *totals = scan->totals;
	const struct trace *trace = scan->trace;
	struct key_value values[KEY_COUNT] = {
		[KEY_NAME].text = names_text(&scan->texts, identity->name),
		[KEY_FILE].text = text_of(trace->path),
		[KEY_RANK].number = trace_rank(trace, trace->processes.items[identity->process]),
		[KEY_DEVICE].number = identity->device,
		[KEY_STREAM].number = identity->stream,
		[KEY_GRID].text = spell_dimensions(&spellings->grid, identity->grid,
						   identity->details & DETAIL_BIT(DETAIL_GRID)),
		[KEY_BLOCK].text = spell_dimensions(&spellings->block, identity->block,
						    identity->details & DETAIL_BIT(DETAIL_BLOCK)),
		[KEY_STEP].number = identity->step,
		[KEY_OP].text = names_text(&scan->texts, identity->op),
	};

	if (identity->details & DETAIL_BIT(DETAIL_MODULE))
		values[KEY_MODULE].text = names_text(&scan->texts, identity->module);
	if (totals->keys & KEY_BIT(KEY_CLASS)) {
		const char *class = work_class(&trace->session->selection, values[KEY_NAME].text,
					       identity->said_class, trace->error);

		if (!class)
			return -1;
		values[KEY_CLASS].text = text_of(class);
	}
	if (totals->short_names) {
		spellings->name.size = 0;
		short_name(&spellings->name, values[KEY_NAME].text);
		values[KEY_NAME].text = buffer_text(&spellings->name);
	}
	if (spellings->name.failed || spellings->grid.failed || spellings->block.failed)
		return fail_memory(trace->error);
	return kernel_totals_row(totals, values, row, trace->error);
}

/* Sets `targets` to the row of the totals that each of the trace's rows went into. */
static int fold_rows(struct scan *scan, struct spellings *spellings, uint32_t *targets)
{
	struct kernel_totals *totals = scan->totals;

	for (uint32_t row = 0; row < scan->rows.times.count; row++) {
		const struct distribution *times = &scan->rows.times.items[row];
		struct text key = names_text(&scan->rows.keys, row);
		struct identity identity = { 0 };

		memcpy(&identity, key.data, key.size);
		targets[row] = ROW_DROPPED;
		if (!times->count)
			continue;
		if (identity.mode) {
			totals->mode_count[!!(identity.mode & EVENT_STATIC)] += times->count;
			totals->mode_time[!!(identity.mode & EVENT_STATIC)] += times->total;
			if (!trace_uses_stand_ins(scan->trace))
				continue;
		}
		if (fold_row(scan, &identity, spellings, &targets[row]) < 0)
			return -1;
		distribution_merge(&totals->rows.times.items[targets[row]], times);
		if (totals->with_resources)
			resources_merge(&totals->rows.resources.items[targets[row]],
					&scan->rows.resources.items[row]);
	}
	return histograms_merge(&totals->rows.histograms, &scan->rows.histograms, targets)
		       ? 0
		       : fail_memory(scan->trace->error);
}

static int fold(struct scan *scan)
{
	uint32_t *targets = calloc(scan->rows.times.count + 1, sizeof(*targets));
	struct spellings spellings = { 0 };
	int status =
		targets ? fold_rows(scan, &spellings, targets) : fail_memory(scan->trace->error);

	free(targets);
	buffer_release(&spellings.name);
	buffer_release(&spellings.grid);
	buffer_release(&spellings.block);
	return status;
}

/* What a row takes from an event at once must be right when it comes. */
static unsigned checks_due_first(const struct scan *scan)
{
	const struct selector *selector = &scan->selector;
	bool may_have_thread_grids = strcmp(scan->trace->format, "xplane") != 0;

	if ((scan->totals->keys & KEY_BIT(KEY_GRID)) && may_have_thread_grids)
		return AUDIT_DEVICE;
	if (scan->totals->with_resources && (selector->kinds & KINDS_DEVICE) &&
	    (selector->kinds != KIND_BIT(KIND_KERNEL) || selector->selection->min_duration))
		return AUDIT_DEVICE;
	return 0;
}

static int scan_trace(struct scan *scan)
{
	const struct kernel_totals *totals = scan->totals;
	bool by_op = totals->keys & KEY_BIT(KEY_OP);
	struct timed_sink sink = { scan, scan->wanted != 0, tag_event, add_cost, by_op };

	if (selector_init(&scan->selector, scan->trace, KIND_BIT(KIND_KERNEL),
			  by_op || (totals->keys & KEY_BIT(KEY_STEP))) < 0 ||
	    trace_audit(scan->trace, checks_due_first(scan)) < 0 ||
	    (by_op && !(scan->owners = owners_find(scan->selector.store))) ||
	    ((totals->keys & KEY_BIT(KEY_MODULE)) &&
	     program_runs_load(&scan->programs, scan->trace) < 0) ||
	    (totals->see_spans && totals->see_spans(totals->context, &scan->selector) < 0) ||
	    timed_scan(&scan->selector, &sink) < 0)
		return -1;
	scan->totals->kinds_seen |= scan->trace->kinds_seen;
	return fold(scan);
}

int kernel_totals_add(struct kernel_totals *totals, struct trace *trace)
{
	struct scan scan = { .totals = totals, .trace = trace, .wanted = details_for(totals) };
	int status = scan_trace(&scan);

	selector_release(&scan.selector);
	details_release(&scan.details);
	free(scan.owners);
	names_release(&scan.texts);
	kernel_rows_release(&scan.rows);
	array_release(&scan.row_of_name);
	details_release(&scan.class_details);
	program_runs_release(&scan.programs);
	return status;
}
