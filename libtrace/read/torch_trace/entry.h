/*
 * The records of a TORCH_TRACE log, taken apart. Each is a line in glog's style that ends in a JSON
 * envelope, and a payload of indented lines. Nothing here depends on any other record.
 */
#ifndef READ_TORCH_TRACE_ENTRY_H
#define READ_TORCH_TRACE_ENTRY_H

#include "read/chrome/record.h"

enum entry_type {
	ENTRY_DAMAGED,
	ENTRY_HOLE,      /* zeros, where a file system lost what was written */
	ENTRY_EVENT,     /* `record` */
	ENTRY_FILE_NAME, /* `detail` is the name that `file` stands for from now on */
	ENTRY_START,     /* of a compile: the function `detail`, at `line` of `file` */
	ENTRY_FACT,      /* `remark` and `detail`; see compile_marks.h */
};

/* Its text lies in the log's bytes or in the arena. */
struct entry {
	enum entry_type type;
	unsigned repairs; /* enum json_repair */
	uint64_t offset;
	int64_t pid;
	int64_t rank;     /* each of these may be NO_NUMBER */
	int64_t autograd; /* the three parts of a compile's id */
	int64_t frame;
	int64_t compile;
	int64_t file;
	int64_t line;
	const char *remark;
	struct text detail;
	struct record record;
	uint64_t id_hash; /* of the compile's id among an event's arguments; 0 if it has none */
};

/* Set `filter`, and zero the rest. */
struct entries {
	const struct record_filter *filter;
	ARRAY(struct entry) list;
	struct arena arena;
	struct buffer scratch;
	bool out_of_memory;
};

/* Splits the first line of a record. False if it is no such line. */
bool entry_head(struct text record, int64_t *pid, struct text *envelope);
/* Whether a record with this envelope needs its payload. */
bool entry_has_use_for_payload(struct text envelope);

/* Of an event's name and its compile's id; never 0. */
uint64_t entry_phase_hash(const struct entry *entry);

/* Whether a record begins between two bytes. A run of zeros is a record of its own. */
bool entry_begins(char before, char after);
/* The first record that begins after the first byte of text that a NUL follows, or NULL. */
const char *entry_next(struct text text);

/* Adds one record, if it is of use. It lies in padded text, but need not end that. */
void entries_add(struct entries *entries, struct text record, uint64_t offset);
void entries_clear(struct entries *entries);
void entries_release(struct entries *entries);

#endif
