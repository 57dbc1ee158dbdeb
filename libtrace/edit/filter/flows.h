/* The flows whose two ends lie in spans that are kept, found in bounded memory. */
#ifndef EDIT_FILTER_FLOWS_H
#define EDIT_FILTER_FLOWS_H

#include "base/sorter.h"
#include "base/spool.h"
#include "trace/trace.h"

struct flow_span {
	wide_picos start;
	picos duration;
	uint32_t track;
	uint32_t is_kept;
};

/* Set `error`, and zero the rest. */
struct flows {
	struct error *error;
	struct flow_span last;
	struct spool spans;
	struct sorter *unbound; /* ends whose span is not known yet, by track and time */
	struct sorter *chains;  /* the others, by flow */
	struct names families;
	struct buffer scratch;
};

typedef int flow_writer(void *context, struct text json);

/* Give both in file order: every span that can hold a flow, and every end of a flow. */
int flows_add_span(struct flows *flows, const struct event *span, bool is_kept);
int flows_add_end(struct flows *flows, const struct event *event, struct text json);

/* Once, after all were added. */
int flows_write(struct flows *flows, flow_writer *write, void *context);
void flows_release(struct flows *flows);

#endif
