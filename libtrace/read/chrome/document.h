/*
 * The JSON around and between the events, read in order from pieces of any size. This is the
 * authority on what a file holds; other threads only run ahead of it.
 */
#ifndef READ_CHROME_DOCUMENT_H
#define READ_CHROME_DOCUMENT_H

#include "read/chrome/batch.h"
#include "read/chrome/deliver.h"

#define LIST_KEY "\"traceEvents\""

enum place {
	PLACE_START,
	PLACE_MEMBERS, /* in the outer object, between members */
	PLACE_BULK,    /* in a member too large to keep */
	PLACE_EVENTS,  /* in the list, between events */
	PLACE_LOST,    /* after something unreadable, looking for an event */
	PLACE_END,
};

enum container {
	CONTAINER_OBJECT,
	CONTAINER_ARRAY,
	CONTAINER_NONE, /* one event after another, as jq prints them */
};

struct document {
	struct trace *trace;
	struct delivery delivery;
	struct record_filter filter;
	struct batch batch;

	enum place place;
	enum container container;
	bool is_trace;          /* it has shown a list of events, or an event */
	bool has_other_objects; /* in the list, before any event */
	bool list_ended;        /* so an event or a list from here on is a second writer's */
	bool needs_comma;       /* before the next event */
	bool has_comma;         /* since the last */
	bool lost_events;       /* in PLACE_LOST: the damage is among the events */
	uint64_t lost_at;
	uint64_t losses;
	struct buffer key;
	struct buffer early_members; /* kept from the sink until `is_trace` */

	size_t bulk_depth;
	bool bulk_quoted;
	bool bulk_escaped;
};

void document_init(struct document *document, struct trace *trace, struct feed *feed);
void document_release(struct document *document);

/*
 * Reads as much of a piece as can be judged, and sets `*rest` to what must be given again with
 * more. Returns 1 if it stopped at `limit` because an event begins there; else 0 or -1.
 */
int document_read(struct document *document, const struct piece *piece, const char *limit,
		  const char **rest);

/* Takes the events of a batch that began where the document stands. */
int document_take(struct document *document, const struct batch *batch);
/* The same, but leaves its records for the caller to deliver. */
int document_pass(struct document *document, const struct batch *batch);

/* After the last piece. `size` is the file's. */
int document_finish(struct document *document, uint64_t size, bool stream_was_cut);

#endif
