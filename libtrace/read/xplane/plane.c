#include "read/xplane/plane.h"

#include "base/utf8.h"
#include "base/xplane_tags.h"
#include "read/facts/setting.h"
#include "read/xplane/stats.h"

struct loader {
	struct plane *plane;
	const struct plane_outline *outline;
	struct window *window;
	struct trace *trace;
	const struct sink *sink;
};

static bool add_entry(struct entry_table *table, uint64_t id, struct entry entry)
{
	if (table->entries.count >= UINT32_MAX || !array_push(&table->entries, entry))
		return false;
	if (id < table->small_ids.count) {
		table->small_ids.items[id] = (uint32_t)table->entries.count;
		return true;
	}

	uint64_t *number = map_insert(&table->large_ids, id);

	if (number)
		*number = table->entries.count;
	return number;
}

/* False if the message is broken. */
static bool read_names(struct entry *entry, bool is_event)
{
	struct wire wire = wire_over(entry->message);
	struct text display_name = { 0 };
	struct wire_field field;

	while (wire_next(&wire, &field)) {
		if (field.tag == XMETADATA_NAME)
			entry->name = field.bytes;
		else if (field.tag == XMETADATA_DISPLAY_NAME && is_event)
			display_name = field.bytes;
	}
	if (display_name.size) {
		entry->long_name = entry->name;
		entry->name = display_name;
		entry->marks = MARK_FRAMEWORK_OP;
	}
	return !wire.broken;
}

static int load_entry(const struct loader *loader, const struct located_field *located)
{
	struct plane *plane = loader->plane;
	struct trace *trace = loader->trace;
	bool is_event = located->tag == XPLANE_EVENT_METADATA;
	struct entry entry = { .name = TEXT(""), .plane = plane };
	struct wire_field field;
	struct text bytes;
	uint64_t id = 0;

	if (window_payload(loader->window, located, XPLANE_TEXT_LIMIT, &bytes, trace->error) < 0)
		return -1;

	struct wire wire = wire_over(bytes);

	while (wire_next(&wire, &field)) {
		if (field.tag == XENTRY_KEY)
			id = field.value;
		else if (field.tag == XENTRY_VALUE)
			entry.message = field.bytes;
	}
	entry.message = arena_copy(&plane->arena, entry.message);
	entry.number = arena_alloc(&plane->arena, sizeof(*entry.number));
	if (!entry.message.data || !entry.number)
		return fail_memory(trace->error);
	atomic_init(entry.number, 0);
	if (!read_names(&entry, is_event) || wire.broken)
		xplane_note_broken(trace, located->offset);
	if (!utf8_is_valid(entry.name))
		trace_note(trace, &cause_bad_utf8, located->offset, TEXT(""));
	if (is_event && text_is(entry.name, DROPPED_EVENTS_MARKER))
		trace_note(trace, &cause_dropped_events, NO_OFFSET, TEXT(""));
	if (!is_event) {
		entry.marks = dialect_mark(entry.name);
		entry.spelling = spelling_find(entry.name);
		entry.facts = entry.spelling ? entry.spelling->facts : 0;
		plane->possible_marks |= entry.marks;
	}
	return add_entry(is_event ? &plane->events : &plane->stats, id, entry)
		       ? 0
		       : fail_memory(trace->error);
}

/* What an event's metadata says through its stats, whose keys are known only now. */
static void read_shared_stats(const struct loader *loader, struct entry *entry)
{
	struct plane *plane = loader->plane;
	struct wire wire = wire_over(entry->message);
	struct wire_field field;
	struct arg arg;

	while (wire_next(&wire, &field)) {
		if (field.tag != XMETADATA_STAT)
			continue;
		entry->has_stats = true;
		if (!stat_add_traits(plane, field.bytes, &entry->marks, &entry->facts)) {
			xplane_note_broken(loader->trace, loader->outline->extent.at);
		} else if (stat_decode(plane, field.bytes, &arg) > 0 && stat_is_category(&arg)) {
			entry->category = arg.text;
			entry->known = dialect_category(arg.text);
			plane->has_categories = true;
		}
	}
}

