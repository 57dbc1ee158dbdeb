/* What a trace says of the machine and the compiled programs that its events ran in. */
#ifndef TRACE_SETTING_H
#define TRACE_SETTING_H

#include "base/buffer.h"
#include "base/names.h"
#include "trace/records.h"

/* The keys under which copies keep these. */
#define PROGRAMS_KEY "xlaPrograms"
#define DEVICES_KEY "deviceProperties"

#define DEVICES_MAX 4096

struct process;
struct trace;

/* One device. Its numbers are 0 unless they were recorded. */
struct hardware {
	const struct process
		*process; /* that stands for it; if NULL, the next two tell which it is */
	int64_t rank;     /* or NO_NUMBER */
	int64_t device;
	struct text name;
	int64_t major; /* of its architecture's version */
	int64_t minor;
	int64_t cores;
	int64_t memory_bytes;
	int64_t bytes_per_s;
	int64_t flops_per_s; /* of matrix work on 16 bits */
};

/* One that a kernel can run. */
struct program_op {
	uint32_t name;
	struct cost cost; /* its bytes are -1 if it is not known */
	struct transfer transfer;
};

/* What fills the one block that a program takes for its temporaries, when that is fullest. */
struct block_part {
	int64_t block_bytes;
	uint32_t program; /* these two are texts */
	uint32_t owner;
	int64_t bytes;
};

/* All zeros is empty. Only a pass whose sink `reads_setting` fills it. */
struct setting {
	ARRAY(struct hardware) devices;
	struct names op_keys;
	ARRAY(struct program_op) ops;
	ARRAY(struct block_part) block_parts; /* those of a program are in a row */
	struct buffer programs; /* all that as JSON, for a copy; see mltrace-formats(7) */
};

void setting_release(struct setting *setting);

/* NULL if the trace does not say. `process` is that of some of its work, and may be the host's. */
const struct hardware *setting_hardware(const struct trace *trace, const struct process *process,
					int64_t device);

/* Turns a kernel's FACT_HLO_OP into the name of its instruction. True if it ran in a CUDA graph. */
bool instruction_of_kernel(struct text *op, struct text kernel);
/* Makes `key` a program's name, "jit_f(12)". `id` may be NO_NUMBER. */
void program_key_begin(struct buffer *key, struct text module, int64_t id);
/* Appends an op's key to that. A kernel may spell the op's name. */
void setting_add_op_key(struct buffer *key, struct text op);

#endif
