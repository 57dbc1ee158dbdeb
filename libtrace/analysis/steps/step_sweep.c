#include "analysis/steps/step_sweep.h"

#include <inttypes.h>

#include "analysis/steps/host_activity.h"
#include "analysis/steps/step_lengths.h"
#include "base/map.h"
#include "trace/session.h"

#define UNIONS (TIME_COMPUTE_OR_COMM - TIME_BUSY + 1)
/* An idle device starts queued work far sooner, even the first time that it runs a kernel. */
#define BACKLOG_MIN (1000 * PICOS_PER_US)

/* A row in the making. */
struct tally {
	struct step_figures figures;
	uint32_t step;
	wide_picos edges[UNIONS];           /* how far each union reaches, from TIME_BUSY on */
	wide_picos device_gaps[GAP_CAUSES]; /* the whole device's, as of the row's last piece */
};

struct stepping {
	struct step_totals *totals;
	const struct device_work *work;
	const struct store *store;
	struct error *error;
	struct host_activity activity;
	bool *launch_seen;           /* by span */
	struct step_length *lengths; /* by step */
	uint32_t file;
	uint64_t doubted_gaps;

	/* Of the device at hand. */
	const struct device *device;
	struct tally whole;
	ARRAY(struct tally) tallies;
	struct map tally_of_step; /* from 1 */
	struct tally *current;
	const struct piece *last;     /* the one that reaches furthest */
	const struct piece *launched; /* the latest that has a launch */
	wide_picos unseen_until; /* it ran work from before the recording, which is not in it */
	wide_picos hole_edge;
	wide_picos hole_time; /* beyond the work so far */
};

static wide_picos beyond(wide_picos time, wide_picos edge)
{
	return later(time - edge, 0);
}

static const struct span *span_at(const struct stepping *stepping, uint32_t index)
{
	return index == NO_SPAN ? NULL : &stepping->store->spans.items[index];
}

static const struct span *marker_of(const struct stepping *stepping, uint32_t step)
{
	return step == NO_STEP ? NULL : span_at(stepping, stepping->store->steps.items[step].span);
}

static struct tally tally_new(uint32_t step)
{
	struct tally tally = { .step = step };

	for (size_t i = 0; i < UNIONS; i++)
		tally.edges[i] = LONG_AGO;
	return tally;
}

/* Whether a kernel that the trace lacks was launched between the two sides of a gap. */
static bool may_hide_work(const struct stepping *stepping, const struct piece *piece,
			  wide_picos start)
{
	const struct span *lone = device_work_lone_launch_before(stepping->work, piece->launch);

	return lone && (lone->start >= start ||
			(stepping->launched &&
			 lone->start > span_at(stepping, stepping->launched->launch)->start));
}

/*
 * Whether a stream's first recorded work stood in its queue through a long gap. It was then behind
 * work that had been launched before the recording began, and that the profiler left out.
 */
static bool follows_backlog(const struct stepping *stepping, const struct piece *piece,
			    wide_picos start)
{
	const struct span *launch = span_at(stepping, piece->launch);

	return piece->opens_stream && launch && launch->kind == KIND_LAUNCH &&
	       piece->start - later(span_end(launch), start) >= BACKLOG_MIN;
}

/* Splits the time from `start` until a piece among the causes. */
static void explain_gap(struct stepping *stepping, const struct piece *piece, wide_picos start,
			wide_picos parts[GAP_CAUSES])
{
	const struct span *launch = span_at(stepping, piece->launch);
	wide_picos short_gap = stepping->totals->settings.short_gap;
	wide_picos length = piece->start - start;
	wide_picos lost = stepping->hole_time - beyond(stepping->hole_edge, piece->start);
	bool is_late = launch && launch->start >= start;

	if (piece->start <= stepping->unseen_until || follows_backlog(stepping, piece, start)) {
		parts[TIME_LOST] = length;
	} else if (lost > 0) {
		parts[TIME_LOST] = lost;
		parts[TIME_IDLE_UNKNOWN] = length - lost;
	} else if (length < short_gap) {
		parts[is_late ? TIME_IDLE_HOST : TIME_IDLE_SHORT] = length;
	} else if (!launch) {
		parts[span_at(stepping, piece->span)->on_device ? TIME_IDLE_UNKNOWN
								: TIME_IDLE_HOST] = length;
	} else if (may_hide_work(stepping, piece, start)) {
		parts[TIME_IDLE_UNKNOWN] = length;
		stepping->doubted_gaps++;
	} else {
		/* Work that had been queued for long before it began was waiting for other work. */
		wide_picos queued = beyond(piece->start, later(span_end(launch), start));

		/* Ascend's op only hands its work to another thread, which may be the late one. */
		bool is_handed_over = launch->kind == KIND_OP && !(launch->flags & EVENT_XLA);
		enum step_time cause = is_handed_over ? TIME_IDLE_UNKNOWN : TIME_IDLE_WAIT;

		parts[cause] = queued < short_gap ? 0 : queued;
		parts[TIME_IDLE_HOST] = length - parts[cause];
	}
}