static int report_stat(const struct loader *loader, const struct located_field *located)
{
	struct trace *trace = loader->trace;
	struct process *process = loader->outline->process;
	struct text bytes;
	struct arg arg;
	uint64_t dropped;

	if (window_payload(loader->window, located, XPLANE_TEXT_LIMIT, &bytes, trace->error) < 0)
		return -1;

	int status = stat_decode(loader->plane, bytes, &arg);

	if (status < 0)
		xplane_note_broken(trace, located->offset);
	if (status <= 0)
		return 0;
	if (loader->sink->reads_setting && setting_see(trace, process, &arg) < 0)
		return -1;
	/* Our converter keeps facts of the model in these; they are no part of the header. */
	if (arg.type == ARG_STRING && text_is(arg.key, "producer"))
		return dialect_name_producer(trace, process, arg.text);
	if (text_is(arg.key, PROGRAMS_KEY))
		return 0;
	if (arg.type == ARG_STRING && text_is(arg.key, "line_processes"))
		return trace_keep(trace, arg.text, &loader->plane->line_processes);
	if (text_is(arg.key, "profile_start_time") && trace->base_ns == NO_NUMBER)
		arg_to_i64(&arg, &trace->base_ns);
	else if (text_is(arg.key, "dropped_traces") && arg_to_u64(&arg, &dropped) && dropped)
		trace_note(trace, &cause_dropped_events, NO_OFFSET, TEXT(""));
	/* Our converter keeps these of a trace that had them. */
	else if (text_is(arg.key, "rank"))
		arg_to_i64(&arg, &process->rank);
	else if (text_is(arg.key, "device"))
		arg_to_i64(&arg, &process->device);
	return loader->sink->header ? loader->sink->header(loader->sink->context, process, &arg)
				    : 0;
}

static int load_fields(const struct loader *loader, bool stats)
{
	struct extent rest = loader->outline->extent;
	struct located_field field;
	int status;

	while ((status = window_next(loader->window, &rest, &field, loader->trace->error)) > 0) {
		if (field.payload.cut)
			continue;
		if (stats && field.tag == XPLANE_STAT)
			status = report_stat(loader, &field);
		/* A plane with no lines may hold whole programs as the metadata of events. */
		else if (!stats && (field.tag == XPLANE_STAT_METADATA ||
				    (field.tag == XPLANE_EVENT_METADATA && loader->outline->lines)))
			status = load_entry(loader, &field);
		if (status < 0)
			break;
	}
	return status;
}

int plane_load(struct plane *plane, const struct plane_outline *outline, struct window *window,
	       struct trace *trace, const struct sink *sink)
{
	struct loader loader = { plane, outline, window, trace, sink };

	plane->unknown = (struct entry){ .name = TEXT(""), .plane = plane };
	if (!array_extend(&plane->events.small_ids, 4 * outline->event_entries + 256) ||
	    !array_extend(&plane->stats.small_ids, 4 * outline->stat_entries + 256))
		return fail_memory(trace->error);
	if (load_fields(&loader, false) < 0)
		return -1;
	for (size_t i = 0; i < plane->events.entries.count; i++)
		read_shared_stats(&loader, &plane->events.entries.items[i]);
	for (size_t id = 0; id < COUNT_OF(plane->small_marks); id++) {
		plane->small_keys[id] = plane_entry(plane, &plane->stats, id);
		plane->small_marks[id] = (uint16_t)plane->small_keys[id]->marks;
		plane->small_facts[id] = plane->small_keys[id]->facts;
	}
	return load_fields(&loader, true);
}

static void release_table(struct entry_table *table)
{
	array_release(&table->entries);
	array_release(&table->small_ids);
	map_release(&table->large_ids);
}

void plane_release(struct plane *plane)
{
	release_table(&plane->events);
	release_table(&plane->stats);
	arena_release(&plane->arena);
}
