/* A trace from a running JAX or TensorFlow job. */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/countdown.h"
#include "cli/interrupt.h"
#include "cli/script.h"
#include "cli/viewer.h"

/* Derived lines take memory in proportion to the trace, and nothing else here does. */
#define DERIVED_SIZE_MAX (32 << 20)

static struct mltrace_collect_options options = { .size = sizeof(options), .attempts = 3 };
static struct mltrace_serve_options serving = { .size = sizeof(serving),
						.port = VIEWER_DEFAULT_PORT };
static const char *hosts;
static const char *host_names;
static const char *host_level = "2";
static const char *device_level = "1";
static const char *python_level = "1";
static struct cli_list more_settings;
static size_t delay_ms;
static size_t timeout_ms;
static bool no_link;
static bool allow_partial;

static const struct cli_option own_options[] = {
	{ "host", "HOST,...", "where the jobs run (default: 127.0.0.1)", .commas = &hosts },
	{ "log-dir", "DIR", "save under DIR/plugins/profile (default: a new one in $TMPDIR)",
	  .text = &options.log_dir },
	{ "output", "FILE", "write only the XPlane, here; - is standard output", 'o',
	  .text = &options.path },
	{ "no-perfetto-link", NULL, "exit without serving the trace", .flag = &no_link },
	{ "host-tracer-level", "N", "0 off, 1 annotations, 2 costly ops (default), 3 all ops",
	  .text = &host_level },
	{ "device-tracer-level", "N", "0 off, 1 on (default)", .text = &device_level },
	{ "python-tracer-level", "N", "0 off, 1 on (default)", .text = &python_level },
	{ "set", "KEY=VALUE", "another setting of the profiler", .list = &more_settings },
	{ "delay-ms", "MS", "start this much later, at one time on all targets",
	  .count = &delay_ms },
	{ "timeout-ms", "MS", "give up after this much silence past the capture's end",
	  .count = &timeout_ms, .last_wins = true },
	{ "attempts", "N", "how often to try while the capture is empty (default: 3)",
	  .number = &options.attempts, .last_wins = true },
	{ "session-id", "NAME", "the run's directory (default: the time)", .text = &options.run },
	{ "override-hostnames", "NAME,...", "the files' names, one for each target",
	  .commas = &host_names },
	{ "allow-partial", NULL, "exit with 0 even if some targets failed",
	  .flag = &allow_partial },
	{ "perfetto-port", "N", "serve the link on this port (default: 9001)",
	  .number = &serving.port, .last_wins = true },
	{ "ui", "DIR", "serve this build of the Perfetto UI too", .text = &serving.ui,
	  .last_wins = true },
	{ 0 },
};

static const struct cli_tool tool = {
	.name = "mltrace-collect",
	.operands = "[HOST:]PORT... DURATION",
	.purpose =
		"Capture a trace from jobs that have called jax.profiler.start_server(PORT). DURATION has a unit, as in 2s, or is in milliseconds. The "
		"arguments of python -m jax.collect_profile work as they are, underscores and all.",
	.options = own_options,
	.examples = "mltrace-collect 9999 2000 --log_dir logs --no_perfetto_link\n"
		    "mltrace-collect 9999 2s -o - | kstats\n"
		    "mltrace-collect node0:9999 node1:9999 2000 --delay_ms 1000\n",
};

/* What the options point to. */
static struct words command_line, targets, names, settings, paths;

static void release_words(void)
{
	words_release(&command_line);
	words_release(&targets);
	words_release(&names);
	words_release(&settings);
	words_release(&paths);
}

/* A bare number is in milliseconds, as jax.collect_profile has it. */
static uint64_t read_duration_ms(struct cli *cli, const char *text)
{
	static const struct {
		const char *name;
		double ms;
	} units[] = { { "", 1 }, { "ms", 1 }, { "s", 1e3 }, { "min", 60e3 }, { "h", 3600e3 } };
	size_t digits = strspn(text, "0123456789.");
	char *end;
	double number = strtod(text, &end);

	for (size_t i = 0; i < sizeof(units) / sizeof(*units) && digits && end == text + digits;
	     i++) {
		double ms = number * units[i].ms;

		if (!strcmp(end, units[i].name) && fabs(ms - round(ms)) < 1e-6)
			return ms < 1e18 ? (uint64_t)llround(ms) : UINT64_MAX;
	}
	cli_exit(
		cli, CLI_EXIT_USAGE,
		"the duration is whole milliseconds, such as 2000, 500ms, 2s or 1.5min, and not '%s'",
		text);
}

static void read_operands(struct cli *cli)
{
	size_t count = cli->input.path_count;

	if (count < 2)
		cli_exit(cli, CLI_EXIT_USAGE, "give PORT and DURATION, such as 9999 2s");

	options.duration_ms = read_duration_ms(cli, cli->input.paths[count - 1]);
	for (size_t i = 0; i + 1 < count; i++)
		script_add_targets(&targets, cli->input.paths[i], hosts ? hosts : "127.0.0.1");
	options.targets = (const char *const *)targets.items;
	options.target_count = targets.count;
}

