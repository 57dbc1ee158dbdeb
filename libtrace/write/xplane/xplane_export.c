/*
 * An XPlane from the events of another format. Planes and lines are preceded by their sizes, so
 * events and metadata are encoded, sorted into their order in the file, and then written.
 */
#include <inttypes.h>

#include "base/sorter.h"
#include "base/xplane_tags.h"
#include "trace/losses.h"
#include "write/escape.h"
#include "write/proto_string.h"
#include "write/xplane/xplane_layout.h"
#include "write/xplane/xplane_stats.h"

/* Past this the known names are forgotten, and get new ids if they come again. */
#define KNOWN_BYTES ((size_t)16 << 20)
#define KNOWN_OVERHEAD 48
/* In place of a line's index: the plane's own fields, which follow its lines. */
#define AFTER_LINES UINT32_MAX
#define FIELD(tag) ((uint32_t)(tag) >> 3)

struct xplane_writer {
	struct export *export;
	struct error *error;
	struct sorter *sorter;
	struct xplane_layout layout;
	struct xplane_stats stats;

	struct names known; /* metadata, by plane, table and content */
	size_t known_bytes;
	uint64_t forgotten; /* ids given out before those in `known` */

	uint32_t plane; /* of the event at hand */
	struct buffer event;
	struct buffer entry;
	struct buffer key;
};

static int keep(struct xplane_writer *writer, uint32_t line, struct sort_key key,
		const struct buffer *field)
{
	if (field->failed)
		return fail_memory(writer->error);
	if (line == AFTER_LINES)
		writer->layout.planes.items[writer->plane].size += field->size;
	else
		writer->layout.lines.items[line].size += field->size;
	key.group = (uint64_t)writer->plane << 32 | line;
	return sorter_add(writer->sorter, key, field->data, field->size, writer->error);
}

/* The id of some metadata in one of the plane's two tables. 1 if it is new, 0 or -1. */
static int find_id(struct xplane_writer *writer, uint32_t table, struct text name,
		   struct text category, uint64_t *id)
{
	uint64_t head[] = { (uint64_t)writer->plane << 32 | table, name.size };
	uint32_t number = 0;

	if (writer->known_bytes > KNOWN_BYTES) {
		writer->forgotten += names_count(&writer->known);
		writer->known_bytes = 0;
		names_release(&writer->known);
	}
	writer->key.size = 0;
	buffer_add(&writer->key, head, sizeof(head));
	buffer_add_text(&writer->key, name);
	buffer_add_text(&writer->key, category);

	int is_new = writer->key.failed ? fail_memory(writer->error)
					: names_intern(&writer->known, buffer_text(&writer->key),
						       &number, writer->error);

	if (is_new > 0)
		writer->known_bytes += writer->key.size + KNOWN_OVERHEAD;
	*id = writer->forgotten + number + 1;
	return is_new;
}

static void put_stat(struct buffer *out, uint32_t number, uint64_t id, const struct arg *arg)
{
	size_t stat = wire_open(out, number);

	wire_put_uint(out, FIELD(XSTAT_METADATA_ID), id);
	if (arg->type == ARG_INT || arg->type == ARG_UINT)
		wire_put_uint(out, FIELD(arg->type == ARG_INT ? XSTAT_INT : XSTAT_UINT),
			      arg->natural);
	else if (arg->type == ARG_DOUBLE)
		wire_put_double(out, FIELD(XSTAT_DOUBLE), arg->real);
	else if (arg->type == ARG_BYTES)
		wire_put_bytes(out, FIELD(XSTAT_BYTES), arg->text);
	else
		proto_put_string(out, FIELD(XSTAT_STRING), arg->text);
	wire_close(out, stat);
}

/* An entry of one of the two tables, with one stat unless `stat_id` is 0. */
static void put_metadata(struct buffer *out, uint32_t table, uint64_t id, struct text name,
			 uint64_t stat_id, struct text value)
{
	size_t entry = wire_open(out, table);

	wire_put_uint(out, FIELD(XENTRY_KEY), id);

	size_t metadata = wire_open(out, FIELD(XENTRY_VALUE));

	wire_put_uint(out, FIELD(XMETADATA_ID), id);
	proto_put_string(out, FIELD(XMETADATA_NAME), name);
	if (stat_id)
		put_stat(out, FIELD(XMETADATA_STAT), stat_id,
			 &(struct arg){ .type = ARG_STRING, .text = value });
	wire_close(out, metadata);
	wire_close(out, entry);
}

