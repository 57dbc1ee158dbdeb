/*
 * Records that must wait for the end of the file: B and E, which pair up in order of time rather
 * than of the file, and spans whose track has no name yet. They wait on disk if they are many.
 */
#ifndef READ_CHROME_HELD_H
#define READ_CHROME_HELD_H

#include "read/chrome/deliver.h"

int held_add(struct delivery *delivery, const struct record *record, const struct track *track);
int held_deliver(struct delivery *delivery);

static inline bool held_has_any(const struct delivery *delivery, const struct track *track)
{
	return track->index < delivery->held_tracks.count &&
	       delivery->held_tracks.items[track->index].has_records;
}

/* Whether a span must wait too, lest it come before a held one with the same times. */
static inline bool held_may_tie(const struct delivery *delivery, const struct record *span,
				const struct track *track)
{
	return held_has_any(delivery, track) &&
	       span->start <= delivery->held_tracks.items[track->index].latest_start;
}

#endif
