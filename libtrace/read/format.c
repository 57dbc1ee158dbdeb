#include "read/format.h"

#include <ctype.h>

#include "trace/session.h"

static const struct format *const formats[] = {
	&format_rocprof_json,  &format_torch_trace, &format_chrome, &format_perfetto,
	&format_xplane,        &format_paddle,      &format_state,  &format_sqlite,
	&format_nsight_report, &format_rocprof_csv, NULL,
};

bool head_is_prose(struct text head)
{
	for (size_t i = 0; i < head.size; i++)
		if ((unsigned char)head.data[i] < ' ' && !isspace((unsigned char)head.data[i]))
			return false;
	return true;
}

const struct format *format_find(struct text head, int *bid)
{
	const struct format *best = NULL;

	*bid = 0;
	for (const struct format *const *format = formats; *format; format++) {
		int offer = (*format)->bid(head);

		if (offer > *bid &&
		    (offer >= SURE_BID || *format == &format_chrome || !head_is_prose(head))) {
			best = *format;
			*bid = offer;
		}
	}
	return best;
}
