#include "read/chrome/header.h"

#include "read/json/lex.h"

void header_apply(struct trace *trace, struct text key, struct text value)
{
	int64_t microseconds;

	if (text_is(key, "baseTimeNanoseconds")) {
		json_to_i64(value, &trace->base_ns);
	} else if (text_is(key, "distributedInfo")) {
		json_to_i64(json_find_member(value, "rank"), &trace->rank);
		json_to_i64(json_find_member(value, "world_size"), &trace->origin.world_size);
	} else if (text_is(key, "beginningOfTime")) {
		trace->producer = "clang";
		if (json_to_i64(value, &microseconds) && microseconds >= 0 &&
		    microseconds < INT64_MAX / 1000)
			trace->base_ns = microseconds * 1000;
	} else if (text_is(key, "span_indx") || text_is(key, "span_index")) {
		trace->producer = "Paddle";
	}
}
