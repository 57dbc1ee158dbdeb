/* Finding the way back after text that no repair makes sense of. */
#include "read/chrome/document_steps.h"
#include "trace/session.h"

#define LOSSES_LIMIT 100000
/* Searching for repairs may take this many looks at each byte of the file, after a free start. */
#define EFFORT_PER_BYTE 64
#define EFFORT_FREE (256 << 20)

static const struct cause cause_unreadable = { SEVERITY_PARTIAL,
					       "skipped unreadable text among the events" };
static const struct cause cause_junk = { SEVERITY_FLAW,
					 "skipped unreadable text outside the events" };
static const struct cause cause_two_writers = {
	SEVERITY_PARTIAL, "a second trace begins inside the file, so events may be missing or mixed"
};

int recovery_begin(struct document *document, uint64_t offset, bool among_events)
{
	if (++document->losses > LOSSES_LIMIT)
		return fail(document->trace->error,
			    "too damaged to read: more than %d unreadable places by byte %llu",
			    LOSSES_LIMIT, (unsigned long long)offset);
	document->place = PLACE_LOST;
	document->lost_at = offset;
	document->lost_events = among_events;
	return GO_ON;
}

int recovery_meet_second_writer(struct document *document, uint64_t offset)
{
	if (!document->trace->session->input.salvage)
		return fail(
			document->trace->error,
			"a second trace begins near byte %llu: concurrent writers shared this file, or files were joined; give each rank its own file, or salvage this one with --allow-partial",
			(unsigned long long)offset);
	trace_note(document->trace, &cause_two_writers, offset, TEXT(""));
	document->list_ended = false;
	return 0;
}

int recovery_give_up_event(struct document *document, const struct piece *piece, const char **at)
{
	struct mender *mender = &document->batch.mender;
	uint64_t offset = piece_offset(piece, *at);

	mender->guess = false;
	mender->name_end = NULL;
	*at = !json_mend(mender, *at) && mender->nul ? mender->nul : *at + 1;
	return recovery_begin(document, offset, true);
}

void recovery_note_loss(struct document *document)
{
	trace_note(document->trace, document->lost_events ? &cause_unreadable : &cause_junk,
		   document->lost_at, TEXT(""));
}

static int resume_at_list(struct document *document, const struct piece *piece, const char **at)
{
	recovery_note_loss(document);
	if (document->is_trace &&
	    recovery_meet_second_writer(document, piece_offset(piece, *at)) < 0)
		return -1;
	document->container = CONTAINER_OBJECT;
	document->place = PLACE_MEMBERS;
	document->needs_comma = document->has_comma = false;
	return GO_ON;
}

static int resume_at_event(struct document *document, const struct piece *piece, const char **at)
{
	/* Events after a bracket mean that it was damage, or that a longer file lay here before. */
	if (document->list_ended &&
	    recovery_meet_second_writer(document, piece_offset(piece, *at)) < 0)
		return -1;
	recovery_note_loss(document);
	document_enter_list(document);
	return GO_ON;
}

int recovery_read(struct document *document, const struct piece *piece, const char **at)
{
	const struct mender *mender = &document->batch.mender;

	for (; *at < piece->end; ++*at) {
		if (**at == '"' && piece->end - *at < (ptrdiff_t)strlen(LIST_KEY) &&
		    !piece->is_last)
			return WAIT;
		if (**at == '"' && text_starts(text_between(*at, piece->end), LIST_KEY) &&
		    piece_offset(piece, *at) > document->lost_at)
			return resume_at_list(document, piece, at);
		if (**at != '{' || (!document->is_trace && !document->lost_events))
			continue;

		enum batch_end end = batch_probe(&document->batch, piece, *at);

		if (end == BATCH_AT_LIMIT)
			return resume_at_event(document, piece, at);
		if (end == BATCH_NEEDS_MORE)
			return WAIT;
		if (end != BATCH_UNREADABLE)
			return document_fail(document, end, piece_offset(piece, *at));
		if (mender->effort > EFFORT_FREE + EFFORT_PER_BYTE * piece_offset(piece, *at))
			return fail(document->trace->error,
				    "too damaged to read, from byte %llu on",
				    (unsigned long long)document->lost_at);
	}
	return WAIT;
}