static int keep_entry(struct xplane_writer *writer, uint32_t field)
{
	int status = keep(writer, AFTER_LINES, (struct sort_key){ .time = field }, &writer->entry);

	writer->entry.size = 0;
	return status;
}

static int stat_id(struct xplane_writer *writer, struct text name, uint64_t *id)
{
	int is_new = find_id(writer, FIELD(XPLANE_STAT_METADATA), name, TEXT(""), id);

	if (is_new <= 0)
		return is_new;
	put_metadata(&writer->entry, FIELD(XPLANE_STAT_METADATA), *id, name, 0, TEXT(""));
	return keep_entry(writer, FIELD(XPLANE_STAT_METADATA));
}

static int event_id(struct xplane_writer *writer, const struct event *event, uint64_t *id)
{
	/* Everything in an XPlane is a span, so only its category can say that it is not. */
	struct text category = event->phase == 'X' ? event_portable_category(event)
						   : text_of(kind_name(event->kind));
	int is_new = find_id(writer, FIELD(XPLANE_EVENT_METADATA), event->name, category, id);
	uint64_t category_id;

	if (is_new <= 0)
		return is_new;
	if (stat_id(writer, TEXT("cat"), &category_id) < 0)
		return -1;
	put_metadata(&writer->entry, FIELD(XPLANE_EVENT_METADATA), *id, event->name, category_id,
		     category);
	return keep_entry(writer, FIELD(XPLANE_EVENT_METADATA));
}

static int add_stat(void *context, const struct arg *arg)
{
	struct xplane_writer *writer = context;
	uint64_t id;

	if (stat_id(writer, arg->key, &id) < 0)
		return -1;
	put_stat(&writer->event, FIELD(XEVENT_STAT), id, arg);
	return 0;
}

/* Of the flows, only those are kept that tell what no argument does. 1, 0 or -1. */
static int read_arrow(struct xplane_writer *writer, const struct event *flow, struct arg *end,
		      bool *is_on_stream)
{
	struct facts facts;

	if (facts_read(&facts, flow, FACTS_ARROW) < 0)
		return -1;
	if (!facts.found)
		return 0;

	bool is_tail = facts_have(&facts, FACT_ARROW_TAIL);

	end->integer = facts.values[is_tail ? FACT_ARROW_TAIL : FACT_ARROW_HEAD];
	end->key = is_tail ? TEXT("_arrow_tail") : TEXT("_arrow_head");
	*is_on_stream = !is_tail && writer->export->is_stream.items[flow->track->index];
	return 1;
}

static int keep_event(void *context, const struct event *event)
{
	struct xplane_writer *writer = context;
	struct buffer *out = &writer->event;
	bool is_timed = !(event->flags & EVENT_UNTIMED);
	wide_picos start = is_timed ? event->start + writer->export->shift : 0;
	bool is_work = event_is_on_gpu(event);
	struct arg arrow = { .type = ARG_INT };
	int is_kept = event->kind == KIND_FLOW ? read_arrow(writer, event, &arrow, &is_work)
					       : event->kind != KIND_METADATA;
	uint32_t line;
	uint64_t id;

	if (is_kept <= 0)
		return is_kept;
	if (xplane_layout_place(&writer->layout, event, is_work, start, &line) < 0)
		return -1;
	writer->plane = writer->layout.lines.items[line].plane;
	start -= (wide_picos)writer->layout.lines.items[line].timestamp_ns * PICOS_PER_NS;
	if (event_id(writer, event, &id) < 0)
		return -1;
	out->size = 0;

	size_t field = wire_open(out, FIELD(XLINE_EVENT));

	wire_put_uint(out, FIELD(XEVENT_METADATA_ID), id);
	if (is_timed)
		wire_put_int(out, FIELD(XEVENT_OFFSET_PS), (picos)start);
	else
		wire_put_uint(out, FIELD(XEVENT_OCCURRENCES),
			      event->occurrences ? event->occurrences : 1);
	if (event->duration)
		wire_put_int(out, FIELD(XEVENT_DURATION_PS), event->duration);
	if ((arrow.key.size ? add_stat(writer, &arrow)
			    : xplane_stats_each(&writer->stats, event, add_stat, writer)) < 0)
		return -1;
	wire_close(out, field);
	return keep(writer, line, (struct sort_key){ .time = start, .tie = -event->duration }, out);
}