static bool exists(const char *path)
{
	struct stat file;

	return !stat(path, &file);
}

static void complete_options(struct cli *cli)
{
	if (host_names)
		words_add_list(&names, host_names);
	if (host_names && names.count != targets.count)
		cli_exit(cli, CLI_EXIT_USAGE,
			 "--override-hostnames takes one name for each target");
	if (serving.port > UINT16_MAX)
		cli_exit(cli, CLI_EXIT_USAGE, "there is no port %u; the last is 65535",
			 serving.port);
	if (serving.ui && !no_link && !options.path &&
	    !exists(words_add(&paths, "%s/index.html", serving.ui)))
		cli_exit(cli, CLI_EXIT_FAILED,
			 "%s has no index.html; name the top of a Perfetto UI build", serving.ui);
	if (!options.attempts)
		cli_exit(cli, CLI_EXIT_USAGE, "--attempts must be 1 or more");
	words_add(&settings, "host_tracer_level=%s", host_level);
	words_add(&settings, "device_tracer_level=%s", device_level);
	words_add(&settings, "python_tracer_level=%s", python_level);
	for (size_t i = 0; i < more_settings.count; i++)
		words_add(&settings, "%s", more_settings.items[i]);
	options.host_names = (const char *const *)names.items;
	options.settings = (const char *const *)settings.items;
	options.setting_count = settings.count;
	options.delay_ms = delay_ms;
	options.timeout_ms = timeout_ms;
	cli->allow_partial = allow_partial;
}

static int capture(struct cli *cli, struct mltrace_table **table)
{
	struct countdown countdown = { .cli = cli };
	struct mltrace_collect_options watched = options;

	watched.progress = countdown_update;
	watched.progress_context = &countdown;
	interrupt_catch();

	int result = mltrace_collect(cli->handle, &watched, table);

	interrupt_release();
	countdown_erase(&countdown);
	return result;
}

/* The length of `path` less its last `parts` parts. */
static int ancestor_size(const char *path, int parts)
{
	int size = (int)strlen(path);

	while (parts && size)
		parts -= path[--size] == '/';
	return size;
}

static const char *sibling(const char *xplane, const char *name)
{
	return words_add(&paths, "%.*s/%s", ancestor_size(xplane, 1), xplane, name);
}

/* The capture is safe by now, so a link that cannot be offered does not fail it. */
static int offer_link(struct cli *cli, const char *xplane)
{
	if (viewer_serve(cli, serving, true) < 0) {
		cli_say(cli, "no link: %s", mltrace_error(cli->handle));
		cli_say(cli, "the trace is saved; to open it: mltrace-serve --port 0 %s", xplane);
	}
	return MLTRACE_OK;
}

/* The JSON files and the link that the script makes of the first trace. Earlier files stay. */
static int present(struct cli *cli, const char *xplane)
{
	struct mltrace_convert_options json = { .size = sizeof(json),
						.path = sibling(xplane, "remote.trace.json.gz") };
	char folder[PATH_MAX];
	struct stat file;

	snprintf(folder, sizeof(folder), "%.*s", ancestor_size(xplane, 4), xplane);
	if (isatty(STDOUT_FILENO))
		mltrace_defuse(folder);
	if (printf("Dumped profiling information in: %s\n", folder) < 0 || fflush(stdout))
		cli_exit(cli, CLI_EXIT_FAILED, "cannot write to standard output; see %s", xplane);
	if (strstr(xplane, "://")) {
		if (options.run)
			cli_say(cli, "the run is %.*s", ancestor_size(xplane, 1), xplane);
		return MLTRACE_OK;
	}
	json.derived = !stat(xplane, &file) && file.st_size <= DERIVED_SIZE_MAX;
	cli->input.paths = &xplane;
	cli->input.path_count = 1;
	cli_open(cli);

	int result = exists(json.path) ? MLTRACE_OK : mltrace_convert(cli->handle, &json);

	if (result < 0 || no_link)
		return result;
	json.path = sibling(xplane, "perfetto_trace.json.gz");
	if (!exists(json.path)) {
		serving.file = json.path;
		result = mltrace_convert(cli->handle, &json);
	}
	return result < 0 ? result : offer_link(cli, xplane);
}

int main(int argc, char **argv)
{
	struct mltrace_table *table;
	struct cli cli;

	atexit(release_words);
	script_respell(&command_line, argc, argv);
	cli_parse(&cli, &tool, (int)command_line.count, command_line.items);
	read_operands(&cli);
	complete_options(&cli);

	int result = capture(&cli, &table);
	/* Opening a trace, as present() does, makes the handle forget this. */
	bool lacks_targets = mltrace_is_partial(cli.handle) && !allow_partial;

	if (result == MLTRACE_OK && !options.path) {
		size_t path = (size_t)mltrace_table_find(table, "path");

		result = present(&cli, mltrace_table_text(table, 0, path, NULL));
	}
	mltrace_table_free(table);

	int status = cli_finish(&cli, result);

	return lacks_targets ? CLI_EXIT_PARTIAL : status;
}