/* The thread that a piece's own may have been waiting for. */
static uint32_t driving_track(const struct stepping *stepping, const struct piece *piece,
			      uint32_t own)
{
	const struct span *marker = marker_of(stepping, span_at(stepping, piece->span)->step);

	if (marker)
		return marker->track;
	if (piece->launch != NO_SPAN &&
	    inherited_of(&stepping->activity.origins, piece->launch) != own)
		return inherited_of(&stepping->activity.origins, piece->launch);
	return stepping->launched ? span_at(stepping, stepping->launched->launch)->track : own;
}

static int ask_host(struct stepping *stepping, const struct piece *piece, wide_picos start,
		    wide_picos length)
{
	uint32_t own =
		span_at(stepping, piece->launch == NO_SPAN ? piece->span : piece->launch)->track;

	if (!host_activity_split(&stepping->activity, own, driving_track(stepping, piece, own),
				 start, start + length))
		return fail_memory(stepping->error);
	return 0;
}

static struct text host_name(const struct stepping *stepping, uint32_t name)
{
	return name == NO_NAME ? TEXT(NOTHING_RECORDED) : store_text(stepping->store, name);
}

static int add_host_waits(struct stepping *stepping, const struct piece *piece, wide_picos start,
			  wide_picos length)
{
	if (ask_host(stepping, piece, start, length) < 0)
		return -1;
	for (size_t i = 0; i < stepping->activity.shares.count; i++) {
		const struct host_share *share = &stepping->activity.shares.items[i];

		if (step_totals_add_host_wait(stepping->totals, host_name(stepping, share->name),
					      (struct host_wait){ share->time, 1 },
					      stepping->error) < 0)
			return -1;
	}
	return 0;
}

static int keep_name(struct stepping *stepping, uint32_t name, uint32_t *kept)
{
	return names_intern(&stepping->totals->names, host_name(stepping, name), kept,
			    stepping->error);
}

static int list_gap(struct stepping *stepping, const struct piece *piece, wide_picos start,
		    const wide_picos parts[GAP_CAUSES])
{
	const struct span *next = span_at(stepping, piece->span);
	struct host_share most = { NO_NAME, 0 };
	struct gap gap = { .rank = stepping->device->rank,
			   .device = stepping->device->number,
			   .step = store_step_number(stepping->store, next->step),
			   .start = start - stepping->store->earliest,
			   .duration = piece->start - start };

	for (uint32_t cause = 0; cause < GAP_CAUSES; cause++)
		if (parts[cause] > parts[gap.cause])
			gap.cause = cause;
	if (ask_host(stepping, piece, start, gap.duration) < 0)
		return -1;
	for (size_t i = 0; i < stepping->activity.shares.count; i++)
		if (stepping->activity.shares.items[i].time > most.time)
			most = stepping->activity.shares.items[i];
	gap.host_time = most.time;
	if (keep_name(stepping, most.name, &gap.host) < 0 ||
	    keep_name(stepping, span_at(stepping, stepping->last->span)->name, &gap.previous) < 0 ||
	    keep_name(stepping, next->name, &gap.next) < 0)
		return -1;
	return step_totals_add_gap(stepping->totals, &gap, stepping->error);
}

