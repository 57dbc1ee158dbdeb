/* The compiled programs that an XPlane carries as metadata. */
#ifndef READ_XPLANE_PROGRAMS_H
#define READ_XPLANE_PROGRAMS_H

#include "read/xplane/outline.h"

/* Gives the sink's `op_path` each instruction, if it has that and the plane holds programs. */
int programs_report(const struct plane_outline *outline, struct window *window, struct trace *trace,
		    const struct sink *sink);

#endif
