#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/signals.h"

#define STROBELIGHT "COMPILE_STROBELIGHT_"
/* Strobelight counts cycles between samples. This many a second makes its default ours. */
#define CYCLES_PER_SECOND 1e9
#define STROBELIGHT_RATE_MAX 1000
#define DEFAULT_MAX_STACK 500
#define DEFAULT_MAX_SECONDS 1800

struct job {
	struct cli cli;
	struct mltrace_compiles_options table;
	struct mltrace_compile_stacks_options stacks;
	bool records;
	const char *stacks_path;
	const char *directory;
	unsigned rate;
	char folder[PATH_MAX];
};

/* 0 if the variable is not set. */
static double strobelight_number(struct cli *cli, const char *variable)
{
	const char *text = getenv(variable);
	char *end;

	if (!text || !*text)
		return 0;

	double value = strtod(text, &end);

	if (*end || !(value >= 1 && value <= UINT_MAX))
		cli_exit(cli, CLI_EXIT_USAGE, "%s '%s': give a number from 1 to %u", variable, text,
			 UINT_MAX);
	return value;
}

static void settle(struct cli *cli, unsigned *option, const char *variable, unsigned usual)
{
	if (!*option)
		*option = (unsigned)strobelight_number(cli, variable);
	if (!*option)
		*option = usual;
}

static void read_strobelight(struct job *job)
{
	struct cli *cli = &job->cli;
	const char *filter = getenv(STROBELIGHT "FRAME_FILTER");
	double cycles = job->rate ? 0 : strobelight_number(cli, STROBELIGHT "SAMPLE_RATE");

	if (cycles >= CYCLES_PER_SECOND / STROBELIGHT_RATE_MAX)
		job->rate = cycles < CYCLES_PER_SECOND ? (unsigned)(CYCLES_PER_SECOND / cycles) : 1;
	else if (cycles > 0)
		job->rate = STROBELIGHT_RATE_MAX;
	if (!job->table.frame && filter && *filter)
		job->table.frame = filter;
	settle(cli, &job->stacks.max_stack, STROBELIGHT "MAX_STACK_LENGTH", DEFAULT_MAX_STACK);
	settle(cli, &job->stacks.max_seconds, STROBELIGHT "MAX_PROFILE_TIME", DEFAULT_MAX_SECONDS);
}

static void name_folder(struct job *job)
{
	time_t now = time(NULL);
	char host[HOST_NAME_MAX + 1] = "";
	char date[32] = "";
	struct tm local;

	if (localtime_r(&now, &local))
		strftime(date, sizeof(date), "%Y-%m-%d-%H-%M-%S", &local);
	gethostname(host, sizeof(host) - 1);
	snprintf(job->folder, sizeof(job->folder), "%s/%s_%d_%s",
		 job->directory ? job->directory : ".", date, (int)getpid(), host);
}

/* It lasts until the next call. */
static const char *in_folder(const struct job *job, const char *name)
{
	static char path[PATH_MAX + 32];

	snprintf(path, sizeof(path), "%s/%s", job->folder, name);
	return path;
}

static int open_path(struct job *job, const char *path)
{
	struct mltrace_input_options input = job->cli.input;

	input.paths = &path;
	input.path_count = 1;
	return mltrace_open(job->cli.handle, &input);
}

static int print_table(struct job *job)
{
	struct mltrace_table *table;
	int result = mltrace_compiles(job->cli.handle, &job->table, &table);

	return cli_print(&job->cli, result, table);
}

static int save_table(struct job *job, const char *by, const char *name)
{
	struct mltrace_compiles_options options = job->table;
	struct mltrace_print_options print = { .size = sizeof(print),
					       .path = in_folder(job, name) };
	struct mltrace_table *table;

	options.by = by;

	int result = mltrace_compiles(job->cli.handle, &options, &table);

	if (result == MLTRACE_OK)
		result = mltrace_table_print(job->cli.handle, table, &print);
	mltrace_table_free(table);
	return result;
}

static int write_tree(struct job *job, const struct mltrace_stack_tree *tree, const char *path)
{
	struct mltrace_stack_tree_options options = { .size = sizeof(options), .path = path };

	return mltrace_stack_tree_write(job->cli.handle, tree, &options);
}

static int draw(struct job *job)
{
	struct mltrace_stack_tree *tree;

	job->stacks.frame = job->table.frame;

	int result = mltrace_compile_stacks(job->cli.handle, &job->stacks, &tree);

	if (result == MLTRACE_OK)
		result = write_tree(job, tree,
				    job->records ? in_folder(job, "stacks.folded")
						 : job->stacks_path);
	if (result == MLTRACE_OK && job->records)
		result = write_tree(job, tree, in_folder(job, "flame.html"));
	mltrace_stack_tree_free(tree);
	return result;
}

