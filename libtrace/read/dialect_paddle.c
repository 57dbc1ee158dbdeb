#include "read/dialect_paddle.h"

#include "base/platform.h"

bool paddle_wrote(struct text head)
{
	/* The key is "span_indx" until late 2025, and then "span_index". */
	const char *key = text_find(head, "\"span_ind");
	const char *events = text_find(head, "\"traceEvents\"");

	return key && (!events || key < events);
}

void paddle_refine_launch(struct event *event)
{
	event->flags |= EVENT_STAND_IN;

	struct text name = event_kernel_name(event);

	/* These only make constants or pass inputs on. */
	if (text_is(name, "full") || text_is(name, "full_int_array") ||
	    text_is(name, "shadow_feed"))
		event->flags &= ~(unsigned)EVENT_STAND_IN;
}

struct text paddle_trim_name(struct text name)
{
	if (!text_ends(name, " us]") && !text_ends(name, " ms]"))
		return name;

	const char *open = find_last_byte(name.data, '[', name.size);
	const char *unit = text_end(name) - strlen(" us]");
	uint64_t digits;

	if (!open || unit - open < 6 || unit[-4] != '.' ||
	    !text_to_u64(text_between(open + 1, unit - 4), &digits) ||
	    !text_to_u64(text_between(unit - 3, unit), &digits))
		return name;
	return text_between(name.data, open);
}

struct text paddle_trim_tid(struct text tid)
{
	size_t suffix = text_ends(tid, "(C++)")      ? strlen("(C++)")
			: text_ends(tid, "(Python)") ? strlen("(Python)")
						     : 0;
	struct text number = { tid.data, tid.size - suffix };
	uint64_t value;

	return suffix && text_to_u64(number, &value) ? number : tid;
}