static int keep_plane_stat(struct xplane_writer *writer, struct arg stat)
{
	uint64_t id;

	if (stat_id(writer, stat.key, &id) < 0)
		return -1;
	put_stat(&writer->entry, FIELD(XPLANE_STAT), id, &stat);
	return keep_entry(writer, FIELD(XPLANE_STAT));
}

static int keep_plane_number(struct xplane_writer *writer, struct text key, int64_t number)
{
	return keep_plane_stat(writer,
			       (struct arg){ .key = key, .type = ARG_INT, .integer = number });
}

static int keep_plane_text(struct xplane_writer *writer, struct text key, struct text text)
{
	return keep_plane_stat(writer,
			       (struct arg){ .key = key, .type = ARG_STRING, .text = text });
}

static int keep_plane_stats(struct xplane_writer *writer)
{
	for (writer->plane = 0; writer->plane < writer->layout.planes.count; writer->plane++) {
		const struct laid_plane *plane = &writer->layout.planes.items[writer->plane];

		if ((plane->rank != NO_NUMBER &&
		     keep_plane_number(writer, TEXT("rank"), plane->rank) < 0) ||
		    (plane->lacks_device &&
		     keep_plane_number(writer, TEXT("device"), UNNUMBERED) < 0) ||
		    (plane->producer &&
		     keep_plane_text(writer, TEXT("producer"), text_of(plane->producer)) < 0))
			return -1;
	}
	return 0;
}

/* Steps and ids hold within a process, and a line has no stats to name its own. */
static int keep_line_processes(struct xplane_writer *writer)
{
	const struct xplane_layout *layout = &writer->layout;
	struct buffer *lists = calloc(layout->planes.count + 1, sizeof(*lists));
	int status = 0;

	if (!lists)
		return fail_memory(writer->error);
	for (size_t i = 0; i < layout->lines.count; i++) {
		const struct laid_line *line = &layout->lines.items[i];

		if (layout->planes.items[line->plane].processes > 1)
			buffer_printf(&lists[line->plane], " %u", line->process);
	}
	for (writer->plane = 0; writer->plane < layout->planes.count; writer->plane++) {
		struct buffer *list = &lists[writer->plane];

		if (list->failed)
			status = fail_memory(writer->error);
		if (list->size && !status)
			status = keep_plane_text(writer, TEXT("line_processes"),
						 text_from(buffer_text(list), 1));
		buffer_release(list);
	}
	free(lists);
	return status;
}

/* Appends the start of a plane or line: up to its name, with `more` bytes to follow. */
static void put_head(struct xplane_writer *writer, struct buffer *out, uint32_t field, int64_t id,
		     struct text name, int64_t timestamp_ns, uint64_t more)
{
	struct buffer *head = &writer->entry;
	bool is_plane = field == FIELD(XSPACE_PLANE);

	head->size = 0;
	if (id)
		wire_put_int(head, FIELD(is_plane ? XPLANE_ID : XLINE_ID), id);
	proto_put_string(head, FIELD(is_plane ? XPLANE_NAME : XLINE_NAME), name);
	if (timestamp_ns)
		wire_put_int(head, FIELD(XLINE_TIMESTAMP_NS), timestamp_ns);
	wire_put_length(out, field, head->size + more);
	buffer_add_text(out, buffer_text(head));
	out->failed |= head->failed;
}

static void put_line_head(struct xplane_writer *writer, struct buffer *out, uint32_t index)
{
	const struct laid_line *line = &writer->layout.lines.items[index];

	put_head(writer, out, FIELD(XPLANE_LINE), line->id, line->name, line->timestamp_ns,
		 line->size);
}

static int add_lines_to_plane_sizes(struct xplane_writer *writer)
{
	for (uint32_t i = 0; i < writer->layout.lines.count; i++) {
		const struct laid_line *line = &writer->layout.lines.items[i];

		writer->event.size = 0;
		put_line_head(writer, &writer->event, i);
		writer->layout.planes.items[line->plane].size += writer->event.size + line->size;
	}
	return writer->event.failed ? fail_memory(writer->error) : 0;
}

static int write_planes(struct xplane_writer *writer)
{
	struct output *output = writer->export->output;
	uint64_t group = UINT64_MAX;
	struct sort_key key;
	struct text field;
	int status;

	while ((status = sorter_next(writer->sorter, &key, &field, writer->error)) > 0) {
		const struct laid_plane *plane = &writer->layout.planes.items[key.group >> 32];

		if (key.group >> 32 != group >> 32)
			put_head(writer, &output->buffer, FIELD(XSPACE_PLANE), plane->id,
				 plane->name, 0, plane->size);
		if (key.group != group && (uint32_t)key.group != AFTER_LINES)
			put_line_head(writer, &output->buffer, (uint32_t)key.group);
		group = key.group;
		if (output_write(output, field) < 0)
			return -1;
	}
	return status;
}