static int report(struct job *job, bool has_samples)
{
	int result = open_path(job, in_folder(job, "logs"));

	/* Standard output is the program's. */
	if (!job->cli.output)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (result == MLTRACE_OK)
		result = save_table(job, "phase", "phases.csv");
	if (result == MLTRACE_OK)
		result = save_table(job, "frame", "frames.csv");
	if (result == MLTRACE_OK && has_samples &&
	    (result = open_path(job, job->folder)) == MLTRACE_OK)
		result = draw(job);
	if (result == MLTRACE_OK && (result = open_path(job, in_folder(job, "logs"))) == MLTRACE_OK)
		result = print_table(job);
	return result;
}

/* A mistake in the options must show before the program runs, not hours later. */
static int check_options(struct job *job)
{
	struct mltrace_table *table;
	int result = mltrace_select(job->cli.handle, &job->cli.selection);

	if (result == MLTRACE_OK && (result = open_path(job, "/dev/null")) == MLTRACE_OK) {
		result = mltrace_compiles(job->cli.handle, &job->table, &table);
		mltrace_table_free(table);
	}
	return result == MLTRACE_INVALID ? result : MLTRACE_OK;
}

static int record(struct job *job, char **argv)
{
	struct cli *cli = &job->cli;
	struct mltrace_compile_recording recording = { 0 };

	if (!cli->input.path_count || cli->paths_before_dashes || job->stacks_path)
		cli_exit(cli, CLI_EXIT_USAGE,
			 "--record takes a command after '--', and neither traces nor --stacks");
	cli_check_outputs(cli);
	read_strobelight(job);
	name_folder(job);

	struct mltrace_compile_record_options options = { .size = sizeof(options),
							  .command = cli->input.paths,
							  .folder = job->folder,
							  .rate = job->rate,
							  .max_seconds = job->stacks.max_seconds,
							  .prepare_child = signals_prepare_child,
							  .follow = signals_follow };
	int result = check_options(job);

	signals_catch(cli, argv, options.command);
	if (result == MLTRACE_OK)
		result = mltrace_compile_record(cli->handle, &options, &recording);
	if (result == MLTRACE_OK && recording.has_logs)
		result = report(job, recording.has_samples);
	signals_release();
	cli_show_warnings(cli);
	if (recording.has_logs)
		cli_say(cli, "the recording is in %s", job->folder);
	else if (result == MLTRACE_OK)
		cli_say(cli, "nothing was recorded: the program did not get to run torch.compile");
	if (recording.exit_status > 0 && result < 0) {
		cli_say(cli, "%s", mltrace_error(cli->handle));
		result = MLTRACE_OK;
	}
	cli_finish(cli, result);
	return recording.exit_status;
}

int main(int argc, char **argv)
{
	static struct job job = { .table.size = sizeof(job.table),
				  .stacks.size = sizeof(job.stacks) };
	const struct cli_option own[] = {
		{ "by", "KEYS", "one row per phase (the default), frame, rank, or several of them",
		  .commas = &job.table.by },
		{ "frame", "RE", "only frames whose id, such as 0/1, begins with a match",
		  .pattern = &job.table.frame },
		{ "record", NULL, "run the command after '--', and sample its compiles with py-spy",
		  .flag = &job.records },
		{ "dir", "DIR", "make the recording's folder in DIR; by default, here",
		  .text = &job.directory },
		{ "rate", "N", "take N samples a second; by default, 100", .number = &job.rate },
		{ "max-stack", "N", "keep N Python frames of a stack; by default, 500",
		  .number = &job.stacks.max_stack },
		{ "max-time", "SECONDS", "sample this much of each compile; by default, 1800",
		  .number = &job.stacks.max_seconds },
		{ "stacks", "FILE", "draw a recording again, as FILE.html or as folded stacks",
		  .text = &job.stacks_path },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "compilestats",
		.operands = "[TRACE... | --record -- COMMAND...]",
		.purpose = "Show where torch.compile and XLA spend their time, from a profiler's "
			   "trace or a TORCH_TRACE log, or by sampling a program as it compiles.",
		.groups = CLI_QUESTION | CLI_STATE,
		.options = own,
		.column = mltrace_compiles_column,
		.examples = "compilestats trace.json.gz\n"
			    "compilestats --by frame --frame 0/ logs/\n"
			    "compilestats --record -- python train.py\n",
	};
	struct cli *cli = &job.cli;

	signals_remember();
	cli_parse(cli, &tool, argc, argv);
	if (job.records)
		return record(&job, argv);
	if (job.rate || job.directory)
		cli_exit(cli, CLI_EXIT_USAGE, "--rate and --dir need --record");
	if (!job.stacks_path && (job.stacks.max_stack || job.stacks.max_seconds))
		cli_exit(cli, CLI_EXIT_USAGE,
			 "--max-stack and --max-time need --record or --stacks");
	if (job.stacks_path && cli->output)
		cli_exit(cli, CLI_EXIT_USAGE,
			 "--stacks writes no table, so there is nothing for -o");
	if (job.stacks_path) {
		cli->output = job.stacks_path;
		cli->formats = "folded,pprof,html";
	}
	cli_open(cli);
	return cli_finish(cli, job.stacks_path ? draw(&job) : print_table(&job));
}
