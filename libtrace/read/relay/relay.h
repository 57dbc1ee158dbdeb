/* For readers whose records are not yet events: it makes their tracks, and takes each to the sink.
 */
#ifndef READ_RELAY_RELAY_H
#define READ_RELAY_RELAY_H

#include "base/map.h"
#include "read/category.h"
#include "trace/sink.h"

#define ITEM_ARGS_MAX 20

/* A stream for work that names none. */
#define NO_STREAM (-1)

/*
 * Set `trace` and `feed.sink`, and zero the rest. An owner is a recorded process, by any number
 * that tells it from the others in the file.
 */
struct relay {
	struct trace *trace;
	struct feed feed;
	struct map owners; /* of each process, by its index */
	struct json_t *devices;
	struct buffer scratch;
	struct recent_track {
		int64_t key[3];
		struct track *track;
	} recent[16];
};

/* A record. Either time may be NO_NUMBER, which is damage unless it has EVENT_UNTIMED. */
struct item {
	const struct category *category; /* NULL for an instant */
	struct text name;
	name_number *name_number; /* optional */
	struct track *track;
	int64_t start_ns;
	int64_t end_ns;
	uint64_t offset;
	unsigned flags;
	size_t arg_count;
	struct arg args[ITEM_ARGS_MAX];
};

extern const struct cause cause_bad_record;

/* It leaves the room for arguments alone. */
static inline void item_begin(struct item *item, const struct category *category, uint64_t offset)
{
	memset(item, 0, offsetof(struct item, args));
	item->category = category;
	item->offset = offset;
}

static inline void item_add(struct item *item, struct arg arg)
{
	if (item->arg_count < ITEM_ARGS_MAX)
		item->args[item->arg_count++] = arg;
}

/* These add nothing for NO_NUMBER or empty text. */
static inline void item_add_number(struct item *item, const char *key, int64_t number)
{
	if (number != NO_NUMBER)
		item_add(item,
			 (struct arg){ .key = text_of(key), .type = ARG_INT, .integer = number });
}

static inline void item_add_text(struct item *item, const char *key, struct text text)
{
	if (text.size)
		item_add(item,
			 (struct arg){ .key = text_of(key), .type = ARG_STRING, .text = text });
}

/* The grid and the block, both in threads if `in_threads`. */
void item_add_grid(struct item *item, const int64_t grid[3], const int64_t block[3],
		   bool in_threads);

/* For struct format. */
int item_each_arg(const struct event *event, arg_visitor *visit, void *context);

/* Says whose a process is, if no other function here has made it. */
int relay_own(struct relay *relay, const struct process *process, int64_t owner);

/* NULL is a failure. A thread and its process have no names until the caller gives them. */
struct track *relay_thread(struct relay *relay, int64_t owner, int64_t pid, int64_t tid);
struct track *relay_stream(struct relay *relay, int64_t owner, int64_t device, int64_t stream);

static inline bool relay_wants(const struct relay *relay, unsigned kinds)
{
	return (relay->feed.sink->kinds & kinds) || relay->feed.sink->checks_all;
}

/* It fails if the item has no track. */
int relay_item(struct relay *relay, const struct item *item);
/* For an event that has its kind and times. */
int relay_event(struct relay *relay, struct event *event);

/* A member of the header, or with a process, one of its stats. JSON must be valid and padded. */
int relay_header(struct relay *relay, const struct process *process, const struct arg *arg);
/* For the header. A number that is not positive is left out. */
int relay_describe_device(struct relay *relay, const struct hardware *device);

/* Once all is read. If several owners have device work, each becomes a rank. */
int relay_finish(struct relay *relay);
void relay_release(struct relay *relay);

#endif
