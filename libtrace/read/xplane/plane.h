/* A plane's tables of metadata, which give its events their names and its stats their keys. */
#ifndef READ_XPLANE_PLANE_H
#define READ_XPLANE_PLANE_H

#include "base/map.h"
#include "read/dialect.h"
#include "read/facts/decoding.h"
#include "read/xplane/outline.h"
#include "trace/sink.h"

/* An XEventMetadata or an XStatMetadata. */
struct entry {
	struct text name;      /* an event's display name, if it has one */
	struct text long_name; /* then its name, if it has both */
	struct text message;   /* an event's, for its stats */
	struct text category;  /* its stat "cat", which our own converter writes */
	const struct category *known;
	const struct plane *plane;
	bool has_stats;
	unsigned marks;                  /* those of an event's stats; the one that a stat sets */
	uint64_t facts;                  /* likewise, those that they bear on */
	const struct spelling *spelling; /* a stat's, or NULL */
	name_number *number;             /* of its name */
};

/* Ids are mostly small, so those are found without hashing. */
struct entry_table {
	ARRAY(struct entry) entries;
	ARRAY(uint32_t) small_ids; /* an entry's index plus 1 */
	struct map large_ids;
};

struct plane {
	struct entry_table events;
	struct entry_table stats;
	struct entry unknown;
	unsigned possible_marks;
	/* Of the stats whose id takes one byte. */
	const struct entry *small_keys[128];
	uint16_t small_marks[128];
	uint64_t small_facts[128];
	bool has_categories;
	/* Its stat "line_processes", which our own converter writes: a number for each line. */
	struct text line_processes;
	struct programs *programs; /* the file's */
	struct arena arena;
};

/* `plane` starts as zeros but for `programs`, and must then stay where it is. It also reports the
 * plane's stats. */
int plane_load(struct plane *plane, const struct plane_outline *outline, struct window *window,
	       struct trace *trace, const struct sink *sink);
void plane_release(struct plane *plane);

/* An id with no entry has an empty name, as it has upstream. */
static inline const struct entry *plane_entry(const struct plane *plane,
					      const struct entry_table *table, uint64_t id)
{
	uint64_t number;

	if (id < table->small_ids.count) {
		number = table->small_ids.items[id];
	} else {
		const uint64_t *found = map_find(&table->large_ids, id);

		number = found ? *found : 0;
	}
	return number ? &table->entries.items[number - 1] : &plane->unknown;
}

#endif
