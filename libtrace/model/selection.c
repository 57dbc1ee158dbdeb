#include "model/selection.h"

#include "base/array.h"
#include "base/shell.h"
#include "model/kind.h"

int selection_parse_time(const char *given, const char *option, wide_picos *time,
			 struct error *error)
{
	if (given && (!picos_parse_with_unit(text_of(given), time) || *time < 0))
		return fail_usage(error, "%s '%s': give a time with its unit, such as 10us or 1.5s",
				  option, given);
	return 0;
}

static int parse_steps(struct selection *selection, const char *given, struct error *error)
{
	const char *dash = strchr(given, '-');
	struct text first = dash ? text_between(given, dash) : text_of(given);
	struct text last = dash ? text_of(dash + 1) : first;

	selection->has_steps = true;
	if (!text_to_i64(first, &selection->first_step) ||
	    !text_to_i64(last, &selection->last_step) ||
	    selection->first_step > selection->last_step)
		return fail_usage(error, "--step '%s': give a number or a range, such as 5 or 5-8",
				  given);
	return 0;
}

static int spell_flags(struct buffer *out, const struct mltrace_selection *options,
		       struct error *error)
{
	const char *const flags[][2] = {
		{ "name", options->name },       { "exclude", options->exclude },
		{ "kind", options->kind },       { "step", options->step },
		{ "start", options->start },     { "end", options->end },
		{ "min-dur", options->min_dur }, { "device", options->device },
		{ "within", options->within },
	};

	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		if (!flags[i][1])
			continue;
		buffer_printf(out, "%s--%s ", out->size ? " " : "", flags[i][0]);
		shell_add_word(out, flags[i][1]);
	}
	return out->failed ? fail_memory(error) : 0;
}

int selection_parse(struct selection *selection, const struct mltrace_selection *options,
		    struct error *error)
{
	selection->has_window = options->start || options->end;
	selection->end = 2 * INSTANT_MAX;
	selection->has_device = options->device;

	if (pattern_compile(&selection->name, options->name, "--name", error) < 0 ||
	    pattern_compile(&selection->exclude, options->exclude, "--exclude", error) < 0 ||
	    pattern_compile(&selection->within, options->within, "--within", error) < 0 ||
	    selection_parse_time(options->min_dur, "--min-dur", &selection->min_duration, error) <
		    0 ||
	    selection_parse_time(options->start, "--start", &selection->start, error) < 0 ||
	    selection_parse_time(options->end, "--end", &selection->end, error) < 0 ||
	    (options->kind && kinds_parse(options->kind, "--kind", &selection->kinds, error) < 0) ||
	    (options->step && parse_steps(selection, options->step, error) < 0))
		return -1;
	if (selection->end < selection->start)
		return fail_usage(error, "--end is before --start");
	if (options->device &&
	    (!text_to_i64(text_of(options->device), &selection->device) || selection->device < 0))
		return fail_usage(error, "--device '%s': give the device's number",
				  options->device);
	return spell_flags(&selection->flags, options, error);
}

void selection_release(struct selection *selection)
{
	pattern_free(selection->name);
	pattern_free(selection->exclude);
	pattern_free(selection->within);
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
