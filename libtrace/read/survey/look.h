/* What is known of a file before any question reads it. */
#ifndef READ_SURVEY_LOOK_H
#define READ_SURVEY_LOOK_H

#include "input/parts.h"
#include "input/walk.h"
#include "read/format.h"
#include "result/state.h"

#define SAMPLES_MAX 64 /* a set of them is a uint64_t */

enum verdict {
	VERDICT_FOREIGN,
	VERDICT_UNREADABLE,
	VERDICT_NO_EVENTS,
	VERDICT_TRACE, /* or a saved state */
};

/* A span by which another file can be seen to hold this one's events. */
struct sample {
	uint64_t hash;     /* of its name and duration */
	uint64_t start_ns; /* on the file's clock; it wraps */
	uint32_t process;
};

struct look {
	struct entry *entry;
	struct entry *archive; /* the outermost one around it, below the input; or NULL */
	const struct format *format;
	enum verdict verdict;
	char *failure; /* why it is unreadable */
	bool is_blank; /* empty, all zeros, or damaged before any content */
	bool is_glanced;
	bool is_read; /* to its end */
	bool has_schema_version;
	bool is_merge; /* its processes have ranks of their own */
	bool has_host_spans;
	bool is_companion; /* something that a profiler writes beside its traces */

	/* Each may be NO_NUMBER. */
	int64_t rank;
	int64_t base_ns;
	int64_t pid; /* of its first span on the host */
	int64_t first_step;
	int64_t first_launch; /* its correlation id */
	int64_t world_size;   /* these three may be 0 */
	uint64_t trace_id;    /* hashes */
	uint64_t host;
	/* Each process's, or each of a state's sources'; NO_NUMBER where there is none. */
	ARRAY(int64_t) process_ranks;

	/* Of the spans that were read. */
	uint64_t spans;
	wide_picos start;
	wide_picos end;
	uint64_t first_ns; /* `start`, as a sample has it */
	uint64_t hash_sum;
	uint64_t timed_sum;
	size_t sample_count; /* they are the different spans with the lowest hashes, in order */
	struct sample samples[SAMPLES_MAX];

	struct stream *exported; /* see struct trace, for the next too */
	struct parts parts;
	struct look *lead;            /* the file of its set that stands for them all, or NULL */
	struct state_sources sources; /* of a saved state */
};

struct looks {
	ARRAY(struct look *) list;
};

typedef int sample_visitor(void *context, const struct sample *span);

/* From the first bytes alone, where they are enough or `is_trusted`; else it glances. */
int look_identify(struct look *look, struct mltrace *session, const struct found *file,
		  bool is_trusted);
/* Whether a glance would have to unpack all of it. */
bool look_is_costly(const struct look *look, const struct found *file);
/* Reads the header and the first events. */
int look_glance(struct look *look, struct mltrace *session, const struct found *file);
/* Reads all of it. `visit` is optional, and gets every span. */
int look_read(struct look *look, struct mltrace *session, const struct found *file,
	      sample_visitor *visit, void *context);
void look_free(struct look *look);

/* The same for two files with the same spans, wherever their clocks start. */
uint64_t look_digest(const struct look *look);
/* With no date, rank, host or process, it is no recording, and may stand for any number. */
bool look_is_anonymous(const struct look *look);
/* Whether a profiler chose its name, which is then that of no other recording. */
bool look_has_given_name(const struct look *look);

static inline bool look_is_kept_trace(const struct look *look)
{
	return look->verdict == VERDICT_TRACE && look->format != &format_state &&
	       !look->entry->is_dropped;
}

static inline int64_t look_rank_at(const struct look *look, size_t process)
{
	return process < look->process_ranks.count ? look->process_ranks.items[process]
						   : look->rank;
}

/* How many of a trace's processes show all its ranks: unless it is a merge, they share one. */
static inline size_t look_rank_count(const struct look *look)
{
	return look->is_merge ? look->process_ranks.count : 1;
}

/* The same for "rank2.json" and "rank10.json.gz"; 0 for a name with no number. */
uint64_t entry_series(const struct entry *entry);
/* Sets the warning that each reading of `entry` gives. */
int entry_remark(struct entry *entry, struct arena *arena, struct error *error, const char *format,
		 ...) PRINTF_LIKE(4);

#endif
