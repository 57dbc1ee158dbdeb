#include "edit/filter/xplane_mend.h"

#include "base/hlo_tags.h"
#include "base/wire_write.h"
#include "base/xplane_tags.h"
#include "write/escape.h"

/* What a field holds, if not one of enum xplane_message. */
enum {
	OPAQUE = -1,
	STRING = -2,
	NUMBERS = -3,
};

static int content_of(enum xplane_message message, uint32_t tag)
{
	static const struct {
		enum xplane_message message;
		uint32_t tag;
		int content;
	} fields[] = {
		{ MESSAGE_EVENT, XEVENT_STAT, MESSAGE_STAT },
		{ MESSAGE_STAT, XSTAT_STRING, STRING },
		{ MESSAGE_LINE, XLINE_EVENT, MESSAGE_EVENT },
		{ MESSAGE_LINE, XLINE_NAME, STRING },
		{ MESSAGE_LINE, XLINE_DISPLAY_NAME, STRING },
		{ MESSAGE_PLANE, XPLANE_NAME, STRING },
		{ MESSAGE_PLANE, XPLANE_EVENT_METADATA, MESSAGE_EVENT_ENTRY },
		{ MESSAGE_PLANE, XPLANE_STAT_METADATA, MESSAGE_STAT_ENTRY },
		{ MESSAGE_PLANE, XPLANE_STAT, MESSAGE_STAT },
		{ MESSAGE_EVENT_ENTRY, XENTRY_VALUE, MESSAGE_EVENT_METADATA },
		{ MESSAGE_EVENT_METADATA, XMETADATA_NAME, STRING },
		{ MESSAGE_EVENT_METADATA, XMETADATA_DISPLAY_NAME, STRING },
		{ MESSAGE_EVENT_METADATA, XMETADATA_STAT, MESSAGE_STAT },
		{ MESSAGE_EVENT_METADATA, XMETADATA_CHILD_IDS, NUMBERS },
		{ MESSAGE_STAT_ENTRY, XENTRY_VALUE, MESSAGE_STAT_METADATA },
		{ MESSAGE_STAT_METADATA, XMETADATA_NAME, STRING },
		{ MESSAGE_STAT_METADATA, XMETADATA_DESCRIPTION, STRING },
		{ MESSAGE_SPACE, XSPACE_ERROR, STRING },
		{ MESSAGE_SPACE, XSPACE_WARNING, STRING },
		{ MESSAGE_SPACE, XSPACE_HOSTNAME, STRING },
		{ MESSAGE_PROGRAM_STAT, XSTAT_BYTES, MESSAGE_PROGRAM },
		{ MESSAGE_PROGRAM, PROTO_MODULE, MESSAGE_MODULE },
		{ MESSAGE_MODULE, MODULE_COMPUTATION, MESSAGE_COMPUTATION },
		{ MESSAGE_MODULE, MODULE_SCHEDULE, MESSAGE_SCHEDULE },
		{ MESSAGE_COMPUTATION, COMPUTATION_INSTRUCTION, MESSAGE_INSTRUCTION },
		{ MESSAGE_INSTRUCTION, INSTRUCTION_NAME, STRING },
		{ MESSAGE_INSTRUCTION, INSTRUCTION_METADATA, MESSAGE_OP },
		{ MESSAGE_OP, METADATA_OP_NAME, STRING },
		{ MESSAGE_OP, METADATA_TWIN_NAME, STRING },
		{ MESSAGE_SCHEDULE, SCHEDULE_ENTRY, MESSAGE_SEQUENCE_ENTRY },
		{ MESSAGE_SEQUENCE_ENTRY, XENTRY_VALUE, MESSAGE_SEQUENCE },
		{ MESSAGE_SEQUENCE, SEQUENCE_IDS, NUMBERS },
	};

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (fields[i].message == message && fields[i].tag == tag)
			return fields[i].content;
	return OPAQUE;
}

/* Host names and the profiler's free text go, but a reader must still learn of a loss. */
static void scrub_space_field(struct buffer *out, const struct wire_field *field)
{
	if ((field->tag == XSPACE_ERROR || field->tag == XSPACE_WARNING) &&
	    text_find(field->bytes, "dropped"))
		wire_put_bytes(out, field->tag >> 3, TEXT("events were dropped"));
}

static bool is_environment(const struct plane_environment *plane, enum xplane_message message,
			   int content, struct text bytes)
{
	if (content == MESSAGE_STAT_ENTRY)
		return plane_environment_is_entry(plane, bytes);
	if (content == MESSAGE_STAT && message == MESSAGE_PLANE)
		return plane_environment_is_stat(plane, SUBJECT_JOB, bytes);
	return content == MESSAGE_STAT && plane->is_named &&
	       plane_environment_is_stat(plane, SUBJECT_EVENT, bytes);
}

/* NOLINTNEXTLINE(misc-no-recursion): no message of the schema can hold itself */
void xplane_mend(struct buffer *out, struct text fields, enum xplane_message message,
		 const struct mending *how)
{
	struct scrubber *scrubber = how->scrubber;
	struct wire wire = wire_over(fields);
	struct wire_field field;

	for (const char *at = wire.at; wire_next(&wire, &field); at = wire.at) {
		int content =
			(field.tag & 7) == WIRE_BYTES ? content_of(message, field.tag) : NUMBERS;

		if (is_environment(how->environment, message, content, field.bytes))
			continue;
		if (how->keeps_op_names && message == MESSAGE_EVENT_METADATA &&
		    content == MESSAGE_STAT &&
		    text_is(plane_environment_key(how->environment, field.bytes), "Hlo Proto"))
			content = MESSAGE_PROGRAM_STAT;
		if (content == NUMBERS || (content == OPAQUE && !how->drops_opaque)) {
			buffer_add_text(out, text_between(at, wire.at));
		} else if (scrubber && message == MESSAGE_SPACE) {
			scrub_space_field(out, &field);
		} else if (content != OPAQUE) {
			size_t opened = wire_open(out, field.tag >> 3);

			if (content != STRING)
				xplane_mend(out, field.bytes, (enum xplane_message)content, how);
			else if (scrubber && message == MESSAGE_STAT)
				scrub_value(scrubber, out, field.bytes);
			else if (scrubber)
				scrub_text(scrubber, out, field.bytes);
			else
				escape_utf8(out, field.bytes);
			wire_close(out, opened);
		}
	}
}
