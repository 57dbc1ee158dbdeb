#include "read/chrome/repair.h"

#include "read/json/lex.h"

enum {
	ANCHORS_MAX = 12
};

struct repair {
	struct mender *mender;
	const char *event;
	struct record *record;
	struct arena *arena;
	const char **after;
	enum record_status status;
};

/* Whether an event could end just before `at`. */
static bool is_boundary(struct mender *mender, const char *at)
{
	at = json_mend_space(mender, at);
	if (*at == ',')
		at = json_mend_space(mender, at + 1);
	return strchr("{],", *at);
}

/* Whether a wrong guess at a string's end has hidden the event's kind, or another event. */
static bool has_swallowed(const struct record *record, unsigned repairs)
{
	return (repairs & REPAIR_QUOTE) &&
	       (record->phase == '?' || text_find(record->category, "\"") ||
		text_starts(record->args, "\"") ||
		(text_find(record->name, "\"tid\":") && text_find(record->name, "\"ts\":")));
}

/* True ends the search. */
static bool attempt(struct repair *repair, bool guess, const char *name_end)
{
	static const struct record_filter everything = { .kinds = KINDS_ALL, .checks_args = true };
	struct mender *mender = repair->mender;

	mender->guess = guess;
	mender->name_end = name_end;

	const char *after = json_mend(mender, repair->event);

	if (!after || !is_boundary(mender, after)) {
		repair->status = mender->out.failed ? RECORD_NO_MEMORY : RECORD_INVALID;
		return mender->out.failed || mender->too_deep;
	}

	char *copy = arena_alloc(repair->arena, mender->out.size + JSON_PADDING);
	const char *reached = copy;

	repair->status = RECORD_NO_MEMORY;
	if (copy) {
		memcpy(copy, mender->out.data, mender->out.size + JSON_PADDING);
		repair->status =
			record_parse(repair->record, copy, &everything, repair->arena, &reached);
	}
	if (repair->status == RECORD_READ &&
	    (!record_is_sound(repair->record) || has_swallowed(repair->record, mender->repairs)))
		repair->status = RECORD_INVALID;
	repair->record->repairs = (uint8_t)mender->repairs;
	*repair->after = after;
	return repair->status != RECORD_INVALID;
}

/*
 * Lists the quotes that could end the name: those before another member of an event, or before its
 * end. Kineto and Paddle both write "pid" next, so the first quote before that is put first.
 */
static size_t find_anchors(struct mender *mender, const char *anchors[ANCHORS_MAX])
{
	const char *quote = mender->name;
	size_t count = 0;

	while ((quote = json_next_quote(mender, mender->name, quote))) {
		enum member next = member_of(json_key_after_comma(mender, quote + 1));
		const char *after = json_mend_space(mender, quote + 1);

		if (next == MEMBER_PID) {
			count -= count == ANCHORS_MAX;
			memmove(anchors + 1, anchors, count * sizeof(*anchors));
			anchors[0] = quote;
			return count + 1;
		}
		if (count < ANCHORS_MAX &&
		    (next != MEMBER_OTHER || (*after == '}' && is_boundary(mender, after + 1))))
			anchors[count++] = quote;
	}
	return count;
}

static void search(struct repair *repair)
{
	const char *anchors[ANCHORS_MAX];

	/* The damage lies before the name, if there is one: get past it. */
	if (!repair->mender->name && (attempt(repair, true, NULL) || !repair->mender->name))
		return;

	size_t count = find_anchors(repair->mender, anchors);

	for (size_t i = 0; i < count; i++)
		if (attempt(repair, false, anchors[i]) || attempt(repair, true, anchors[i]))
			return;
	attempt(repair, true, NULL);
}

enum record_status repair_event(struct mender *mender, const char *at, bool try_quotes,
				struct record *record, struct arena *arena, const char **after)
{
	struct repair repair = { mender, at, record, arena, after, RECORD_INVALID };

	mender->name = NULL;
	if (!attempt(&repair, false, NULL) && try_quotes)
		search(&repair);
	return repair.status;
}
