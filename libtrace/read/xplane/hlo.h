/* What a compiled program says of its instructions' costs, and of its block of temporaries. */
#ifndef READ_XPLANE_HLO_H
#define READ_XPLANE_HLO_H

#include <jansson.h>

#include "base/hlo_tags.h"
#include "base/utf8.h"
#include "trace/trace.h"

/* Adds an HloProto to trace->setting. */
int hlo_describe(struct trace *trace, struct text name, struct text proto);

/* It adds members to a program's JSON, and is false if memory is short. */
bool hlo_add_ops(json_t *program, struct text message);

/* It takes over the value, and is false if that is NULL. */
static inline bool hlo_set(json_t *object, const char *key, json_t *value)
{
	return json_object_set_new(object, key, value) == 0;
}

static inline bool hlo_is_text(struct text text)
{
	return utf8_is_valid(text) && !memchr(text.data, 0, text.size);
}

static inline json_t *hlo_string(struct text text)
{
	return hlo_is_text(text) ? json_stringn(text.data, text.size) : json_string("");
}

#endif
