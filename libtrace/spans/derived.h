/*
 * The lines that XProf draws over the streams of a GPU: steps, XLA modules, XLA ops, the
 * framework's ops and their name scopes. Each slice covers a run of work that shares one label.
 */
#ifndef SPANS_DERIVED_H
#define SPANS_DERIVED_H

#include "trace/trace.h"

struct derived_slice {
	wide_picos start;
	picos duration;
	uint32_t track; /* in trace->tracks */
	uint32_t name;  /* in derived->names */
};

/* All zeros is empty. */
struct derived {
	struct trace *trace;
	ARRAY(struct derived_slice) slices; /* outer before inner */
	struct names names;
};

/*
 * Derives from the selected device work, and adds the lines to the trace's tracks. A GPU that has
 * such lines already is left alone. It leaves the trace ready for another pass.
 */
int derived_load(struct derived *derived, struct trace *trace);
void derived_release(struct derived *derived);

struct event derived_event(const struct derived *derived, size_t index);

#endif
