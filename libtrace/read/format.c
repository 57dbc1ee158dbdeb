#include "read/format.h"

#include <ctype.h>

#include "trace/session.h"

static const struct format *const formats[] = {
	&format_torch_trace, &format_chrome, &format_xplane, &format_paddle, &format_state, NULL,
};

static const struct cause trailing = {
	SEVERITY_PARTIAL, "something else follows the compressed data, and was not read"
};
static const struct cause cut = {
	SEVERITY_PARTIAL, "the compressed or archived data is cut short, so totals may be too low"
};
static const struct cause corrupt = { SEVERITY_PARTIAL,
				      "the compressed data is corrupt, so totals may be wrong" };

/* Prose that begins with an empty line can pass for protobuf, but has none of its small tags. */
static bool is_prose(struct text head)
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
		    (offer >= SURE_BID || *format == &format_chrome || !is_prose(head))) {
			best = *format;
			*bid = offer;
		}
	}
	return best;
}

int format_check_ending(struct trace *trace, const struct stream *stream, uint64_t size)
{
	static const struct cause *const causes[] = {
		[STREAM_TRAILING] = &trailing,
		[STREAM_CUT] = &cut,
		[STREAM_BAD_CHECKSUM] = &corrupt,
	};
	enum stream_ending ending = stream_ending(stream);

	if (ending == STREAM_BAD_CHECKSUM && !trace->session->input.salvage)
		return fail(
			trace->error,
			"the compressed data is corrupt or fails its checksum (by byte %llu), as when two jobs write to one file; --allow-partial reads what there is",
			(unsigned long long)size);
	if (ending != STREAM_WHOLE)
		trace_note(trace, causes[ending], size, TEXT(""));
	return 0;
}
