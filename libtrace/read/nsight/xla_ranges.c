/* Nsight does not know what XLA's kernels are, but XLA says so in ranges around their launches. */
#include "read/nsight/nsight.h"
#include "read/relay/ranges.h"

enum {
	OF_PROGRAM,
	OF_THUNK,
	RANGE_KINDS
};

static uint64_t launch_key(int64_t owner, int64_t correlation)
{
	return (uint64_t)owner << 32 ^ (uint64_t)correlation;
}

static int keep_range(void *context, struct query *row)
{
	enum {
		START,
		END,
		THREAD,
		TEXT_CELL
	};
	struct nsight *nsight = context;
	struct trace *trace = nsight->relay->trace;
	wide_picos start = (wide_picos)query_number(row, START) * PICOS_PER_NS;
	wide_picos length = (wide_picos)query_number(row, END) * PICOS_PER_NS - start;
	struct text text;
	uint32_t number;

	if (length <= 0 || length > DURATION_MAX)
		return 0;
	if (nsight_range_text(nsight, row, TEXT_CELL, &text) < 0)
		return -1;
	if (!text_starts(text, "XlaModule:#") && !text_starts(text, "Thunk:#"))
		return 0;

	const struct track *track = nsight_thread(nsight, query_number(row, THREAD));

	if (!track || names_intern(&nsight->xla.texts, text, &number, trace->error) < 0)
		return -1;
	return cover_add(&nsight->xla.covers[text_starts(text, "Thunk") ? OF_THUNK : OF_PROGRAM],
			 (struct interval){ start, (picos)length, track->index, number },
			 trace->bulk);
}

static int place_launch(void *context, struct query *row)
{
	enum {
		START,
		THREAD,
		CORRELATION
	};
	struct nsight *nsight = context;
	int64_t thread = query_number(row, THREAD);
	const struct track *track = nsight_thread(nsight, thread);
	uint64_t texts = 0;

	if (!track)
		return -1;
	for (int i = 0; i < RANGE_KINDS; i++)
		texts |= (uint64_t)(uint32_t)(cover_find(&nsight->xla.covers[i], track->index,
							 (wide_picos)query_number(row, START) *
								 PICOS_PER_NS,
							 0) +
					      1)
			 << 32 * i;
	if (!texts)
		return 0;

	uint64_t *known =
		map_insert(&nsight->xla.of_launch,
			   launch_key(nsight_owner(thread), query_number(row, CORRELATION)));

	if (!known)
		return fail_memory(nsight->relay->trace->error);
	*known = texts;
	return 0;
}

int nsight_find_xla_ranges(struct nsight *nsight)
{
	if (database_each_row(nsight->database, "NVTX_EVENTS", "start! end globalTid text textId",
			      keep_range, nsight) < 0)
		return -1;
	if (!names_count(&nsight->xla.texts))
		return 0;
	for (int i = 0; i < RANGE_KINDS; i++)
		if (cover_seal(&nsight->xla.covers[i], nsight->relay->trace->bulk) < 0)
			return -1;
	return database_each_row(nsight->database, CUPTI "RUNTIME",
				 "start! globalTid correlationId", place_launch, nsight);
}

void nsight_add_xla_args(const struct nsight *nsight, struct item *kernel, int64_t owner,
			 int64_t correlation)
{
	static const char *const keys[RANGE_KINDS][2] = { { "hlo_module", "program_id" },
							  { "hlo_op", "name" } };
	const uint64_t *texts = map_find(&nsight->xla.of_launch, launch_key(owner, correlation));

	if (!texts)
		return;
	kernel->category = &inferred_categories[DEVICE_XLA_KERNEL];
	for (int i = 0; i < RANGE_KINDS; i++) {
		uint32_t number = (uint32_t)(*texts >> 32 * i);

		for (int k = 0; k < 2 && number; k++)
			item_add_text(kernel, keys[i][k],
				      range_xla_value(names_text(&nsight->xla.texts, number - 1),
						      keys[i][k]));
	}
}

void xla_ranges_release(struct xla_ranges *ranges)
{
	names_release(&ranges->texts);
	for (int i = 0; i < RANGE_KINDS; i++)
		cover_release(&ranges->covers[i]);
	map_release(&ranges->of_launch);
}