/* Accounts for the gap before a piece, if there is one, and says how much of it was idle. */
static int take_gap(struct stepping *stepping, const struct piece *piece, wide_picos *idle)
{
	const struct step_totals *totals = stepping->totals;
	wide_picos start = stepping->whole.edges[0];
	wide_picos parts[GAP_CAUSES] = { 0 };

	if (!stepping->last || piece->start <= start)
		return 0;
	explain_gap(stepping, piece, start, parts);
	for (size_t cause = 0; cause < GAP_CAUSES; cause++)
		stepping->whole.figures.times[cause] += parts[cause];
	*idle = piece->start - start - parts[TIME_LOST];
	if (totals->settings.with_host_waits && parts[TIME_IDLE_HOST] &&
	    add_host_waits(stepping, piece, start, parts[TIME_IDLE_HOST]) < 0)
		return -1;
	if (totals->settings.gap_count && piece->start - start >= totals->gap_floor)
		return list_gap(stepping, piece, start, parts);
	return 0;
}

static inline void extend(struct tally *tally, enum step_time time, const struct piece *piece)
{
	wide_picos *edge = &tally->edges[time - TIME_BUSY];
	wide_picos end = piece_end(piece);

	if (piece->start >= *edge)
		tally->figures.times[time] += piece->duration;
	else if (end > *edge)
		tally->figures.times[time] += end - *edge;
	else
		return;
	*edge = end;
}

static inline void extend_unions(struct tally *tally, const struct piece *piece)
{
	extend(tally, TIME_BUSY, piece);
	if (piece->role != ROLE_COPY) {
		extend(tally, piece->role == ROLE_COMM ? TIME_COMM : TIME_COMPUTE, piece);
		extend(tally, TIME_COMPUTE_OR_COMM, piece);
	}
}

/* `launch` is set if the piece is the first work of its launch. */
static void add_to_sums(struct step_figures *figures, const struct piece *piece,
			const struct span *launch)
{
	if (KIND_BIT(piece->kind) & KINDS_DEVICE)
		figures->times[TIME_KERNELS + piece->kind] += piece->duration;
	figures->kernels += piece->kind == KIND_KERNEL && !piece->is_rest && !piece->is_whole_graph;
	if (launch) {
		wide_picos delay = beyond(piece->start, launch->start);

		figures->times[TIME_LAUNCH_DELAY] += delay;
		figures->longest_launch_delay = later(figures->longest_launch_delay, delay);
		figures->launches++;
	}
}

/* What the whole device takes from its steps, since no overlap changes it. */
static void merge_sums(struct step_figures *whole, const struct step_figures *step)
{
	for (enum kind kind = 0; KIND_BIT(kind) & KINDS_DEVICE; kind++)
		whole->times[TIME_KERNELS + kind] += step->times[TIME_KERNELS + kind];
	whole->kernels += step->kernels;
	whole->launches += step->launches;
	whole->times[TIME_LAUNCH_DELAY] += step->times[TIME_LAUNCH_DELAY];
	whole->times[TIME_IDLE_BEFORE] += step->times[TIME_IDLE_BEFORE];
	whole->longest_launch_delay =
		later(whole->longest_launch_delay, step->longest_launch_delay);
}

static struct tally *find_tally(struct stepping *stepping, uint32_t step)
{

	uint64_t *place = map_insert(&stepping->tally_of_step, step);

	if (!place || (!*place && !array_push(&stepping->tallies, tally_new(step))))
		return NULL;
	if (!*place)
		*place = stepping->tallies.count;
	return &stepping->tallies.items[*place - 1];
}

/*
 * A gap in a step's own work holds the device's gaps since its last piece; for the rest of the
 * time other steps' work ran. Work outside steps does not span the steps between.
 */
