#include "spans/audit/checks.h"
#include "spans/launches.h"

#define QUEUE_DETAILS                                                                              \
	(DETAIL_BIT(DETAIL_DEVICE) | DETAIL_BIT(DETAIL_STREAM) | DETAIL_BIT(DETAIL_CORRELATION))

struct audited_pass {
	struct audit audit;
	const struct sink *sink; /* or NULL */
};

void audit_begin(struct audit *audit, struct trace *trace, unsigned checks)
{
	*audit = (struct audit){ .trace = trace, .checks = checks & ~trace->amendments.audited };
	/* An XPlane holds ten times the kernels of JSON, in order, and can always be read again. */
	audit->keeps_log = audit->checks != AUDIT_OVERRUNS || strcmp(trace->format, "xplane") != 0;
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
	details_release(&audit->details);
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

/* A track is not always one stream: ONNX Runtime has a single track for all. */
static int find_queue(struct audit *audit, const struct event *work, struct track_watch *track)
{
	struct error *error = audit->trace->error;
	uint32_t queue;

	if (details_read(&audit->details, work, QUEUE_DETAILS) < 0)
		return -1;

	int64_t key[] = { work->track->index, details_number(&audit->details, DETAIL_DEVICE),
			  details_number(&audit->details, DETAIL_STREAM) };
	int is_new = names_intern(&audit->queue_keys,
				  (struct text){ (const char *)key, sizeof(key) }, &queue, error);

	if (is_new < 0)
		return -1;
	if (is_new && !array_push(&audit->queues, (struct queue){ .track = work->track->index,
								  .latest_start = LONG_AGO,
								  .reach = LONG_AGO,
								  .long_reach = LONG_AGO }))
		return fail_memory(error);
	track->is_shared |= track->queue && track->queue != queue + 1;
	track->queue = queue + 1;
	return 0;
}

/* Arguments are dear, and short work is evidence only if it begins inside long work. */
static bool needs_close_look(const struct audit *audit, const struct track_watch *track,
			     const struct event *work)
{
	return !track->queue || track->is_shared || work->duration >= OVERRUN_MIN ||
	       work->start + OVERRUN_MIN <= audit->queues.items[track->queue - 1].long_reach;
}

static int read_id(struct audit *audit, const struct event *event, const struct details *known,
		   struct log_entry *entry)
{
	if (!known && details_read(&audit->details, event, DETAIL_BIT(DETAIL_CORRELATION)) < 0)
		return -1;
	entry->id = details_number(known ? known : &audit->details, DETAIL_CORRELATION);
	entry->offset = event->offset;
	entry->is_detailed = true;
	return 0;
}

static int see_work(struct audit *audit, const struct event *work, const struct details *known)
{
	struct track_watch *track = &audit->tracks.items[work->track->index];
	struct log_entry entry = { .start = work->start, .duration = work->duration };
	bool looks_closely = needs_close_look(audit, track, work);

	if (looks_closely && find_queue(audit, work, track) < 0)
		return -1;
	entry.place = track->queue - 1;

	struct queue *queue = &audit->queues.items[entry.place];

	queue->count++;
	if (work->duration >= OVERRUN_MIN)
		queue->long_reach = later(queue->long_reach, event_end(work));
	/* Either it lies inside earlier work, or it may be around some. */
	queue->is_tangled |= event_end(work) < queue->reach ||
			     (work->duration >= OVERRUN_MIN && work->start < queue->latest_start);
	queue->reach = later(queue->reach, event_end(work));
	queue->latest_start = later(queue->latest_start, work->start);
	if (!audit->keeps_log)
		return 0;
	if ((looks_closely || (audit->checks & AUDIT_LAUNCHES)) &&
	    read_id(audit, work, looks_closely ? &audit->details : known, &entry) < 0)
		return -1;
	if (work->duration >= OVERRUN_MIN &&
	    names_intern(&audit->names, work->name, &entry.name, audit->trace->error) < 0)
		return -1;
	return audit_log_add(&audit->log, &entry, audit->trace->error);
}

static int see_launch(struct audit *audit, const struct event *launch, const struct details *known)
{
	struct log_entry entry = { .start = launch->start,
				   .duration = launch->duration,
				   .place = launch->track->index,
				   .type = ENTRY_LAUNCH,
				   .name = !(launch->flags & EVENT_XLA) &&
					   launch_counts_threads(launch->name) };

	if (read_id(audit, launch, known, &entry) < 0)
		return -1;
	return entry.id == NO_NUMBER ? 0 : audit_log_add(&audit->log, &entry, audit->trace->error);
}

static __attribute__((noinline)) int see_any(struct audit *audit, const struct event *event,
					     const struct details *known)
{
	if (!(KIND_BIT(event->kind) & audit_kinds(audit)))
		return 0;
	if (event->kind == KIND_LAUNCH)
		return see_launch(audit, event, known);
	if (!array_extend(&audit->tracks, (size_t)event->track->index + 1))
		return fail_memory(audit->trace->error);
	return event->kind == KIND_PYTHON ? frames_see(audit, event)
					  : see_work(audit, event, known);
}

int audit_take(struct audit *audit, const struct event *event, const struct details *known)
{
	uint32_t index = event->track->index;

	if (event->flags & (EVENT_UNTIMED | EVENT_NESTS | EVENT_ON_HOST | EVENT_UNQUEUED))
		return 0;
	/* A plain sum of an XPlane comes here for every kernel, and nearly all just follow. */
	if (audit->keeps_log || event->kind != KIND_KERNEL || event->duration >= OVERRUN_MIN ||
	    index >= audit->tracks.count || !audit->tracks.items[index].queue ||
	    audit->tracks.items[index].is_shared)
		return see_any(audit, event, known);

	struct queue *queue = &audit->queues.items[audit->tracks.items[index].queue - 1];

	if (event->start < queue->reach)
		return see_any(audit, event, known);
	queue->count++;
	queue->latest_start = event->start;
	queue->reach = event_end(event);
	return 0;
}

static bool suspects_overruns(const struct audit *audit)
{
	for (size_t i = 0; i < audit->queues.count && (audit->checks & AUDIT_OVERRUNS); i++)
		if (audit->queues.items[i].long_reach != LONG_AGO &&
		    audit->queues.items[i].is_tangled)
			return true;
	return false;
}

static int judge(struct audit *audit)
{
	struct false_starts starts = { 0 };
	bool failed = ((audit->checks & AUDIT_LAUNCHES) && launches_check(audit, &starts) < 0) ||
		      (suspects_overruns(audit) && overruns_cut(audit) < 0) ||
		      (starts.list.count && false_starts_place(audit, &starts) < 0) ||
		      ((audit->checks & AUDIT_FRAMES) && frames_cut(audit) < 0);

	array_release(&starts.list);
	if (failed)
		return -1;
	audit->trace->amendments.audited |= audit->checks;
	return trace_check_strictly(audit->trace);
}

/* NOLINTNEXTLINE(misc-no-recursion): the second audit keeps a log */
int audit_finish(struct audit *audit)
{
	struct trace *trace = audit->trace;
	uint64_t before = trace->amendments.retimed;
	bool needs_log = !audit->keeps_log && suspects_overruns(audit);

	if ((needs_log ? trace_audit(trace, AUDIT_DEVICE) : judge(audit)) < 0)
		return -1;
	return trace->amendments.retimed != before;
}

static int see_event(void *context, const struct event *event)
{
	struct audited_pass *pass = context;
	const struct sink *sink = pass->sink;

	if (audit_see(&pass->audit, event, NULL) < 0)
		return -1;
	return sink && event_is_wanted(event, sink->kinds) ? sink->event(sink->context, event) : 0;
}

static int see_header(void *context, const struct process *process, const struct arg *arg)
{
	const struct sink *sink = ((struct audited_pass *)context)->sink;

	return sink->header(sink->context, process, arg);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
int trace_scan_audited(struct trace *trace, const struct sink *sink, unsigned checks)
{
	struct audited_pass pass = { .sink = sink };
	struct sink both = sink ? *sink : (struct sink){ 0 };

	audit_begin(&pass.audit, trace, checks);
	both.context = &pass;
	both.kinds |= audit_kinds(&pass.audit);
	both.again = true;
	both.event = see_event;
	both.header = both.header ? see_header : NULL;

	int status = trace_scan(trace, &both) < 0 ? -1 : audit_finish(&pass.audit);

	audit_release(&pass.audit);
	return status;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
int trace_audit(struct trace *trace, unsigned checks)
{
	if (!(checks & ~trace->amendments.audited))
		return 0;
	return trace_scan_audited(trace, NULL, checks) < 0 ? -1 : 0;
}
