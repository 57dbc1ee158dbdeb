/* The handle: a list of inputs, a selection of their events, and what went wrong with them. */
#ifndef MLTRACE_HANDLE_H
#define MLTRACE_HANDLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One thread at a time may use a handle. */
struct mltrace;

enum mltrace_result {
	MLTRACE_OK = 0,
	MLTRACE_FAILED = -1,  /* the input, the output or the system is at fault */
	MLTRACE_INVALID = -2, /* an option has a value that is not allowed */
	MLTRACE_CLOSED = -3,  /* the output's reader went away */
};

struct mltrace_input_options {
	size_t size;
	/* Files, directories and archives. "-", or no path at all, is standard input. */
	const char *const *paths;
	size_t path_count;
	unsigned threads; /* 0: one per core, up to 16 */
	bool strict;      /* check every byte, and fail on any repair or loss */
	bool salvage;     /* read on after a wrong checksum or bytes from a second writer */
	bool keep_state;  /* for mltrace_save_state() */
	/* Called on any one thread at a time. `total` is 0 if it is unknown. */
	void (*progress)(void *context, const char *path, uint64_t done, uint64_t total);
	void *progress_context;
};

/* Each field is spelt like the flag of that name in mltrace(7). NULL sets no condition. */
struct mltrace_selection {
	size_t size;
	const char *name;
	const char *exclude;
	const char *kind;
	const char *step;
	const char *start;
	const char *end;
	const char *min_dur;
	const char *device;
	const char *within;
	const char *comm;
	const char *step_marker;
};

const char *mltrace_version(void);

/* NULL if memory is short. */
struct mltrace *mltrace_new(void);
void mltrace_free(struct mltrace *handle);

/* Names the inputs. They are read by each later question, so a pipe can answer only one. */
int mltrace_open(struct mltrace *handle, const struct mltrace_input_options *options);

/* Restricts later questions to some events. It replaces any earlier selection. */
int mltrace_select(struct mltrace *handle, const struct mltrace_selection *selection);

/*
 * Writes the unrounded results of the last question, which that question takes as an input later.
 * All but mltrace_info() and mltrace_diff() have such a state. "-" is standard output.
 */
int mltrace_save_state(struct mltrace *handle, const char *path);

struct mltrace_output {
	const char *path; /* NULL or "-" is standard output */
	/* What may be written there, as --format and --to spell it, or "state": "folded,html". */
	const char *formats;
};

/*
 * Fails if two outputs are one file, if one is an input, or if a suffix fits none of its formats.
 * Each writer refuses the last two for itself, but only once the work is done.
 */
int mltrace_check_outputs(struct mltrace *handle, const struct mltrace_output *outputs,
			  size_t count);

/* Why the last call failed: one line that is safe to show on a terminal. */
const char *mltrace_error(const struct mltrace *handle);

/* The warnings so far, each such a line; NULL past the last. They live as long as the handle. */
const char *mltrace_warning(const struct mltrace *handle, size_t index);

/* Makes a line of the caller's as safe, in place: control characters and bad UTF-8 become '?'. */
void mltrace_defuse(char *line);

/* Whether part of the input could not be read, so that totals may be too low. */
bool mltrace_is_partial(const struct mltrace *handle);

#ifdef __cplusplus
}
#endif

#endif
