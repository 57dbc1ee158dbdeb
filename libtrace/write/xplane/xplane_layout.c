#include "write/xplane/xplane_layout.h"

/* Offsets are 64 bits of picoseconds, so a track goes on in another line after 46 days. */
#define LINE_SPAN_NS ((int64_t)4000000000000000)
#define SPARE_IDS_FROM 1000000
/* The owner of the ids of device planes. Those of lines are owned by their plane. */
#define DEVICE_PLANES UINT32_MAX

enum role {
	ROLE_XLA,
	ROLE_HOST,
	ROLE_STREAM,
	ROLE_BESIDE_STREAM,
};

void xplane_layout_release(struct xplane_layout *layout)
{
	array_release(&layout->planes);
	array_release(&layout->lines);
	names_release(&layout->plane_keys);
	names_release(&layout->line_keys);
	names_release(&layout->texts);
	map_release(&layout->ids_taken);
	map_release(&layout->line_ids);
	map_release(&layout->process_numbers);
	buffer_release(&layout->scratch);
}

static enum role role_of(const struct xplane_layout *layout, const struct event *event,
			 bool is_work)
{
	if (event->flags & EVENT_XLA)
		return ROLE_XLA;
	if (is_work)
		return ROLE_STREAM;
	return export_device(layout->export, event->track->process) == NO_NUMBER
		       ? ROLE_HOST
		       : ROLE_BESIDE_STREAM;
}

static int intern_scratch(struct xplane_layout *layout, struct names *names, uint32_t *index)
{
	struct error *error = layout->export->trace->error;

	if (layout->scratch.failed)
		return fail_memory(error);
	return names_intern(names, buffer_text(&layout->scratch), index, error);
}

/* Leaves `id` as it is if its low 32 bits, which are all that viewers go by, are still free. */
static int claim_id(struct xplane_layout *layout, uint32_t owner, int64_t *id)
{
	for (;; *id = SPARE_IDS_FROM + ++layout->last_spare_id) {
		if (*id == NO_NUMBER)
			continue;

		uint64_t *users =
			map_insert(&layout->ids_taken, (uint64_t)owner << 32 | (uint32_t)*id);

		if (!users)
			return fail_memory(layout->export->trace->error);
		if (!(*users)++)
			return 0;
	}
}

static void add_plane_name(struct buffer *out, const struct process *process, enum role role,
			   int64_t device)
{
	/* A merge puts the rank before it. */
	const char *slash = process->rank != NO_NUMBER ? text_find(process->name, "/") : NULL;

	if (role == ROLE_XLA)
		buffer_add_text(out, slash ? text_between(slash, text_end(process->name))
					   : process->name);
	else if (role == ROLE_HOST)
		buffer_add_string(out, "/host:CPU");
	else
		buffer_printf(out, "/device:GPU:%lld", device == NO_NUMBER ? 0 : (long long)device);
}

static int find_plane(struct xplane_layout *layout, const struct process *process, enum role role,
		      uint32_t *index)
{
	const struct trace *trace = layout->export->trace;
	int64_t device = export_device(layout->export, process);
	struct laid_plane plane = {
		.rank = process->rank != NO_NUMBER ? process->rank : trace->rank,
		.producer = role == ROLE_XLA ? NULL : export_producer(layout->export, process),
		.lacks_device = role == ROLE_STREAM && device == NO_NUMBER,
	};
	/* Where several processes launch work, each has its own "GPU 0". */
	bool stands_alone = device != NO_NUMBER && layout->export->launchers > 1;
	int64_t key[] = { plane.rank, plane.lacks_device,
			  stands_alone ? process->index : NO_NUMBER };

	layout->scratch.size = 0;
	buffer_add(&layout->scratch, key, sizeof(key));
	add_plane_name(&layout->scratch, process, role, device);

	int is_new = intern_scratch(layout, &layout->plane_keys, index);

	if (is_new <= 0)
		return is_new;
	plane.name = text_from(names_text(&layout->plane_keys, *index), sizeof(key));
	if (text_starts(plane.name, "/device:")) {
		plane.id = device == NO_NUMBER ? 0 : device;
		if (claim_id(layout, DEVICE_PLANES, &plane.id) < 0)
			return -1;
	}
	return array_push(&layout->planes, plane) ? 0 : fail_memory(trace->error);
}

static int64_t stream_of(const struct track *track)
{
	if (track->process->stream != NO_NUMBER)
		return track->process->stream;
	return track->stream != NO_NUMBER ? track->stream : track->tid.number;
}

static void add_line_name(struct buffer *out, const struct track *track, enum role role)
{
	if (role == ROLE_STREAM && stream_of(track) >= 0) {
		buffer_printf(out, "Stream #%lld", (long long)stream_of(track));
		return;
	}
	if (role == ROLE_STREAM) {
		buffer_add_string(out, "Stream of ");
	} else if (role == ROLE_BESIDE_STREAM) {
		buffer_add_string(out, "Annotations of ");
	} else if (role == ROLE_HOST && !track->name.size) {
		export_add_label(out, track->process->name, track->process->pid);
		buffer_add_byte(out, '/');
	}
	export_add_label(out, track->name, track->tid);
}

static int number_process(struct xplane_layout *layout, const struct process *process,
			  struct laid_line *line)
{
	uint64_t *number =
		map_insert(&layout->process_numbers, (uint64_t)line->plane << 32 | process->index);

	if (!number)
		return fail_memory(layout->export->trace->error);
	if (!*number)
		*number = ++layout->planes.items[line->plane].processes;
	line->process = (uint32_t)*number - 1;
	return 0;
}

static int add_line(struct xplane_layout *layout, const struct track *track, enum role role,
		    int64_t timestamp_ns)
{
	struct laid_line line = { .timestamp_ns = timestamp_ns };
	uint64_t *earlier = map_insert(&layout->line_ids, (uint64_t)track->index << 32 | role);
	uint32_t name;

	if (!earlier)
		return fail_memory(layout->export->trace->error);
	if (find_plane(layout, track->process, role, &line.plane) < 0 ||
	    number_process(layout, track->process, &line) < 0)
		return -1;
	if (*earlier) {
		line.id = layout->lines.items[*earlier - 1].id;
	} else {
		line.id = role == ROLE_STREAM          ? stream_of(track)
			  : role == ROLE_BESIDE_STREAM ? NO_NUMBER
						       : track->tid.number;
		if (claim_id(layout, line.plane, &line.id) < 0)
			return -1;
	}
	*earlier = layout->lines.count + 1;
	layout->scratch.size = 0;
	add_line_name(&layout->scratch, track, role);
	if (intern_scratch(layout, &layout->texts, &name) < 0)
		return -1;
	line.name = names_text(&layout->texts, name);
	return array_push(&layout->lines, line) ? 0 : fail_memory(layout->export->trace->error);
}

int xplane_layout_place(struct xplane_layout *layout, const struct event *event, bool is_work,
			wide_picos start, uint32_t *line)
{
	const picos line_span = LINE_SPAN_NS * PICOS_PER_NS;
	int64_t timestamp_ns = start < line_span ? 0 : (int64_t)(start / line_span) * LINE_SPAN_NS;
	enum role role = role_of(layout, event, is_work);
	int64_t key[] = { event->track->index, role, timestamp_ns };
	int is_new =
		names_intern(&layout->line_keys, (struct text){ (const char *)key, sizeof(key) },
			     line, event->trace->error);

	return is_new <= 0 ? is_new : add_line(layout, event->track, role, timestamp_ns);
}
