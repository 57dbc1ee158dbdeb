/* The sizes in an HLO instruction. They are -1 if they are unknown or too large. */
#ifndef READ_XPLANE_HLO_SHAPES_H
#define READ_XPLANE_HLO_SHAPES_H

#include "base/buffer.h"
#include "base/hlo_tags.h"
#include "trace/dtype.h"

/* Of a tuple, these three are those of its first array. */
enum dtype hlo_dtype(struct text shape);
int64_t hlo_elements(struct text shape);
int64_t hlo_dimension(struct text shape, uint64_t index);
/* Of a tuple's arrays together, but for the last if `less_scratch` and there are several. */
int64_t hlo_bytes(struct text shape, bool less_scratch);
/* "[8, 16]" */
void hlo_spell_shape(struct buffer *out, struct text shape);

/* The members of a collective's group; 0 if it does not say. */
int64_t hlo_group_size(struct text instruction);

#endif
