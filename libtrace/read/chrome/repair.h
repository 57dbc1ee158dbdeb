/* Finding the one reading of a damaged event that makes it a sound event again. */
#ifndef READ_CHROME_REPAIR_H
#define READ_CHROME_REPAIR_H

#include "read/chrome/record.h"
#include "read/json/mend.h"

/*
 * Mends the event at `at` into `record`, whose text goes into `arena`, and sets `*after` past it.
 * Without `try_quotes` it makes only the repairs that need no search.
 * Whatever it returns holds only if mender->hit_end is clear, or no more text will come.
 */
enum record_status repair_event(struct mender *mender, const char *at, bool try_quotes,
				struct record *record, struct arena *arena, const char **after);

#endif
