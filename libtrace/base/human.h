/* Quantities for people to read, in tables, footers and messages. */
#ifndef BASE_HUMAN_H
#define BASE_HUMAN_H

#include "base/picos.h"

void human_time(struct buffer *out, wide_picos time); /* "12.35 ms" */
void human_bytes(struct buffer *out, int64_t bytes);  /* "1.50 MiB" */
void human_count(struct buffer *out, int64_t count);  /* "12,231" */
/* As in PyTorch's tables, which never go below microseconds: "12.346ms". */
void human_time_like_pytorch(struct buffer *out, wide_picos time);

#endif
