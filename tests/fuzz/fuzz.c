#include "fuzz.h"

#include <mltrace.h>
#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "read/format.h"
#include "trace/session.h"

struct answer {
	int result;
	bool partial;
	size_t warnings;
	int64_t count;
	int64_t rows;
	wide_picos total_ns;
};

static char folder[] = "/dev/shm/mltrace-fuzz-XXXXXX";
static char input[64];
static char output[64];

static void require(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "does not hold: %s\n", what);
	abort();
}

static void remove_folder(void)
{
	unlink(input);
	unlink(output);
	rmdir(folder);
}

static void write_input(struct text bytes)
{
	if (!input[0]) {
		require(mkdtemp(folder), "there is a folder to work in");
		snprintf(input, sizeof(input), "%s/in", folder);
		snprintf(output, sizeof(output), "%s/out", folder);
		atexit(remove_folder);
	}

	FILE *file = fopen(input, "wb");

	require(file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && !fclose(file),
		"the input is written");
}

static struct mltrace *open_file(const char *path)
{
	struct mltrace_input_options options = {
		.size = sizeof(options), .paths = &path, .path_count = 1, .threads = 1
	};
	struct mltrace *handle = mltrace_new();

	require(handle && mltrace_open(handle, &options) == MLTRACE_OK, "the file opens");
	return handle;
}

static struct answer count_kernels(const char *path)
{
	struct mltrace *handle = open_file(path);
	struct mltrace_table *table = NULL;
	struct answer answer = { .result = mltrace_kernels(handle, NULL, &table) };

	if (table) {
		size_t count = (size_t)mltrace_table_find(table, "count");
		size_t total = (size_t)mltrace_table_find(table, "total_ns");

		answer.partial = mltrace_is_partial(handle);
		answer.rows = (int64_t)mltrace_table_rows(table);
		for (size_t row = 0; row < mltrace_table_rows(table); row++) {
			answer.count += mltrace_table_integer(table, row, count);
			answer.total_ns += mltrace_table_integer(table, row, total);
		}
		while (mltrace_warning(handle, answer.warnings))
			answer.warnings++;
	}
	mltrace_table_free(table);
	mltrace_free(handle);
	return answer;
}

/* Names that differ only in invalid UTF-8 share a row once written, and then round together. */
static bool same_total(struct answer a, struct answer b)
{
	wide_picos slack = a.rows == b.rows ? 0 : a.rows;

	return a.count == b.count && a.total_ns - b.total_ns <= slack &&
	       b.total_ns - a.total_ns <= slack;
}

static int see_arg(void *context, const struct arg *arg)
{
	*(uint64_t *)context += hash_text(arg->key, 0);
	if (arg->type == ARG_STRING || arg->type == ARG_JSON || arg->type == ARG_BYTES)
		*(uint64_t *)context += hash_text(arg->text, 0);
	return 0;
}

/* It touches every byte that the reader points to. */
static int see_event(void *context, const struct event *event)
{
	struct facts facts;

	require(event->duration >= 0 && event->duration <= DURATION_MAX &&
			event->start <= INSTANT_MAX && event->start >= -INSTANT_MAX,
		"times are within their limits");
	*(uint64_t *)context += hash_text(event->name, hash_text(event->category, 0));
	if (event_each_arg(event, see_arg, context) < 0 ||
	    event_each_extra(event, see_arg, context) < 0)
		return -1;
	return facts_read(&facts, event,
			  FACT(CORRELATION) | FACT(DEVICE) | FACT(GRID) | FACT(STEP));
}

int fuzz_scan(void *context, struct trace *trace)
{
	return trace_scan(trace, &(struct sink){ .context = context,
						 .kinds = KINDS_ALL,
						 .reads_args = true,
						 .reads_setting = true,
						 .event = see_event });
}

static void read_every_event(void)
{
	struct mltrace *handle = open_file(input);

	session_each_trace(handle, 0, fuzz_scan, &(uint64_t){ 0 });
	mltrace_free(handle);
}

enum {
	ONE_IN = 32,
	FIRST_OF_PATH = 11,
	FIRST_OF_MEMORY = 15,
	QUESTIONS = 19,
};

static int ask(struct mltrace *handle, size_t question, struct mltrace_table **table)
{
	struct mltrace_kernels_options by_all = {
		.size = sizeof(by_all),
		.by = "name,rank,device,stream,grid,block,step,op,module,class,shape,stack,layer,pass,marker,arg:name",
		.columns = "+registers,bytes",
		.short_names = true,
	};

	struct mltrace_steps_options steps = { .size = sizeof(steps), .view = question % 4 };

	struct mltrace_compiles_options compiles = { .size = sizeof(compiles),
						     .by = "frame,phase" };

	struct mltrace_path_options path = { .size = sizeof(path), .view = question % 4 };
	struct mltrace_memory_options memory = { .size = sizeof(memory), .view = question % 4 };

	if (question >= FIRST_OF_PATH)
		return question < FIRST_OF_MEMORY ? mltrace_path(handle, &path, table)
						  : mltrace_memory(handle, &memory, table);
	switch (question) {
	case 0:
		return mltrace_kernels(handle, &by_all, table);
	case 1:
		return mltrace_info(handle, NULL, table);
	case 2:
		return mltrace_modes(handle, NULL, table);
	case 3:
		return mltrace_ops(handle, NULL, table);
	case 8:
		return mltrace_compiles(handle, &compiles, table);
	case 9:
		return mltrace_roofline(handle, NULL, table);
	case 10:
		return mltrace_collectives(handle, NULL, table);
	default:
		return mltrace_steps(handle, &steps, table);
	}
}

