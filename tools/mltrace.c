/* The list of the tools, and a way to run each. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"

#define PREFIX "mltrace-"

/* An entry with no name is a heading. */
static const struct entry {
	const char *name;
	const char *question;
} entries[] = {
	{ NULL, "Start here" },
	{ "mltrace-report", "What should I change, and what would it gain? One HTML page." },
	{ "mltrace-info", "What is this file, and is it whole?" },
	{ NULL, "Where does the time go?" },
	{ "kstats", "Which kernels, layers or passes take it?" },
	{ "opstats", "Which ops do, as in PyTorch's key_averages()?" },
	{ "stepstats", "What fills a step, and which rank is late?" },
	{ "modestats", "How much runs as a static graph?" },
	{ "compilestats", "Why is torch.compile slow?" },
	{ "mltrace-stacks", "Under which Python frames? Flame graphs." },
	{ NULL, "What could be better?" },
	{ "pathstats", "What bounds the step, and what would each change gain?" },
	{ "roofstats", "How far is each op from the hardware's limit?" },
	{ "commstats", "Are the collectives slow, or waiting?" },
	{ "memstats", "How high does memory go, and who holds it?" },
	{ "mltrace-diff", "What changed between two runs? Also a gate for CI." },
	{ NULL, "Get, change or view a trace" },
	{ "mltrace-collect", "Capture one from a running JAX or TensorFlow job." },
	{ "mltrace-filter", "Make it smaller, mended or fit to share." },
	{ "mltrace-convert", "Write it as Chrome JSON, Perfetto, XPlane, CSV or JSON Lines." },
	{ "xplane2json", "Write an XPlane as jax.profiler's JSON." },
	{ "mltrace-merge", "Put many ranks on one clock." },
	{ "mltrace-serve", "Open it in the Perfetto UI." },
};

static const struct entry *const entries_end = entries + sizeof(entries) / sizeof(*entries);

static const char *short_name(const char *name)
{
	return strncmp(name, PREFIX, strlen(PREFIX)) ? name : name + strlen(PREFIX);
}

static int finish(void)
{
	return fflush(stdout) && errno != EPIPE ? CLI_EXIT_FAILED : CLI_EXIT_DONE;
}

static int list_tools(void)
{
	puts("Usage: mltrace TOOL [OPTION...] [TRACE...]");
	for (const struct entry *entry = entries; entry < entries_end; entry++)
		if (entry->name)
			printf("  %-14s%s\n", short_name(entry->name), entry->question);
		else
			printf("\n%s\n", entry->question);
	puts("\n'mltrace help TOOL' gives a tool's options. Each is also a command of its own:\n"
	     "'mltrace kstats' is kstats, and 'mltrace report' is mltrace-report.");
	return finish();
}

/* For the shells' completion. */
static int list_names(void)
{
	for (const struct entry *entry = entries; entry < entries_end; entry++)
		if (entry->name)
			puts(short_name(entry->name));
	return finish();
}

/* The tool beside this program, and so of its release, whatever else is on PATH. */
static int run(const char *name, char **arguments)
{
	char path[PATH_MAX + 32] = "";
	ssize_t size = readlink("/proc/self/exe", path, PATH_MAX);
	char *slash = size > 0 ? strrchr(path, '/') : NULL;

	snprintf(slash ? slash + 1 : path, 32, "%s", name);
	arguments[0] = (char *)name;
	execvp(path, arguments);
	fprintf(stderr, "mltrace: cannot run %s: %s\n", path,
		strerror(errno)); /* NOLINT(concurrency-mt-unsafe) */
	return CLI_EXIT_FAILED;
}

int main(int argc, char **argv)
{
	bool asks_help = argc < 2 || !strcmp(argv[1], "help") || !strcmp(argv[1], "--help") ||
			 !strcmp(argv[1], "-h");

	if (asks_help && argc <= 2)
		return list_tools();
	if (!strcmp(argv[1], "--list-tools"))
		return list_names();
	if (!strcmp(argv[1], "--version")) {
		printf("mltrace (mltrace) %s\n", MLTRACE_VERSION);
		return finish();
	}

	char *word = argv[asks_help ? 2 : 1];

	for (const struct entry *entry = entries; entry < entries_end; entry++)
		if (entry->name &&
		    (!strcmp(word, entry->name) || !strcmp(word, short_name(entry->name))))
			return run(entry->name, asks_help
							? (char *[]){ NULL, (char *)"--help", NULL }
							: argv + 1);
	mltrace_defuse(word);
	fprintf(stderr, "mltrace: there is no tool '%s'; 'mltrace' alone lists them\n", word);
	return CLI_EXIT_USAGE;
}
