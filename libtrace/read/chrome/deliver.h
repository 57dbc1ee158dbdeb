/* Turns records into events, in file order: all that depends on what came before happens here. */
#ifndef READ_CHROME_DELIVER_H
#define READ_CHROME_DELIVER_H

#include "base/sorter.h"
#include "read/chrome/record.h"

enum {
	RECENT_TRACKS = 64
};

/* What is held back of one track, for a sink that orders ties. */
struct held_track {
	bool has_records;
	bool has_pairs;
	wide_picos latest_start;
};

/* Set `trace` and `sink`, and zero the rest. */
struct delivery {
	struct trace *trace;
	const struct sink *sink;
	uint64_t bare_spans;     /* those with no category, as XLA writes them */
	wide_picos latest_start; /* of the spans that the sink got, or 0 */
	struct track *recent[RECENT_TRACKS];
	struct sorter *held; /* see held.h */
	ARRAY(struct held_track) held_tracks;
	struct buffer scratch;
};

void delivery_begin(struct delivery *delivery);
int deliver_record(struct delivery *delivery, const struct record *record);
/* After the last record: delivers those that were held back. */
int delivery_finish(struct delivery *delivery);
void delivery_release(struct delivery *delivery);

/* Warns of each kind of repair in a set of enum json_repair. */
void note_repairs(struct trace *trace, unsigned repairs, uint64_t offset);

/* For held.c. `closing_args` are those of the E that ended a span, or NULL. */
int deliver_span(struct delivery *delivery, const struct record *record, struct track *track,
		 const struct text *closing_args);
int deliver_other(struct delivery *delivery, const struct record *record, struct track *track);

#endif
