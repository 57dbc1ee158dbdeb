#include "trace/selection.h"

#include "base/array.h"
#include "base/shell.h"
#include "trace/kind.h"

int selection_parse_time(const char *given, const char *option, wide_picos *time,
			 struct error *error)
{
	if (given && (!picos_parse_with_unit(text_of(given), time) || *time < 0))
		return fail_usage(error, "%s '%s': give a time with its unit, such as 10us or 1.5s",
				  option, given);
	return 0;
}

bool number_set_has(const struct number_set *set, int64_t number)
{
	for (size_t i = 0; i < set->ranges.count; i++)
		if (number >= set->ranges.items[i].first && number <= set->ranges.items[i].last)
			return true;
	return false;
}

static bool parse_range(struct text text, struct number_range *range)
{
	const char *dash = text_find(text, "-");

	return text_to_i64(dash ? text_between(text.data, dash) : text, &range->first) &&
	       text_to_i64(dash ? text_between(dash + 1, text_end(text)) : text, &range->last) &&
	       range->first <= range->last;
}

/* With NULL, `set` stays empty. */
static int parse_numbers(struct number_set *set, const char *given, const char *option,
			 struct error *error)
{
	struct text rest = text_of(given ? given : "");
	bool is_sound = !given || (*given && !text_ends(rest, ","));
	struct number_range range;

	for (struct text item; is_sound && text_split(&rest, ',', &item);) {
		is_sound = parse_range(item, &range);
		if (is_sound && !array_push(&set->ranges, range))
			return fail_memory(error);
	}
	if (is_sound)
		return 0;
	return fail_usage(error, "%s '%s': give numbers or ranges, such as 5 or 1,5-8", option,
			  given);
}

static int spell_flags(struct buffer *out, const struct mltrace_selection *options,
		       struct error *error)
{
	const char *const flags[][2] = {
		{ "name", options->name },       { "exclude", options->exclude },
		{ "kind", options->kind },       { "step", options->step },
		{ "start", options->start },     { "end", options->end },
		{ "min-dur", options->min_dur }, { "device", options->device },
		{ "within", options->within },   { "comm", options->comm },
	};

	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		if (!flags[i][1])
			continue;
		buffer_printf(out, "%s--%s ", out->size ? " " : "", flags[i][0]);
		shell_add_word(out, flags[i][1]);
	}
	return out->failed ? fail_memory(error) : 0;
}

static int parse_marker(struct step_marker *marker, const char *source, struct error *error)
{
	if (source)
		buffer_add_string(&marker->source, source);
	return marker->source.failed
		       ? fail_memory(error)
		       : pattern_compile(&marker->pattern, source, "--step-marker", error);
}

static void release_marker(struct step_marker *marker)
{
	pattern_free(marker->pattern);
	buffer_release(&marker->source);
}

int selection_lend_marker(struct selection *selection, struct marker_loan *loan, const char *source,
			  struct error *error)
{
	if (!source)
		return 0;
	*loan = (struct marker_loan){ selection->marker, true };
	selection->marker = (struct step_marker){ 0 };
	return parse_marker(&selection->marker, source, error);
}

void selection_end_loan(struct selection *selection, const struct marker_loan *loan)
{
	if (!loan->is_open)
		return;
	release_marker(&selection->marker);
	selection->marker = loan->usual;
}

int selection_parse(struct selection *selection, const struct mltrace_selection *options,
		    struct error *error)
{
	selection->has_window = options->start || options->end;
	selection->end = 2 * INSTANT_MAX;
	selection->has_device = options->device;
	selection->has_steps = options->step;

	if (pattern_compile(&selection->name, options->name, "--name", error) < 0 ||
	    pattern_compile(&selection->exclude, options->exclude, "--exclude", error) < 0 ||
	    pattern_compile(&selection->within, options->within, "--within", error) < 0 ||
	    selection_parse_time(options->min_dur, "--min-dur", &selection->min_duration, error) <
		    0 ||
	    selection_parse_time(options->start, "--start", &selection->start, error) < 0 ||
	    selection_parse_time(options->end, "--end", &selection->end, error) < 0 ||
	    (options->kind && kinds_parse(options->kind, "--kind", &selection->kinds, error) < 0) ||
	    pattern_compile(&selection->comm, options->comm, "--comm", error) < 0 ||
	    parse_marker(&selection->marker, options->step_marker, error) < 0 ||
	    parse_numbers(&selection->steps, options->step, "--step", error) < 0 ||
	    parse_numbers(&selection->devices, options->device, "--device", error) < 0)
		return -1;
	if (selection->end < selection->start)
		return fail_usage(error, "--end is before --start");
	return spell_flags(&selection->flags, options, error);
}

void selection_release(struct selection *selection)
{
	pattern_free(selection->name);
	pattern_free(selection->exclude);
	pattern_free(selection->within);
	pattern_free(selection->comm);
	release_marker(&selection->marker);
	array_release(&selection->steps.ranges);
	array_release(&selection->devices.ranges);
	buffer_release(&selection->flags);
	*selection = (struct selection){ 0 };
}

bool selection_narrows(const struct selection *selection)
{
	return selection->name || selection->exclude || selection->within ||
	       selection->min_duration || selection->has_window || selection->has_steps ||
	       selection->has_device;
}

int selection_accepts_name(const struct selection *selection, struct text name, struct error *error)
{
	int included = selection->name ? pattern_match(selection->name, name, error) : 1;

	if (included <= 0 || !selection->exclude)
		return included;

	int excluded = pattern_match(selection->exclude, name, error);

	return excluded < 0 ? -1 : !excluded;
}
