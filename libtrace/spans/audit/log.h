/* What an audit keeps of each event, in about ten bytes, to judge it once all have been seen. */
#ifndef SPANS_AUDIT_LOG_H
#define SPANS_AUDIT_LOG_H

#include "base/picos.h"
#include "base/spool.h"

enum entry_type {
	ENTRY_WORK,
	ENTRY_LAUNCH,
	ENTRY_FRAME,
};

struct log_entry {
	wide_picos start;
	picos duration;
	uint32_t place; /* work: its queue; otherwise its track */
	enum entry_type type;
	uint64_t offset;
	int64_t id;    /* work or a launch: its correlation; a frame: its caller. Or NO_NUMBER. */
	uint32_t name; /* of long work; of a launch, whether it counts threads */
};

/* All zeros is empty. */
struct audit_log {
	struct spool blocks; /* each after its size */
	struct buffer tail;
	struct log_entry last;
};

typedef int entry_visitor(void *context, const struct log_entry *entry);

int audit_log_add(struct audit_log *log, const struct log_entry *entry, struct error *error);
/* Visits the entries in the order that they were added. */
int audit_log_replay(const struct audit_log *log, entry_visitor *visit, void *context,
		     struct error *error);
void audit_log_release(struct audit_log *log);

#endif
