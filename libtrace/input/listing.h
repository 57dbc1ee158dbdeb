/* The files of a directory or an archive, and the rules by which their names leave some out. */
#ifndef INPUT_LISTING_H
#define INPUT_LISTING_H

#include <time.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"
#include "base/picos.h"

#define UNSETTLED_DATABASE                                                                         \
	"the database has changes in a -wal or -journal file beside it: once its writer is gone, run 'sqlite3 FILE vacuum'"

struct entry {

	const char *path; /* for people; in a directory, also for open() */
	const char *name; /* its last part */
	size_t ordinal;   /* its place in an archive */
	struct timespec modified;
	uint64_t file_id[2]; /* in a directory: the device and the inode */
	const char *target;  /* in an archive: the member that it links to, or NULL */
	bool is_link;
	bool is_empty;
	bool is_expected; /* to be a trace, so that it is a loss if it is none */
	bool is_dropped;
	const char *obstacle; /* why it cannot be read, or NULL */
	const char *json_beside;
	const char *remark;           /* a notice for each walk, even if it is dropped; or NULL */
	const char *remark_on;        /* the path that it is about, if not this one */
	const struct entry *original; /* of a dropped link or copy */
	struct listing *members;      /* if it is a directory or an archive that was opened */

	/* For whoever lists the input. */
	struct look *look;
};

/* All zeros is empty. */
struct listing {
	ARRAY(struct entry) entries;
	struct arena arena;
	size_t member_count; /* of an archive, listed or not */
	bool is_damaged;
	bool has_older_runs; /* whose folders were dropped */
};

/*
 * Adds `entry` under the path "`parent``separator``name`", unless that is a system's litter.
 * 1 if it is now the last entry, 0, or -1.
 */
int listing_add(struct listing *listing, const char *parent, char separator, const char *name,
		struct entry entry, struct error *error);
/* Sorts the entries, which then stay in place, and drops older runs and an XPlane's own JSON. */
int listing_select(struct listing *listing, struct error *error);
void listing_release(struct listing *listing);

/* Of the folders under each plugins/profile/, drops those that are not of the newest capture. */
int listing_drop_older_runs(struct listing *listing, struct error *error);
bool entry_is_in_run_folder(const struct entry *entry);

struct text name_without_compression(const char *name);
bool name_is_litter(struct text name);
bool name_is_trace(const char *name);
bool name_is_xplane(const char *name);
bool name_is_archive(const char *name);
bool name_is_torch_log(const char *name);
/* Splits "WORKER.TIME.pt.trace.json", as PyTorch's handler for TensorBoard names a trace. */
bool name_gives_time(const char *name, struct text *worker, wide_picos *unix_time);

/* Of their times of modification, as strcmp() has it. */
int entry_compare_age(const struct entry *a, const struct entry *b);

#endif
