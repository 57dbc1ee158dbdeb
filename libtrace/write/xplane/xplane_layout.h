/*
 * Where the events of another format go in an XPlane: device work on the stream lines of GPU planes
 * and the rest on the host plane, for each rank. What came from XLA goes back where it was.
 */
#ifndef WRITE_XPLANE_LAYOUT_H
#define WRITE_XPLANE_LAYOUT_H

#include "base/map.h"
#include "write/export.h"

struct laid_plane {
	int64_t id;
	struct text name;
	int64_t rank;         /* or NO_NUMBER */
	const char *producer; /* NULL for XLA */
	bool lacks_device;
	uint32_t processes; /* how many its lines belong to */
	uint64_t size;      /* the writer's */
};

struct laid_line {
	uint32_t plane;
	uint32_t process; /* numbered within the plane */
	int64_t id;
	struct text name;
	int64_t timestamp_ns;
	uint64_t size; /* the writer's */
};

/* Set the first field, and zero the rest. */
struct xplane_layout {
	const struct export *export;
	ARRAY(struct laid_plane) planes;
	ARRAY(struct laid_line) lines;

	struct names plane_keys;
	struct names line_keys;
	struct names texts;
	struct map ids_taken;
	struct map line_ids;        /* by track and role */
	struct map process_numbers; /* by plane and process, plus 1 */
	uint32_t last_spare_id;
	struct buffer scratch;
};

void xplane_layout_release(struct xplane_layout *layout);

/*
 * The index of the line for an event that starts at `start`, which is not negative. `is_work` is
 * for a GPU's work and the arrows that point at it.
 */
int xplane_layout_place(struct xplane_layout *layout, const struct event *event, bool is_work,
			wide_picos start, uint32_t *line);

#endif
