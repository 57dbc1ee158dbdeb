/* Long names, shortened to one width in such a way that different names still look different. */
#ifndef WRITE_ELIDE_H
#define WRITE_ELIDE_H

#include "base/names.h"

#define ELIDE_WIDTH_MIN 12

/* All zeros to begin with. */
struct elision {
	struct names whole; /* intern every name here first: valid UTF-8, safe for a terminal */
	struct names shown;
	ARRAY(struct elided) items; /* in step with `whole` */
	struct arena arena;
};

/* `width` is at least ELIDE_WIDTH_MIN. */
int elision_run(struct elision *elision, size_t width, struct error *error);
struct text elision_text(const struct elision *elision, uint32_t id);
void elision_release(struct elision *elision);

/* How many cells of a terminal valid UTF-8 takes, if the thread's locale is a Unicode one. */
size_t terminal_width(struct text text);

#endif
