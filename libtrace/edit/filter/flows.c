#include "edit/filter/flows.h"

enum {
	SPANS_PER_READ = 256,
};

/* In `unbound`, a span's tie is its duration negated; an end comes before or after them all. */
#define BEFORE_SPANS INT64_MIN
#define AFTER_SPANS INT64_MAX

/* It leads the end's JSON in `unbound`. */
struct end {
	struct sort_key chain; /* the category and name, the id, and the time */
	bool is_start;
	bool takes_next_span; /* rather than the one around it */
};

static int add_sorted(struct flows *flows, struct sorter **sorter, struct sort_key key,
		      struct text payload)
{
	if (!*sorter)
		*sorter = sorter_new(SORT_MEMORY);
	if (!*sorter || flows->scratch.failed)
		return fail_memory(flows->error);
	return sorter_add(*sorter, key, payload.data, payload.size, flows->error);
}

int flows_add_span(struct flows *flows, const struct event *span, bool is_kept)
{
	flows->last =
		(struct flow_span){ span->start, span->duration, span->track->index, is_kept };
	return spool_append(&flows->spans, &flows->last, sizeof(flows->last), flows->error);
}

/* Ids that are not numbers lie above them all, by their FNV-1a hash. */
static wide_picos number_id(struct text id)
{
	uint64_t number;

	if (text_starts(id, "\""))
		id = (struct text){ id.data + 1, id.size - 2 };
	if (text_to_u64(id, &number))
		return number;
	number = 0xCBF29CE484222325;
	for (size_t i = 0; i < id.size; i++)
		number = (number ^ (unsigned char)id.data[i]) * 0x100000001B3;
	return (wide_picos)1 << 64 | number;
}

static int read_member(void *context, const struct arg *member)
{
	struct end *end = context;

	if (text_is(member->key, "id") || text_is(member->key, "id2"))
		end->chain.time = number_id(member->text);
	else if (text_is(member->key, "bp") && text_is(member->text, "\"e\""))
		end->takes_next_span = false;
	return 0;
}

/* A start that goes leaves a record with no JSON, lest its ends pass to an earlier one. */
static int add_to_chain(struct flows *flows, const struct end *end, struct text json, bool is_kept)
{
	struct sort_key key = end->chain;

	if (!is_kept && !end->is_start)
		return 0;
	/* The lowest bit tells a start, which comes first at one instant. */
	key.tie = (int64_t)((uint64_t)key.tie << 1 | !end->is_start);
	return add_sorted(flows, &flows->chains, key, is_kept ? json : TEXT(""));
}

static int describe_end(struct flows *flows, const struct event *event, struct end *end)
{
	struct buffer *family = &flows->scratch;
	uint32_t id;

	family->size = 0;
	buffer_add_text(family, event->category);
	buffer_add_byte(family, '\0');
	buffer_add_text(family, event->name);
	if (names_intern(&flows->families, buffer_text(family), &id, flows->error) < 0)
		return -1;
	end->chain = (struct sort_key){ .group = id, .tie = (int64_t)(event->start >> 10) };
	end->is_start = event->phase == 's';
	end->takes_next_span = event->phase == 'f';
	return event_each_extra(event, read_member, end);
}

int flows_add_end(struct flows *flows, const struct event *event, struct text json)
{
	const struct flow_span *last = &flows->last;
	struct end end = { 0 };

	if (describe_end(flows, event, &end) < 0)
		return -1;
	/* Kineto writes each end right after its span, which also settles ties on a coarse clock.
	 */
	if (flows->spans.size && last->track == event->track->index && last->start == event->start)
		return add_to_chain(flows, &end, json, last->is_kept);

	struct sort_key place = { event->track->index, event->start,
				  end.takes_next_span ? BEFORE_SPANS : AFTER_SPANS };

	flows->scratch.size = 0;
	buffer_add(&flows->scratch, &end, sizeof(end));
	buffer_add_text(&flows->scratch, json);
	return add_sorted(flows, &flows->unbound, place, buffer_text(&flows->scratch));
}

static int sort_spans(struct flows *flows)
{
	struct flow_span spans[SPANS_PER_READ];

	for (uint64_t at = 0; at < flows->spans.size; at += sizeof(spans)) {
		uint64_t left = flows->spans.size - at;
		size_t size = left < sizeof(spans) ? (size_t)left : sizeof(spans);

		if (spool_read(&flows->spans, at, spans, size, flows->error) < 0)
			return -1;
		for (const struct flow_span *span = spans; span < spans + size / sizeof(*span);
		     span++)
			if (add_sorted(
				    flows, &flows->unbound,
				    (struct sort_key){ span->track, span->start, -span->duration },
				    span->is_kept ? TEXT("+") : TEXT("")) < 0)
				return -1;
	}
	return 0;
}

/* A walk along each track in time. */
struct sweep {
	struct flows *flows;
	uint64_t track;
	ARRAY(struct flow_span) open;
	struct buffer waiting; /* the ends that take the next span: each a size, then a payload */
};

