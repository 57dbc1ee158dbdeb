/* Nesting, which a trace only implies by time. */
#include "spans/store_loader.h"

struct nester {
	const struct store *store;
	struct span *spans;
	bool has_fine_times;
	struct late_ends *late;
	/* In each layer, the chain of parents from the latest span serves as the stack. */
	uint32_t latest[LAYER_COUNT];
	uint32_t latest_work; /* on a device, nesting or not */
};

/* A start and a duration that are rounded apart can carry a child one tick past its parent. */
static bool is_one_tick_over(const struct span *inner, const struct span *outer)
{
	wide_picos excess = span_end(inner) - span_end(outer);

	if (inner->start + excess > span_end(outer) ||
	    ((inner->flags | outer->flags) & EVENT_NESTS))
		return false;
	return excess <= PICOS_PER_NS || (excess == PICOS_PER_US && !(inner->duration % excess) &&
					  !(outer->duration % excess));
}

static inline bool is_child(const struct nester *nester, const struct span *child,
			    const struct span *parent)
{
	picos outer_end =
		nester->has_fine_times ? span_fine_time(nester->store, parent, FACT_FINE_END) : 0;

	if (outer_end) {
		picos start = span_fine_time(nester->store, child, FACT_FINE_START);
		picos end = span_fine_time(nester->store, child, FACT_FINE_END);

		/* Late in a long trace, the floats can make one moment of a span and its parent's
		 * end. */
		if (end && (start != outer_end || end != outer_end))
			return nests_in(start, end, outer_end);
	}
	if (child->start >= span_end(parent))
		return false;
	/* Nothing begins in the tick by which a span is over. */
	if (!outer_end && parent->parent != NO_SPAN &&
	    child->start >= span_end(&nester->spans[parent->parent]))
		return false;
	if (span_end(child) <= span_end(parent))
		return true;
	if (!is_one_tick_over(child, parent))
		return false;
	if (span_end(child) - span_end(parent) > PICOS_PER_NS && !child->is_aside &&
	    (!nester->late->count++ || child->offset < nester->late->first_offset))
		nester->late->first_offset = child->offset;
	return true;
}

static void nest_span(struct nester *nester, struct span *span, uint32_t index)
{
	struct span *spans = nester->spans;
	uint32_t *open = &nester->latest[span_layer(span)];
	uint32_t sibling = NO_SPAN;

	for (; *open != NO_SPAN && !is_child(nester, span, &spans[*open]);
	     *open = spans[*open].parent)
		sibling = *open;
	span->parent = *open;
	if (*open != NO_SPAN) {
		if (sibling != NO_SPAN)
			spans[sibling].repeats_parent = false;
		span->repeats_parent = !spans[*open].has_child && spans[*open].name == span->name;
		spans[*open].has_child = true;
	}
	*open = index;
}

/* It leaves the stack alone, and so looks only a little way up it. */
static void nest_aside(const struct nester *nester, struct span *span)
{
	enum {
		REACH = 256
	};
	const struct span *spans = nester->spans;
	bool is_instant = span->is_point || span->kind == KIND_FLOW;
	uint32_t open = nester->latest[is_instant ? LAYER_HOST : span_layer(span)];

	if (is_instant && nester->latest_work != NO_SPAN)
		open = nester->latest_work;
	for (int tried = 0; open != NO_SPAN && tried < REACH; tried++, open = spans[open].parent) {
		if (is_instant ? span->start < span_end(&spans[open])
			       : is_child(nester, span, &spans[open])) {
			span->parent = open;
			return;
		}
	}
}

void store_nest(struct store *store, uint32_t from, uint32_t to, const struct verdicts *asides,
		struct late_ends *late)
{
	struct nester nester = { .store = store,
				 .spans = store->spans.items,
				 .has_fine_times = store->facts_found & FACTS_FINE,
				 .late = late };
	bool nests_others = store->trace->session->selection.kinds & KIND_BIT(KIND_OTHER);

	for (uint32_t i = from; i < to; i++) {
		struct span *span = &nester.spans[i];

		if (i == from || span->track != span[-1].track) {
			for (size_t layer = 0; layer < LAYER_COUNT; layer++)
				nester.latest[layer] = NO_SPAN;
			nester.latest_work = NO_SPAN;
		}
		span->is_aside = span->is_point || span->kind == KIND_FLOW ||
				 (span->kind == KIND_OTHER && !nests_others &&
				  !(span->flags & EVENT_OVERHEAD)) ||
				 (!span->on_device && verdict_of(asides, span->name));
		if (!span_is_timed(span))
			continue;
		if (span->is_aside) {
			nest_aside(&nester, span);
			continue;
		}
		if (span_layer(span) == LAYER_DEVICE)
			nester.latest_work = i;
		if (span_layer(span) != LAYER_DEVICE || (span->flags & EVENT_NESTS))
			nest_span(&nester, span, i);
	}
}
