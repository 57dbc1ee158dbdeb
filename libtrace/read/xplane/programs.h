/* The compiled programs that an XPlane carries, which say what op each HLO instruction is for. */
#ifndef READ_XPLANE_PROGRAMS_H
#define READ_XPLANE_PROGRAMS_H

#include "read/xplane/outline.h"
#include "trace/details.h"

#define NO_INSTRUCTION UINT32_MAX

struct instruction {
	uint32_t op; /* in `texts`: the framework's path, else the instruction's name */
	bool has_path;
	uint32_t position; /* in its program's schedule */
	/* Identical fusions share one kernel. These list them, in the order of the schedule. */
	uint32_t first_twin;
	uint32_t next_twin;
	uint64_t last_launch; /* the last run of a graph in which it was met */
};

/* All zeros is empty. */
struct programs {
	struct names modules; /* "jit_f(12)" */
	struct names keys; /* a module's number, then an instruction's name as a kernel spells it */
	ARRAY(struct instruction) instructions; /* by key */
	struct names texts;
	struct buffer key;
	/* How far the kernels so far have come. */
	const struct track *track;
	uint32_t module;
	uint32_t position;
	int64_t correlation;
	uint64_t launches;
	struct details details;
};

/* It ignores a plane that holds no programs. */
int programs_load(struct programs *programs, const struct plane_outline *outline,
		  struct window *window, struct trace *trace);
void programs_release(struct programs *programs);

/* Takes each line's events in order. `op` is empty if no program says more than the event. */
int programs_find_op(struct programs *programs, const struct event *event, struct text *op);

/* Leaves in `key` what `keys` would hold for an instruction or its kernel. */
void programs_spell_key(struct programs *programs, uint32_t module, struct text name);

#endif
