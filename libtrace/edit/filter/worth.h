/*
 * The order in which --max-size leaves events out. An event is worth its duration, but the launch
 * of some device work, and all around that launch, are worth more than the work.
 */
#ifndef EDIT_FILTER_WORTH_H
#define EDIT_FILTER_WORTH_H

#include "spans/store.h"

/* All zeros takes each event by its duration. */
struct worths {
	struct store store;
	picos *of_span;
};

/* One pass. Release them even if this fails. */
int worths_find(struct worths *worths, struct trace *trace);
picos worth_of(const struct worths *worths, const struct event *event);
void worths_release(struct worths *worths);

#endif
