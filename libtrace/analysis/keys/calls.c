#include "analysis/keys/calls.h"

#include "base/buffer.h"

struct text call_name(struct text recorded, bool is_step, struct buffer *scratch)
{
	const char *number = is_step ? text_find(recorded, "#") : NULL;

	if (!number)
		return recorded;
	scratch->size = 0;
	buffer_add_text(scratch, text_between(recorded.data, number));
	buffer_add_byte(scratch, '*');
	return buffer_text(scratch);
}

void calls_add_needs(struct needs *needs, const struct selection *selection)
{
	needs->selects = needs->links = true;
	needs->stored_kinds |= selection->kinds & (KIND_BIT(KIND_PYTHON) | KIND_BIT(KIND_OTHER));
}

/* The store may have judged a stand-in as a kernel, and here it is a call. 1, 0 or -1. */
static int is_selected(const struct store *store, const struct span *span)
{
	const struct selection *selection = &store->trace->session->selection;

	if (!(span->flags & EVENT_STAND_IN))
		return span->selected;
	if (!span->in_scope || !selection_accepts_time(selection, span->start - store->earliest,
						       span->duration, span_is_timed(span)))
		return 0;
	return selection_accepts_name(
		selection, store_text(store, span_recorded_name(store->facts.items, span)),
		store->trace->error);
}

int calls_measure(const struct store *store, uint32_t from, uint32_t to, struct call *calls)
{
	unsigned kinds = store->trace->session->selection.kinds;

	for (uint32_t i = from; i < to; i++) {
		const struct span *span = &store->spans.items[i];
		struct call *call = &calls[i - from];
		int selected = call_has_kind(span, kinds) ? is_selected(store, span) : 0;

		if (selected < 0)
			return -1;
		*call = (struct call){ span->duration, selected, false };
		if (span->parent == NO_SPAN || span->is_aside)
			continue;

		struct call *parent = &calls[span->parent - from];

		/* Children that overlap each other can add up to more than their parent. */
		parent->self = parent->self > span->duration ? parent->self - span->duration : 0;
		if (call_is_folded(store, span))
			*call = (struct call){ span->duration, parent->is_counted, true };
	}
	return 0;
}

static uint32_t if_it_takes_credit(const void *context, const struct span *span, uint32_t index)
{
	(void)context;
	return span_is_call(span) && span->kind != KIND_LAUNCH && !(span->flags & EVENT_OVERHEAD)
		       ? index
		       : INHERITS;
}

int creditors_init(struct inherited *creditors, const struct store *store)
{
	return inherited_init(creditors, store, if_it_takes_credit, NULL);
}

uint32_t creditor_of(const struct inherited *creditors, const struct store *store, uint32_t span)
{
	const struct span *work = &store->spans.items[span];
	uint32_t creditor = inherited_of(creditors, span);

	/* XLA may keep runtime calls on lines of their own, where no op can enclose them. */
	return creditor == NO_SPAN && span_is_launched(store, work) &&
			       !span_is_of_pytorch(store, work)
		       ? work->cause
		       : creditor;
}

int calls_explain_empty(struct mltrace *session, unsigned kinds_seen)
{
	if (session->partial)
		return session_warn(session, "nothing to count in the part that could be read");
	if (session->selection.kinds ||
	    ((kinds_seen & KINDS_HOST) && selection_narrows(&session->selection)))
		return session_warn(session, "no host span matches the selection; mltrace-info "
					     "lists the kinds and steps that there are");
	if (kinds_seen & KIND_BIT(KIND_PYTHON))
		return session_warn(session, "no ops, only Python frames; try --kind python");
	return session_warn(session, "the trace has no host spans; for device work run kstats");
}
