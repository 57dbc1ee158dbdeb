/*
 * A producer writes nearly all its events in a few shapes: the same bytes around a name, two times
 * and some values. Once record_parse() has read an event, others of its shape are read by comparing
 * those bytes. Anything else is left to record_parse(), which alone judges damage.
 */
#ifndef READ_CHROME_SHAPES_H
#define READ_CHROME_SHAPES_H

#include "read/chrome/record.h"

/* The most values that a shape has. */
#define SHAPE_VALUES_MAX 64

/* Shapes that begin alike share those parts, as a tree. All zeros is empty. */
struct shapes {
	struct shape_part *first;
	size_t part_count;
	struct arena arena;
};

/* From a record that needed no repair. A shape that it cannot learn is only slower to read. */
void shapes_learn(struct shapes *shapes, const struct record *record,
		  const struct record_filter *filter);
/*
 * False, or it fills the record as record_parse() would, but for `offset`. `at` is an opening brace
 * in padded text, and `tellings` has room for SHAPE_VALUES_MAX.
 */
bool shapes_read(struct shapes *shapes, const char *at, const struct record_filter *filter,
		 struct record *record, struct telling_arg *tellings);
void shapes_release(struct shapes *shapes);

#endif