static void spell_devices(struct buffer *out, const struct setting *setting)
{
	for (size_t i = 0; i < setting->devices.count; i++) {
		const struct hardware *known = &setting->devices.items[i];
		int64_t rank = known->process ? known->process->rank : known->rank;

		buffer_add_string(out, i ? ",{\"name\":" : "[{\"name\":");
		escape_json(out, known->name);
		if (rank != NO_NUMBER)
			buffer_printf(out, ",\"rank\":%" PRId64, rank);
		buffer_printf(out,
			      ",\"id\":%" PRId64 ",\"computeMajor\":%" PRId64
			      ",\"computeMinor\":%" PRId64 ",\"numSms\":%" PRId64
			      ",\"totalGlobalMem\":%" PRId64 ",\"bytesPerSecond\":%" PRId64
			      ",\"flopsPerSecond\":%" PRId64 "}%s",
			      known->process ? known->process->device : known->device, known->major,
			      known->minor, known->cores, known->memory_bytes, known->bytes_per_s,
			      known->flops_per_s, i + 1 < setting->devices.count ? "" : "]");
	}
}

/* It is always there, since a file of no bytes would look like a profiler's failure. */
static void write_environment(const struct export *export)
{
	const struct trace *trace = export->trace;
	struct buffer *out = &export->output->buffer;
	struct buffer devices = { 0 };
	int64_t base_ns = export_base_ns(export);
	uint64_t end_ns =
		(uint64_t)base_ns + (uint64_t)picos_round_ns(export->period.end + export->shift);

	spell_devices(&devices, &trace->setting);

	const struct {
		bool is_known;
		struct arg arg;
	} stats[] = {
		{ base_ns >= 0,
		  { TEXT("profile_start_time"), ARG_UINT, .natural = (uint64_t)base_ns } },
		{ base_ns >= 0, { TEXT("profile_stop_time"), ARG_UINT, .natural = end_ns } },
		{ trace->origin.world_size > 0,
		  { TEXT("world_size"), ARG_INT, .integer = trace->origin.world_size } },
		{ devices.size, { TEXT(DEVICES_KEY), ARG_STRING, .text = buffer_text(&devices) } },
		{ trace->setting.programs.size,
		  { TEXT(PROGRAMS_KEY), ARG_STRING,
		    .text = buffer_text(&trace->setting.programs) } },
	};
	size_t plane = wire_open(out, FIELD(XSPACE_PLANE));

	proto_put_string(out, FIELD(XPLANE_NAME), TEXT("Task Environment"));
	for (size_t i = 0; i < COUNT_OF(stats); i++) {
		if (!stats[i].is_known)
			continue;
		put_metadata(out, FIELD(XPLANE_STAT_METADATA), i + 1, stats[i].arg.key, 0,
			     TEXT(""));
		put_stat(out, FIELD(XPLANE_STAT), i + 1, &stats[i].arg);
	}
	wire_close(out, plane);
	out->failed |= devices.failed;
	buffer_release(&devices);
}

static int write_space(struct xplane_writer *writer)
{
	if (export_check_nanoseconds(writer->export) < 0 ||
	    export_scan(writer->export,
			&(struct sink){ .context = writer, .event = keep_event, .header = NULL }) <
		    0 ||
	    keep_plane_stats(writer) < 0 || keep_line_processes(writer) < 0 ||
	    add_lines_to_plane_sizes(writer) < 0 || write_planes(writer) < 0)
		return -1;
	write_environment(writer->export);
	losses_add_warnings(&writer->export->output->buffer, losses_of(writer->export->trace));
	return 0;
}

int export_as_xplane(struct export *export)
{
	struct xplane_writer writer = { .export = export,
					.error = export->trace->error,
					.sorter = sorter_new(SORT_MEMORY),
					.layout = { .export = export } };
	int status = writer.sorter ? write_space(&writer) : fail_memory(writer.error);

	sorter_free(writer.sorter);
	xplane_layout_release(&writer.layout);
	xplane_stats_release(&writer.stats);
	names_release(&writer.known);
	buffer_release(&writer.event);
	buffer_release(&writer.entry);
	buffer_release(&writer.key);
	return status;
}