static uint64_t hash_of_file(const char *path)
{
	FILE *file = fopen(path, "rb");
	char bytes[4096];
	uint64_t hash = 0;

	for (size_t size; file && (size = fread(bytes, 1, sizeof(bytes), file));)
		hash = hash_text((struct text){ bytes, size }, hash);
	if (file)
		fclose(file);
	return hash;
}

/* It gives a hash of the table and the warnings. */
static uint64_t print_answer(size_t question)
{
	struct mltrace_print_options print = { .size = sizeof(print),
					       .path = output,
					       .format = question % 2 ? "table" : "csv",
					       .width = 80 };
	struct mltrace *handle = open_file(input);
	struct mltrace_table *table = NULL;
	uint64_t hash = 0;

	if (ask(handle, question, &table) == MLTRACE_OK &&
	    mltrace_table_print(handle, table, &print) == MLTRACE_OK)
		hash = hash_of_file(output);
	for (size_t i = 0; mltrace_warning(handle, i); i++)
		hash = hash_text(text_of(mltrace_warning(handle, i)), hash);
	mltrace_table_free(table);
	mltrace_free(handle);
	return hash;
}

static void ask_with_and_without_shapes(size_t question)
{
	uint64_t answer = print_answer(question);

	setenv("MLTRACE_SHAPES", "off", 1);
	require(print_answer(question) == answer, "shapes read what the full parser does");
	unsetenv("MLTRACE_SHAPES");
}

static void convert(const char *format, struct answer original)
{
	struct mltrace_convert_options options = { .size = sizeof(options),
						   .path = output,
						   .format = format };
	struct mltrace_filter_options repair = { .size = sizeof(repair),
						 .path = output,
						 .repair = true };
	struct mltrace *handle = open_file(input);
	int result = format ? mltrace_convert(handle, &options) : mltrace_filter(handle, &repair);
	/* A pass that reads more can meet damage that counting kernels went by. */
	bool is_whole = result == MLTRACE_OK && !mltrace_is_partial(handle) && !original.partial;

	mltrace_free(handle);
	if (is_whole && original.count && (!format || strcmp(format, "perfetto") != 0))
		require(same_total(original, count_kernels(output)),
			"a conversion keeps the total");
}

/* Further passes cost many times one, so only a share of the inputs gets them. */
static bool gets_all_checks(struct text bytes, size_t *choice)
{
	uint64_t hash = hash_text(bytes, 0);

	*choice = (size_t)(hash / ONE_IN);
	return hash % ONE_IN == 0;
}

void fuzz_trace(const char *format, struct text bytes)
{
	static const char *const targets[] = { "chrome", "xplane", "perfetto", NULL };
	struct text head = { bytes.data,
			     bytes.size < STREAM_HEAD_SIZE ? bytes.size : STREAM_HEAD_SIZE };
	int bid;
	const struct format *found = format_find(head, &bid);
	size_t choice;

	if (!found || strcmp(found->name, format) != 0)
		return;
	write_input(bytes);
	setenv("MLTRACE_CHUNK_BYTES", "16384", 1);
	if (!gets_all_checks(bytes, &choice)) {
		read_every_event();
		return;
	}

	struct answer whole = count_kernels(input);

	setenv("MLTRACE_CHUNK_BYTES", "64", 1);

	struct answer in_pieces = count_kernels(input);

	require(whole.result == in_pieces.result && whole.partial == in_pieces.partial &&
			whole.warnings == in_pieces.warnings && whole.rows == in_pieces.rows &&
			same_total(whole, in_pieces),
		"the buffer's size changes nothing");
	setenv("MLTRACE_CHUNK_BYTES", "16384", 1);
	choice %= QUESTIONS + COUNT_OF(targets);
	if (whole.result != MLTRACE_OK)
		return;
	if (choice < QUESTIONS && !strcmp(format, "chrome"))
		ask_with_and_without_shapes(choice);
	else if (choice < QUESTIONS)
		print_answer(choice);
	else
		convert(targets[choice - QUESTIONS], whole);
}

void fuzz_state(struct text bytes)
{
	/* The question that takes it follows from its first bytes; see ask(). */
	static const char *const tools[] = { [2] = "modestats",
					     [3] = "opstats",
					     [4] = "stepstats",
					     [8] = "compilestats",
					     [9] = "roofstats",
					     [10] = "commstats",
					     [FIRST_OF_PATH + 1] = "pathstats",
					     [FIRST_OF_MEMORY + 1] = "memstats" };
	struct text head = { bytes.data, bytes.size < 32 ? bytes.size : 32 };
	size_t choice;

	write_input(bytes);
	if (gets_all_checks(bytes, &choice))
		print_answer(choice % QUESTIONS);
	if (text_find(head, "kstats"))
		count_kernels(input);
	for (size_t question = 0; question < COUNT_OF(tools); question++)
		if (tools[question] && text_find(head, tools[question]))
			print_answer(question);
}
