#include "spans/audit/checks.h"
#include "spans/launches.h"

void audit_begin(struct audit *audit, struct trace *trace, unsigned checks, bool logs_work)
{
	*audit = (struct audit){ .trace = trace,
				 .checks = checks & ~trace->amendments.audited,
				 .logs_work = logs_work };
}

uint64_t audit_facts(const struct audit *audit, enum kind kind, bool is_xla)
{
	bool needs_id = audit->logs_work || (audit->checks & AUDIT_LAUNCHES);
	/* Only XLA gives each stream a track of its own: ONNX Runtime has a single track for all.
	 */
	uint64_t queue = is_xla || kind == KIND_LAUNCH ? 0 : FACT(DEVICE) | FACT(STREAM);

	if (!(KIND_BIT(kind) & audit_kinds(audit)))
		return 0;
	return kind == KIND_PYTHON ? FACT(CALLER) : queue | (needs_id ? FACT(CORRELATION) : 0);
}

unsigned audit_kinds(const struct audit *audit)
{
	return (audit->checks & AUDIT_DEVICE ? KINDS_DEVICE : 0) |
	       (audit->checks & AUDIT_LAUNCHES ? KIND_BIT(KIND_LAUNCH) : 0) |
	       (audit->checks & AUDIT_FRAMES ? KIND_BIT(KIND_PYTHON) : 0);
}

void audit_release(struct audit *audit)
{
	for (size_t i = 0; i < audit->tracks.count; i++)
		array_release(&audit->tracks.items[i].frames);
	array_release(&audit->tracks);
	array_release(&audit->queues);
	array_release(&audit->cut_frames);
	names_release(&audit->queue_keys);
	names_release(&audit->names);
	leads_release(&audit->leads);
	audit_log_release(&audit->log);
	*audit = (struct audit){ 0 };
}

struct amendment *audit_retime(struct audit *audit, const struct log_entry *entry)
{
	struct amendments *amendments = &audit->trace->amendments;
	struct amendment *amendment = amendments_at(amendments, entry->offset, audit->trace->error);

	if (amendment)
		amendment->flags |= EVENT_RETIMED;
	amendments->retimed++;
	return amendment;
}

static int find_queue(struct audit *audit, const struct span *work, int64_t stream)
{
	struct track_watch *track = &audit->tracks.items[work->track];
	struct error *error = audit->trace->error;
	int64_t key[] = { work->track, work->device, stream };
	uint32_t queue;
	int is_new = names_intern(&audit->queue_keys,
				  (struct text){ (const char *)key, sizeof(key) }, &queue, error);

	if (is_new < 0)
		return -1;
	if (is_new && !array_push(&audit->queues, (struct queue){ .track = work->track,
								  .latest_start = LONG_AGO,
								  .reach = LONG_AGO }))
		return fail_memory(error);
	track->queue = queue + 1;
	track->device = work->device;
	track->stream = stream;
	return 0;
}

static int log_span(struct audit *audit, const struct rows *rows, const struct span *span,
		    uint32_t place)
{
	bool is_launch = span->kind == KIND_LAUNCH;
	struct log_entry entry = { .start = span->start,
				   .duration = span->duration,
				   .place = place,
				   .type = is_launch ? ENTRY_LAUNCH : ENTRY_WORK,
				   .offset = span->offset,
				   .id = span_fact(rows->facts, span, FACT_CORRELATION),
				   .name = is_launch && (span->flags & EVENT_GRID_IN_THREADS) };

	if (is_launch && entry.id == NO_NUMBER)
		return 0;
	if (!is_launch && span->duration >= OVERRUN_MIN &&
	    names_intern(&audit->names, rows_name(rows, span), &entry.name, audit->trace->error) <
		    0)
		return -1;
	return audit_log_add(&audit->log, &entry, audit->trace->error);
}

/* `place` is as in struct log_entry. */
static inline int remember(struct audit *audit, const struct rows *rows, const struct span *span,
			   uint32_t place)
{
	if (audit->logs_work && log_span(audit, rows, span, place) < 0)
		return -1;
	if (!(audit->checks & AUDIT_LAUNCHES))
		return 0;

	int64_t id = span_fact(rows->facts, span, FACT_CORRELATION);

	audit->leads.is_in_doubt |=
		span->kind == KIND_LAUNCH && (span->flags & EVENT_GRID_IN_THREADS);
	return id == NO_NUMBER ? 0 : leads_add(&audit->leads, span, id, audit->trace->bulk);
}

static int see_work(struct audit *audit, const struct rows *rows, const struct span *work)
{
	const struct track_watch *track = &audit->tracks.items[work->track];
	int64_t stream = span_fact(rows->facts, work, FACT_STREAM);
	wide_picos end = span_end(work);
	bool is_long = work->duration >= OVERRUN_MIN;

	if ((!track->queue || track->device != work->device || track->stream != stream) &&
	    find_queue(audit, work, stream) < 0)
		return -1;

	struct queue *queue = &audit->queues.items[track->queue - 1];

	queue->count++;
	queue->has_long_work |= is_long;
	if (work->start >= queue->reach) {
		queue->reach = end;
		queue->latest_start = work->start;
	} else {
		/* Either it lies inside earlier work, or it may be around some. */
		queue->is_tangled |=
			end < queue->reach || (is_long && work->start < queue->latest_start);
		queue->reach = later(queue->reach, end);
		queue->latest_start = later(queue->latest_start, work->start);
	}
	return remember(audit, rows, work, track->queue - 1);
}

int audit_add(struct audit *audit, const struct rows *rows)
{
	unsigned kinds = audit_kinds(audit);
	int status = 0;

	for (size_t i = 0; i < rows->count && !status; i++) {
		const struct span *span = &rows->spans[i];

		if (!span_is(span, kinds) || span->is_point ||
		    (span->flags & (EVENT_UNTIMED | EVENT_NESTS | EVENT_ON_HOST | EVENT_UNQUEUED)))
			continue;
		if (span->kind == KIND_LAUNCH)
			status = remember(audit, rows, span, span->track);
		else if (!array_extend(&audit->tracks, (size_t)span->track + 1))
			status = fail_memory(audit->trace->error);
		else if (span->kind == KIND_PYTHON)
			status = frames_see(audit, span, span_fact(rows->facts, span, FACT_CALLER));
		else
			status = see_work(audit, rows, span);
	}
	return status;
}

static bool suspects_overruns(const struct audit *audit)
{
	for (size_t i = 0; i < audit->queues.count && (audit->checks & AUDIT_OVERRUNS); i++)
		if (audit->queues.items[i].has_long_work && audit->queues.items[i].is_tangled)
			return true;
	return false;
}

static int judge(struct audit *audit)
{
	struct false_starts starts = { 0 };
	bool failed = (audit->leads.is_in_doubt && launches_check(audit, &starts) < 0) ||
		      (suspects_overruns(audit) && overruns_cut(audit) < 0) ||
		      (starts.list.count && false_starts_place(audit, &starts) < 0) ||
		      ((audit->checks & AUDIT_FRAMES) && frames_cut(audit) < 0);

	array_release(&starts.list);
	if (failed)
		return -1;
	audit->trace->amendments.audited |= audit->checks;
	return trace_check_strictly(audit->trace);
}

int audit_finish(struct audit *audit)
{
	return !audit->logs_work && (audit->leads.is_in_doubt || suspects_overruns(audit))
		       ? 1
		       : judge(audit);
}
