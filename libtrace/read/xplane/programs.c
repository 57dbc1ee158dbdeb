#include "read/xplane/programs.h"

#include "base/wire.h"
#include "base/xplane_tags.h"

/* From XLA's HloProto down to an instruction's OpMetadata. */
#define PROTO_MODULE WIRE_TAG(1, WIRE_BYTES)
#define MODULE_COMPUTATION WIRE_TAG(3, WIRE_BYTES)
#define COMPUTATION_INSTRUCTION WIRE_TAG(2, WIRE_BYTES)
#define INSTRUCTION_NAME WIRE_TAG(1, WIRE_BYTES)
#define INSTRUCTION_METADATA WIRE_TAG(7, WIRE_BYTES)
#define METADATA_OP_NAME WIRE_TAG(2, WIRE_BYTES)

/* A program only adds names to events, so whatever is broken in it is passed over. */
static bool next_member(struct wire *wire, uint32_t tag, struct text *bytes)
{
	struct wire_field field;

	while (!wire->broken && wire_next(wire, &field)) {
		if (field.tag == tag) {
			*bytes = field.bytes;
			return true;
		}
	}
	return false;
}

static struct text member(struct text message, uint32_t tag)
{
	struct wire wire = wire_over(message);
	struct text bytes = TEXT("");

	next_member(&wire, tag, &bytes);
	return bytes;
}

static int report_module(struct text name, struct text module, const struct sink *sink)
{
	struct wire computations = wire_over(module);
	struct text computation;
	struct text instruction;

	while (next_member(&computations, MODULE_COMPUTATION, &computation)) {
		struct wire instructions = wire_over(computation);

		while (next_member(&instructions, COMPUTATION_INSTRUCTION, &instruction)) {
			struct text op = member(instruction, INSTRUCTION_NAME);
			struct text path =
				member(member(instruction, INSTRUCTION_METADATA), METADATA_OP_NAME);

			if (sink->op_path(sink->context, name, op, path) < 0)
				return -1;
		}
	}
	return 0;
}

/* The program is the one stat that holds bytes. */
static int report_program(struct text metadata, const struct sink *sink)
{
	struct text name = member(metadata, XMETADATA_NAME);
	struct wire stats = wire_over(metadata);
	struct text stat;

	while (next_member(&stats, XMETADATA_STAT, &stat))
		if (report_module(name, member(member(stat, XSTAT_BYTES), PROTO_MODULE), sink) < 0)
			return -1;
	return 0;
}

int programs_report(const struct plane_outline *outline, struct window *window, struct trace *trace,
		    const struct sink *sink)
{
	struct extent rest = outline->extent;
	struct located_field field;
	struct text entry;
	int status;

	if (!sink->op_path || !text_is(outline->name, "/host:metadata"))
		return 0;
	while ((status = window_next(window, &rest, &field, trace->error)) > 0) {
		if (field.tag != XPLANE_EVENT_METADATA || field.payload.cut ||
		    extent_size(field.payload) > XPLANE_TEXT_LIMIT)
			continue;
		if (window_payload(window, &field, XPLANE_TEXT_LIMIT, &entry, trace->error) < 0 ||
		    report_program(member(entry, XENTRY_VALUE), sink) < 0)
			return -1;
	}
	return status;
}
