#include "trace/event.h"

#include "trace/trace.h"

int event_each_arg(const struct event *event, arg_visitor *visit, void *context)
{
	static const struct arg in_threads = { .key = TEXT_INIT("grid_unit"),
					       .type = ARG_STRING,
					       .text = TEXT_INIT("threads") };
	int status = event->flags & EVENT_MADE_UP
			     ? 0
			     : event->trace->format->each_arg(event, visit, context);

	return status || !(event->flags & EVENT_GRID_IN_THREADS) ? status
								 : visit(context, &in_threads);
}

int event_each_extra(const struct event *event, arg_visitor *visit, void *context)
{
	const struct format *format = event->trace->format;

	return format->each_extra && !(event->flags & EVENT_NO_EXTRAS)
		       ? format->each_extra(event, visit, context)
		       : 0;
}

static bool is_spelt(const struct arg *arg)
{
	return arg->type == ARG_STRING || arg->type == ARG_JSON;
}

bool arg_to_i64(const struct arg *arg, int64_t *value)
{
	if (is_spelt(arg))
		return text_to_i64(text_trim_zero_fraction(arg->text), value);
	if (arg->type != ARG_INT && (arg->type != ARG_UINT || arg->natural > INT64_MAX))
		return false;
	*value = arg->integer;
	return true;
}

bool arg_to_u64(const struct arg *arg, uint64_t *value)
{
	int64_t negative;

	if (arg->type == ARG_INT || arg->type == ARG_UINT) {
		*value = arg->natural;
		return true;
	}
	if (is_spelt(arg) && text_to_u64(text_trim_zero_fraction(arg->text), value))
		return true;
	if (!arg_to_i64(arg, &negative))
		return false;
	*value = (uint64_t)negative;
	return true;
}

/* What precedes the last `suffix` in `line`, if anything does. */
static bool text_before_last(struct text line, const char *suffix, struct text *before)
{
	for (; line.size > strlen(suffix); line.size--) {
		if (text_ends(line, suffix)) {
			*before = (struct text){ line.data, line.size - strlen(suffix) };
			return true;
		}
	}
	return false;
}

struct text event_kernel_name(const struct event *event)
{
	struct text name = event->name;
	struct text rest = name;
	struct text line;

	if ((event->flags & EVENT_STAND_IN) && text_split(&rest, '\n', &line) &&
	    !text_before_last(line, " kernel launch", &name))
		text_before_last(line, " dist compute", &name);
	return name;
}

struct text event_portable_category(const struct event *event)
{
	if (event->portable_category.size)
		return event->portable_category;
	return event->category.size || event->phase != 'X' ? event->category
							   : text_of(kind_name(event->kind));
}
