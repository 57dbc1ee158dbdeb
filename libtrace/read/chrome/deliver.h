/* Turns records into events, in file order: all that depends on what came before happens here. */
#ifndef READ_CHROME_DELIVER_H
#define READ_CHROME_DELIVER_H

#include "base/pipeline.h"
#include "base/sorter.h"
#include "read/chrome/record.h"
#include "trace/sink.h"

enum {
	RECENT_TRACKS = 64
};

/* What is held back of one track, for a sink that orders ties. */
struct held_track {
	bool has_records;
	bool has_pairs;
	wide_picos latest_start;
};

/* Set `trace` and `feed`, and zero the rest. */
struct delivery {
	struct trace *trace;
	struct feed *feed;
	struct turn *turn; /* while earlier chunks may be on other threads; else NULL */
	const struct telling_arg *tellings; /* of the batch at hand */
	uint64_t bare_spans;                /* those with no category, as XLA writes them */
	wide_picos latest_start;            /* of the spans that the sink got, or 0 */
	struct track *recent[RECENT_TRACKS];
	struct sorter *held; /* see held.h */
	ARRAY(struct held_track) held_tracks;
	struct buffer scratch;
};

void delivery_begin(struct delivery *delivery);
/* Waits until the sink has had all earlier events, before a change to what they may consult. */
int delivery_catch_up(struct delivery *delivery);
/* Finds or adds it. NULL is a failure. */
struct track *delivery_track(struct delivery *delivery, struct track_id pid, struct track_id tid);
int deliver_record(struct delivery *delivery, const struct record *record);
/* After the last record: delivers those that were held back. */
int delivery_finish(struct delivery *delivery);
void delivery_release(struct delivery *delivery);

/* Warns of each kind of repair in a set of enum json_repair. */
void note_repairs(struct trace *trace, unsigned repairs, uint64_t offset);

/* `closing_args` are those of the E that ended a span, or NULL. */
int deliver_span(struct delivery *delivery, const struct record *record, struct track *track,
		 const struct text *closing_args);
int deliver_other(struct delivery *delivery, const struct record *record, struct track *track);

#endif
