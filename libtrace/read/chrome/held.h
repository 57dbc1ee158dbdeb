/*
 * Records that must wait for the end of the file: B and E, which pair up in order of time rather
 * than of the file, and spans whose track has no name yet. They wait on disk if they are many.
 */
#ifndef READ_CHROME_HELD_H
#define READ_CHROME_HELD_H

#include "read/chrome/deliver.h"

int held_add(struct delivery *delivery, const struct record *record, const struct track *track);
int held_deliver(struct delivery *delivery);

#endif
