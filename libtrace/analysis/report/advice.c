#include "analysis/report/advice.h"

#include "analysis/report/wording.h"
#include "base/shell.h"

/* A change that saves a smaller percentage of the step is left out. */
#define GAIN_NOTABLE 0.5
#define CHANGE_BYTES_MAX 300
#define HOST_ADVICE                                                                                \
	". Compiling, CUDA graphs or larger batches get part of the way. The profiler itself slows the host."

/* The evidence goes around the time that the change takes off the present path. */
static const struct ground {
	const char *change;
	const char *before;
	const char *after;
	enum part_id shown_by;
} grounds[] = {
	{ "host=", "The critical path is on the host, in launches or between kernels for ",
	  HOST_ADVICE, PART_PIECES },
	{ "overhead=",
	  "Apart from loading data, the critical path is on the host, in launches or between kernels for ",
	  HOST_ADVICE, PART_PIECES },
	{ "input=", "The critical path waits in the data loader for ",
	  ". More workers, or prefetching, would load while the step runs.", PART_PIECES },
	{ "comm=", "Communication is on the critical path for ",
	  ", with any waiting for other ranks.", PART_COMMS },
	{ "copy=", "Copies are on the critical path for ", ".", PART_PIECES },
	{ "sync:",
	  "It blocks the host until the device is done, which then has nothing queued for ", ".",
	  PART_SYNCS },
	{ "roof:", "On the critical path it runs ", " longer than the device's peaks require.",
	  PART_ROOF },
	{ "rank:", "The others wait for it in collectives for ",
	  " on average. The saving is theirs; its own trace shows why it is late.",
	  PART_STRAGGLERS },
	{ "compute=", "Half of the kernels' time on the critical path is ",
	  ". Nothing in the trace says that they can be made faster.", PART_PIECES },
};

static const struct ground *ground_of(struct text change)
{
	const struct ground *ground = grounds;

	while (ground + 1 < grounds + COUNT_OF(grounds) && !text_starts(change, ground->change))
		ground++;
	return ground;
}

/* The command of the gains, with the one change in place of --gains. */
static void cite_replay(struct finding *finding, const struct part *gains, struct text change)
{
	struct buffer word = { 0 };

	if (change.size > CHANGE_BYTES_MAX) {
		cite(finding, gains);
		return;
	}
	buffer_add_text(&word, change);
	buffer_add_string(&finding->commands, "pathstats --what-if ");
	shell_add_word(&finding->commands, buffer_string(&word));
	buffer_add_text(&finding->commands,
			text_from(buffer_text(&gains->command),
				  gains->command.failed ? gains->command.size
							: strlen("pathstats --gains")));
	buffer_add_byte(&finding->commands, '\0');
	finding->commands.failed |= word.failed;
	buffer_release(&word);
}

static void add_meaning(struct finding *finding, struct text meaning, struct text name)
{
	/* The name begins the words or ends them. */
	size_t at = meaning.size >= name.size && memcmp(meaning.data, name.data, name.size) != 0
			    ? meaning.size - name.size
			    : 0;

	buffer_add(&finding->before, meaning.data, at);
	buffer_add_text(&finding->name, name);
	buffer_add_text(&finding->after, text_from(meaning, at + name.size));
}

static void add_gain(struct mltrace_report *report, size_t row)
{
	const struct part *gains = &report->parts[PART_GAINS];
	struct finding *finding = &report->findings[report->finding_count++];
	struct text change = part_text(gains, row, "change");
	struct text estimate = part_text(gains, row, "estimate");
	const struct ground *ground = ground_of(change);
	bool has_steps =
		report->parts[PART_PATH].table && part_has(&report->parts[PART_PATH], 0, "step");

	finding->weight = part_number(gains, row, "gain_pct");
	finding->is_problem = !text_is(estimate, "if");
	add_meaning(finding, part_text(gains, row, "meaning"), part_text(gains, row, "name"));
	buffer_printf(&finding->saving, "%.*s ",
		      TEXT_ARGS(finding->is_problem ? estimate : TEXT("would save")));
	add_time(&finding->saving, "", part_number(gains, row, "gain_ns"), ", ");
	add_percent(&finding->saving, "", finding->weight,
		    has_steps ? " of the step" : " of the trace");
	add_time(&finding->detail, ground->before, part_number(gains, row, "path_ns"),
		 has_steps ? " a step" : "");
	buffer_add_string(&finding->detail, ground->after);
	cite_replay(finding, gains, change);
	if (report->parts[ground->shown_by].table)
		cite(finding, &report->parts[ground->shown_by]);
}

void advice_make(struct mltrace_report *report)
{
	const struct part *gains = &report->parts[PART_GAINS];
	bool has_input = false;

	for (size_t row = 0; row < part_rows(gains); row++)
		has_input |= text_starts(part_text(gains, row, "change"), "overhead=");
	/* What is only supposed comes last. */
	for (int supposed = 0; supposed < 2; supposed++)
		for (size_t row = 0; row < part_rows(gains) && report->finding_count < GAINS_SHOWN;
		     row++)
			if (text_is(part_text(gains, row, "estimate"), "if") == supposed &&
			    part_number(gains, row, "gain_pct") >= GAIN_NOTABLE &&
			    !(has_input && text_starts(part_text(gains, row, "change"), "host=")))
				add_gain(report, row);
}
