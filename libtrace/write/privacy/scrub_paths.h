#ifndef WRITE_PRIVACY_SCRUB_PATHS_H
#define WRITE_PRIVACY_SCRUB_PATHS_H

#include "base/buffer.h"

/*
 * Appends the text with each path of a file cut down to the file's name, and any other absolute
 * path or URL replaced. With `is_json` the text is what stands between a JSON string's quotes.
 */
void scrub_paths(struct buffer *out, struct text text, bool is_json);

#endif