static int enter_step(struct stepping *stepping, const struct piece *piece, wide_picos idle)
{
	uint32_t step = piece->step;
	bool continues = stepping->current && stepping->current->step == step;
	struct tally *tally = continues ? stepping->current : find_tally(stepping, step);

	if (!tally)
		return fail_memory(stepping->error);

	wide_picos *times = tally->figures.times;
	const wide_picos *device_gaps = stepping->whole.figures.times;

	if (tally->edges[0] == LONG_AGO || (step == NO_STEP && !continues)) {
		times[TIME_IDLE_BEFORE] += idle;
	} else if (piece->start > tally->edges[0]) {
		times[TIME_OTHER_STEPS] += piece->start - tally->edges[0];
		for (size_t cause = 0; cause < GAP_CAUSES; cause++) {
			times[cause] += device_gaps[cause] - tally->device_gaps[cause];
			times[TIME_OTHER_STEPS] -= device_gaps[cause] - tally->device_gaps[cause];
		}
	}
	memcpy(tally->device_gaps, device_gaps, sizeof(tally->device_gaps));
	stepping->current = tally;
	return 0;
}

static int take_piece(struct stepping *stepping, const struct piece *piece)
{
	const struct span *launch = NULL;
	wide_picos idle = 0;

	if (take_gap(stepping, piece, &idle) < 0 || enter_step(stepping, piece, idle) < 0)
		return -1;
	if (piece->launch != NO_SPAN) {
		launch = stepping->launch_seen[piece->launch] ? NULL
							      : span_at(stepping, piece->launch);
		stepping->launch_seen[piece->launch] = true;
		stepping->launched = piece;
	}
	if (piece_end(piece) >= stepping->whole.edges[0])
		stepping->last = piece;
	extend_unions(&stepping->whole, piece);
	extend_unions(stepping->current, piece);
	add_to_sums(&stepping->current->figures, piece, launch);
	stepping->hole_time = beyond(stepping->hole_edge, stepping->whole.edges[0]);
	return 0;
}

static void take_hole(struct stepping *stepping, const struct piece *hole)
{
	wide_picos covered = later(stepping->hole_edge, stepping->whole.edges[0]);

	stepping->hole_time += beyond(piece_end(hole), later(covered, hole->start));
	stepping->hole_edge = later(stepping->hole_edge, piece_end(hole));
}

static int add_row(struct stepping *stepping, const struct tally *tally)
{
	struct step_row row = { .rank = stepping->device->rank,
				.device = stepping->device->number,
				.step = store_step_number(stepping->store, tally->step),
				.file = stepping->file,
				.is_whole = tally == &stepping->whole,
				.figures = tally->figures };

	const struct span *marker = marker_of(stepping, tally->step);

	if (names_intern(&stepping->totals->names,
			 marker ? store_name(stepping->store, marker) : TEXT(""), &row.marker,
			 stepping->error) < 0)
		return -1;
	return array_push(&stepping->totals->rows, row) ? 0 : fail_memory(stepping->error);
}

/* Where ops are the work, a step can consist of Python alone, and still has a length. */
static int add_steps_without_ops(struct stepping *stepping)
{
	const struct store *store = stepping->store;
	const struct selection *selection = &store->trace->session->selection;

	stepping->current = NULL;
	for (uint32_t i = 0; i < store->steps.count; i++) {
		const struct span *marker = marker_of(stepping, i);

		if (store->steps.items[i].rank == stepping->device->rank && marker &&
		    marker->selected && !selection->has_device && !find_tally(stepping, i))
			return fail_memory(stepping->error);
	}
	return 0;
}

static void count_step(struct stepping *stepping, struct tally *tally)
{
	const struct span *marker = marker_of(stepping, tally->step);
	struct step_figures *figures = &tally->figures;
	struct step_figures *whole = &stepping->whole.figures;

	figures->steps = 1;
	figures->times[TIME_LENGTH] = stepping->lengths[tally->step].length;
	if (marker && !marker->on_device)
		figures->times[TIME_MARKER] = stepping->store->steps.items[tally->step].length;
	whole->steps++;
	whole->times[TIME_LENGTH] += figures->times[TIME_LENGTH];
	whole->times[TIME_MARKER] += figures->times[TIME_MARKER];
}

static int add_rows(struct stepping *stepping)
{
	if (stepping->device->runs_ops && add_steps_without_ops(stepping) < 0)
		return -1;
	for (size_t i = 0; i < stepping->tallies.count; i++) {
		struct tally *tally = &stepping->tallies.items[i];

		if (tally->step != NO_STEP)
			count_step(stepping, tally);
		merge_sums(&stepping->whole.figures, &tally->figures);
		if (stepping->totals->settings.with_steps && add_row(stepping, tally) < 0)
			return -1;
	}
	return stepping->tallies.count ? add_row(stepping, &stepping->whole) : 0;
}

