/* The compiled programs that an XPlane carries, which say what op each HLO instruction is for. */
#ifndef READ_XPLANE_PROGRAMS_H
#define READ_XPLANE_PROGRAMS_H

#include "read/xplane/outline.h"
#include "trace/facts.h"
#include "trace/sink.h"

#define NO_INSTRUCTION UINT32_MAX
#define NO_MODULE UINT32_MAX
#define FACTS_OF_PLACE (FACT(MODULE) | FACT(PROGRAM) | FACT(HLO_OP) | FACT(CORRELATION))

struct instruction {
	struct text op; /* the framework's path, else the instruction's name */
	name_number op_number;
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
};

/* It ignores a plane that holds no programs. */
int programs_load(struct programs *programs, const struct plane_outline *outline,
		  struct window *window, struct trace *trace, const struct sink *sink);
void programs_release(struct programs *programs);

/* What the arguments of a kernel say of its place in a program. */
struct kernel_place {
	struct instruction *named; /* by its own name if it is in a graph; may be NULL */
	int64_t correlation;
	uint32_t module; /* or NO_MODULE */
	bool is_in_graph;
};

/* The places that one job has looked up lately. All zeros is empty. */
struct place_cache {
	struct cached_place {
		int64_t key[4];
		struct kernel_place place;
	} slots[2048];
	struct buffer key;
};

/* Safe on many threads. */
int programs_place(const struct programs *programs, struct place_cache *cache,
		   const struct event *work, struct kernel_place *place);
/* Takes each line's work in order. NULL if no program says more than the event does. */
struct instruction *programs_find_op(struct programs *programs, const struct track *track,
				     const struct kernel_place *place);

/* Leaves in `key` what `keys` would hold for an instruction or its kernel. */
void programs_spell_key(struct buffer *key, uint32_t module, struct text name);

#endif
