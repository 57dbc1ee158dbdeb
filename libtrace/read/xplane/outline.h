/* The planes of an XSpace and where their parts lie, found by hopping over lengths. */
#ifndef READ_XPLANE_OUTLINE_H
#define READ_XPLANE_OUTLINE_H

#include "read/window.h"
#include "trace/sink.h"
#include "trace/trace.h"

/* The longest name, message or entry of metadata. A TPU op's name is its whole HLO text. */
#define XPLANE_TEXT_LIMIT (256 << 20)

struct plane_outline {
	struct extent extent;
	int64_t id;
	struct text name;
	size_t lines;
	size_t lines_before; /* in the planes before it */
	size_t event_entries;
	size_t stat_entries;
	struct process *process;
};

struct outline {
	ARRAY(struct plane_outline) planes;
};

/* It also gives each plane its process, and reports the file's errors, warnings and hostnames. */
int outline_read(struct outline *outline, struct window *window, struct trace *trace,
		 const struct sink *sink);

/* Notes that the bytes from `offset` to the end of their message are no protobuf. */
void xplane_note_broken(struct trace *trace, uint64_t offset);

#endif