/* A backlog before a device's first compute has kept it busy since the recording began. */
static wide_picos find_unseen_until(const struct stepping *stepping, const struct piece *pieces,
				    size_t count)
{
	const struct piece *first = pieces;
	wide_picos edge = LONG_AGO;
	bool has_launches = false;

	for (; first < pieces + count && first->role != ROLE_COMPUTE; first++)
		edge = later(edge, piece_end(first));
	if (first == pieces + count || !first->opens_stream)
		return LONG_AGO;
	if (first->launch != NO_SPAN)
		return follows_backlog(stepping, first, edge) ? first->start : LONG_AGO;

	/* It was launched before the recording itself, unless no launch was recorded at all. */
	for (const struct piece *piece = first; piece < pieces + count && !has_launches; piece++)
		has_launches = piece->launch != NO_SPAN;
	return has_launches && span_is_launched(stepping->store, span_at(stepping, first->span)) &&
			       first->start - edge >= BACKLOG_MIN
		       ? first->start
		       : LONG_AGO;
}

static int sweep_device(struct stepping *stepping, const struct device *device)
{
	stepping->device = device;
	stepping->whole = tally_new(NO_STEP);
	stepping->tallies.count = 0;
	map_release(&stepping->tally_of_step);
	stepping->current = NULL;
	stepping->last = stepping->launched = NULL;
	stepping->hole_edge = LONG_AGO;
	stepping->hole_time = 0;
	stepping->unseen_until =
		device->count
			? find_unseen_until(stepping, stepping->work->pieces.items + device->first,
					    device->count)
			: LONG_AGO;
	for (size_t i = 0; i < device->count; i++) {
		const struct piece *piece = &stepping->work->pieces.items[device->first + i];

		if (i + SPANS_AHEAD < device->count)
			__builtin_prefetch(span_at(stepping, piece[SPANS_AHEAD].launch));
		if (piece->role == ROLE_HOLE)
			take_hole(stepping, piece);
		else if (take_piece(stepping, piece) < 0)
			return -1;
	}
	return add_rows(stepping);
}

static int warn_of_lone_launches(const struct stepping *stepping)
{
	const struct trace *trace = stepping->store->trace;
	const struct device_work *work = stepping->work;

	return session_warn(
		trace->session,
		"%s: %zu of %" PRIu64
		" kernel launches (%.1f%%) have no kernel: the profiler dropped it, or a graph was being captured; the gaps there may not be idle, and count as unknown",
		trace->path, work->lone_launches.count, work->kernel_launches,
		100.0 * (double)work->lone_launches.count / (double)work->kernel_launches);
}

static int sweep_devices(struct stepping *stepping)
{
	const struct step_settings *settings = &stepping->totals->settings;

	if (!stepping->launch_seen || !stepping->lengths)
		return -1;
	if (names_intern(&stepping->totals->names, text_of(stepping->store->trace->path),
			 &stepping->file, stepping->error) < 0)
		return -1;
	if ((settings->gap_count || settings->with_host_waits) &&
	    host_activity_init(&stepping->activity, stepping->store, settings->inside) < 0)
		return -1;
	for (size_t i = 0; i < stepping->work->devices.count; i++)
		if (sweep_device(stepping, &stepping->work->devices.items[i]) < 0)
			return -1;
	return stepping->doubted_gaps ? warn_of_lone_launches(stepping) : 0;
}

int step_sweep(struct step_totals *totals, const struct device_work *work)
{
	struct stepping stepping = { .totals = totals,
				     .work = work,
				     .store = work->store,
				     .error = work->store->trace->error,
				     .lengths = step_lengths_find(work->store),
				     .launch_seen = store_new_array(work->store, sizeof(bool)) };
	int status = sweep_devices(&stepping);

	bulk_free(stepping.launch_seen);
	free(stepping.lengths);
	host_activity_release(&stepping.activity);
	array_release(&stepping.tallies);
	map_release(&stepping.tally_of_step);
	return status;
}