static int bind_end(struct flows *flows, struct text payload, bool is_kept)
{
	struct end end;

	memcpy(&end, payload.data, sizeof(end));
	return add_to_chain(flows, &end, text_from(payload, sizeof(end)), is_kept);
}

static int bind_waiting(struct sweep *sweep, bool is_kept)
{
	struct text rest = buffer_text(&sweep->waiting);
	size_t size;

	if (sweep->waiting.failed)
		return fail_memory(sweep->flows->error);
	for (; rest.size; rest = text_from(rest, sizeof(size) + size)) {
		memcpy(&size, rest.data, sizeof(size));
		if (bind_end(sweep->flows, (struct text){ rest.data + sizeof(size), size },
			     is_kept) < 0)
			return -1;
	}
	sweep->waiting.size = 0;
	return 0;
}

/* The innermost open span that lasts until `time`, or NULL. The others inside it are closed. */
static const struct flow_span *close_before(struct sweep *sweep, wide_picos time)
{
	for (; sweep->open.count; sweep->open.count--) {
		const struct flow_span *inner = &sweep->open.items[sweep->open.count - 1];

		if (inner->start + inner->duration >= time)
			return inner;
	}
	return NULL;
}

static int sweep_one(struct sweep *sweep, struct sort_key key, struct text payload)
{
	if (key.group != sweep->track)
		sweep->open.count = sweep->waiting.size = 0;
	sweep->track = key.group;
	if (key.tie == AFTER_SPANS) {
		const struct flow_span *inner = close_before(sweep, key.time);

		return bind_end(sweep->flows, payload, inner && inner->is_kept);
	}
	if (key.tie == BEFORE_SPANS) {
		buffer_add(&sweep->waiting, &payload.size, sizeof(payload.size));
		buffer_add_text(&sweep->waiting, payload);
		return 0;
	}

	struct flow_span span = { key.time, -key.tie, 0, payload.size > 0 };

	/* Spans that do not outlast this one can never be the innermost again. */
	close_before(sweep, span.start + span.duration + 1);
	if (!array_push(&sweep->open, span))
		return fail_memory(sweep->flows->error);
	return bind_waiting(sweep, span.is_kept);
}

static int bind_the_rest(struct flows *flows)
{
	struct sweep sweep = { .flows = flows };
	struct sort_key key;
	struct text payload;
	int status = sort_spans(flows);

	while (status == 0 &&
	       (status = sorter_next(flows->unbound, &key, &payload, flows->error)) > 0)
		status = sweep_one(&sweep, key, payload);
	array_release(&sweep.open);
	buffer_release(&sweep.waiting);
	return status;
}

/* The ends of one flow, in time. Its id may be used again. */
struct chain {
	struct sort_key key;
	bool has_started;
	bool start_is_kept;
	struct buffer held; /* ends that await a partner, each followed by a NUL */
};

static int release_held(struct chain *chain, flow_writer *write, void *context)
{
	struct text rest = buffer_text(&chain->held);

	chain->held.size = 0;
	for (struct text json; text_split(&rest, '\0', &json);)
		if (write(context, json) < 0)
			return -1;
	return 0;
}

/* Whether the held ends, with this one, are now to be written. */
static bool extend_chain(struct chain *chain, struct sort_key key, struct text json)
{
	bool is_start = !(key.tie & 1);

	if (key.group != chain->key.group || key.time != chain->key.time) {
		chain->has_started = chain->start_is_kept = false;
		chain->held.size = 0;
	}
	chain->key = key;
	/* Ends before the first start belong to it: a device's clock can be ahead of the host's. */
	if (is_start && (chain->has_started || !json.size))
		chain->held.size = 0;

	bool has_partner = is_start ? chain->held.size > 0 : chain->start_is_kept;

	if (is_start) {
		chain->has_started = true;
		chain->start_is_kept = json.size;
	}
	if (chain->start_is_kept || !chain->has_started) {
		buffer_add_text(&chain->held, json);
		buffer_add_byte(&chain->held, '\0');
	}
	return has_partner;
}

int flows_write(struct flows *flows, flow_writer *write, void *context)
{
	struct chain chain = { 0 };
	struct sort_key key;
	struct text json;
	int status = flows->unbound ? bind_the_rest(flows) : 0;

	while (status == 0 && flows->chains &&
	       (status = sorter_next(flows->chains, &key, &json, flows->error)) > 0)
		status = extend_chain(&chain, key, json) ? release_held(&chain, write, context) : 0;
	if (status == 0 && chain.held.failed)
		status = fail_memory(flows->error);
	buffer_release(&chain.held);
	return status;
}

void flows_release(struct flows *flows)
{
	spool_release(&flows->spans);
	sorter_free(flows->unbound);
	sorter_free(flows->chains);
	names_release(&flows->families);
	buffer_release(&flows->scratch);
}
