#include "spans/derived.h"

#include "spans/derived_labels.h"
#include "spans/store.h"

/* Deeper parts of a path stay together, as the innermost level's name. */
#define DEPTH_MAX 64
/* XProf's range of ids for such lines. */
#define FIRST_TID 0xDEADBEEF
#define MODULE_RUN_SUFFIX ":XLA GPU module"

enum line_kind {
	LINE_SCOPES,
	LINE_FRAMEWORK_OPS,
	LINE_MODULES,
	LINE_HLO_OPS,
	LINE_KINDS
};

static const char *const line_names[LINE_KINDS] = {
	[LINE_SCOPES] = "Framework Name Scope",
	[LINE_FRAMEWORK_OPS] = "Framework Ops",
	[LINE_MODULES] = "XLA Modules",
	[LINE_HLO_OPS] = "XLA Ops",
};

/* A slice that later work may still stretch. */
struct level {
	size_t slice;
	uint32_t step;
	uint64_t identity; /* what must agree besides the name and the step */
};

struct line {
	const char *name;
	const struct track *stream; /* that it describes; NULL for the whole device */
	struct track *track;        /* NULL until it has a slice */
	struct level open[DEPTH_MAX];
	size_t depth;
};

/* A span of device work, for sorting. */
struct work {
	uint32_t process;
	uint32_t span;
	wide_picos start;
};

struct deriver {
	struct derived *derived;
	struct error *error;
	struct labels labels;
	struct store store;
	/* By span: the step, and the span around a run of a module, that it was launched from. */
	uint32_t *steps;
	uint32_t *module_runs;
	int64_t next_tid;
	struct buffer scratch;

	/* The work at hand. */
	const struct span *span;
	uint32_t step;
};

static bool is_gpu_work(const struct deriver *deriver, const struct span *span)
{
	unsigned flags = span->flags & (EVENT_XLA | EVENT_NESTS | EVENT_UNTIMED);

	return (KIND_BIT(span->kind) & KINDS_DEVICE) && flags == EVENT_XLA && span->selected &&
	       !map_find(&deriver->labels.drawn,
			 store_track(&deriver->store, span)->process->index);
}

static int add_track(struct deriver *deriver, struct line *line)
{
	struct trace *trace = deriver->derived->trace;
	struct process *process = store_track(&deriver->store, deriver->span)->process;
	const struct track *stream = line->stream;
	struct buffer name = { 0 };

	for (size_t known = trace->tracks.count; trace->tracks.count == known;) {
		line->track = trace_track(trace, process,
					  (struct track_id){ .number = deriver->next_tid++ });
		if (!line->track)
			return -1;
	}
	line->track->sort_index = stream ? stream->sort_index : 0;
	buffer_add_string(&name, line->name);
	if (stream) {
		buffer_add_string(&name, " - from #");
		buffer_add_i64(&name,
			       stream->stream == NO_NUMBER ? stream->tid.number : stream->stream);
	}

	int status = name.failed ? fail_memory(deriver->error)
				 : trace_keep(trace, buffer_text(&name), &line->track->name);

	buffer_release(&name);
	return status;
}

/* False if the slice would grow longer than any event may be. */
static bool stretch(struct derived_slice *slice, const struct span *span)
{
	wide_picos duration = span_end(span) - slice->start;

	if (duration > slice->duration && duration <= DURATION_MAX)
		slice->duration = (picos)duration;
	return duration <= DURATION_MAX;
}

/* Covers the work at hand at one level. 0: the open slice now does. 1: a new one does. */
static int cover(struct deriver *deriver, struct line *line, size_t depth, struct text name,
		 uint64_t identity)
{
	struct derived *derived = deriver->derived;
	struct level *level = &line->open[depth];
	struct derived_slice slice = { deriver->span->start, deriver->span->duration, 0, 0 };

	if (depth < line->depth && level->step == deriver->step && level->identity == identity) {
		struct derived_slice *open = &derived->slices.items[level->slice];

		if (text_equal(names_text(&derived->names, open->name), name) &&
		    stretch(open, deriver->span))
			return 0;
	}
	if ((!line->track && add_track(deriver, line) < 0) ||
	    names_intern(&derived->names, name, &slice.name, deriver->error) < 0)
		return -1;
	slice.track = line->track->index;
	*level = (struct level){ derived->slices.count, deriver->step, identity };
	line->depth = depth + 1;
	return array_push(&derived->slices, slice) ? 1 : fail_memory(deriver->error);
}

/* A level for each part of `path`. `identity` is the innermost's, the result the outermost's. */
static int cover_path(struct deriver *deriver, struct line *line, struct text path,
		      const char *separator, uint64_t identity)
{
	int outermost = 0;
	size_t depth = 0;

	for (; path.size; depth++) {
		const char *end = depth + 1 < DEPTH_MAX ? text_find(path, separator) : NULL;
		struct text part = end ? text_between(path.data, end) : path;
		int result = cover(deriver, line, depth, part, end ? 0 : identity);

		if (result < 0)
			return -1;
		outermost = depth ? outermost : result;
		path = text_from(path, part.size + strlen(separator));
	}
	/* Work that has no path says nothing of whether the open slices are over. */
	if (depth)
		line->depth = depth;
	return outermost;
}

/* "matmul" of JAX's "matmul[precision=None]", and "MatMul" of TensorFlow's "dense_1:MatMul". */
static struct text op_type(struct text op)
{
	const char *bracket = text_find(op, "[");

	if (bracket && bracket > op.data)
		return text_between(op.data, bracket);

	const char *colon = op.size ? memrchr(op.data, ':', op.size) : NULL;

	return colon ? text_between(colon + 1, text_end(op)) : op;
}

static int cover_framework_op(struct deriver *deriver, struct line *lines, uint32_t id)
{
	struct text path = names_text(&deriver->labels.texts, id);
	const char *slash = memrchr(path.data, '/', path.size);
	struct text scope = text_between(path.data, slash ? slash : path.data);
	struct text op = slash ? text_between(slash + 1, text_end(path)) : path;
	int is_new = cover_path(deriver, &lines[LINE_SCOPES], scope, "/", 0);

	if (is_new > 0)
		lines[LINE_FRAMEWORK_OPS].depth = 0;
	return is_new < 0 ? -1 : cover(deriver, &lines[LINE_FRAMEWORK_OPS], 0, op_type(op), id);
}

static int cover_kernel(struct deriver *deriver, struct line *lines, size_t index)
{
	const struct names *texts = &deriver->labels.texts;
	const struct label *label = &deriver->labels.by_tag.items[deriver->span->tag];

	if (label->module) {
		uint64_t run = label->range ? deriver->module_runs[index] : NO_SPAN;
		int is_new = cover(deriver, &lines[LINE_MODULES], 0,
				   names_text(texts, label->module), run);

		if (is_new < 0)
			return -1;
		for (size_t i = 0; i < LINE_KINDS && is_new; i++)
			lines[i].depth = i == LINE_MODULES;
	}
	if (cover_path(deriver, &lines[LINE_HLO_OPS], names_text(texts, label->hlo_op),
		       "::", label->range) < 0)
		return -1;
	return label->path ? cover_framework_op(deriver, lines, label->path) : 0;
}

static int derive_stream_lines(struct deriver *deriver)
{
	const struct store *store = &deriver->store;
	struct line lines[LINE_KINDS] = { 0 };

	for (size_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];
		const struct track *stream = store_track(&deriver->store, span);

		if (!span->tag || !is_gpu_work(deriver, span))
			continue;
		for (size_t j = 0; j < LINE_KINDS; j++)
			if (lines[j].stream != stream)
				lines[j] = (struct line){ .name = line_names[j], .stream = stream };
		deriver->span = span;
		deriver->step = deriver->steps[i];
		if (cover_kernel(deriver, lines, i) < 0)
			return -1;
	}
	return 0;
}

/* "train 3" */
static int cover_step(struct deriver *deriver, struct line *line)
{
	const struct store *store = &deriver->store;
	const struct step *step = &store->steps.items[deriver->step];
	struct text marker = store_name(store, &store->spans.items[step->span]);
	struct buffer *name = &deriver->scratch;

	name->size = 0;
	buffer_add_text(name, marker);
	buffer_add_byte(name, ' ');
	buffer_add_i64(name, step->number);
	if (name->failed)
		return fail_memory(deriver->error);

	bool has_number = text_ends(marker, buffer_string(name) + marker.size);

	return cover(deriver, line, 0, has_number ? marker : buffer_text(name), 0);
}

static int compare_work(const void *left, const void *right)
{
	const struct work *a = left;
	const struct work *b = right;

	if (a->process != b->process)
		return a->process < b->process ? -1 : 1;
	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->span > b->span) - (a->span < b->span);
}

/* Work that no step launched counts with the step before it, on the other lines too. */
static int cover_steps(struct deriver *deriver, const struct work *work, size_t count)
{
	struct line line = { 0 };

	for (size_t i = 0; i < count; i++) {
		deriver->span = &deriver->store.spans.items[work[i].span];
		if (!i || work[i].process != work[i - 1].process) {
			line = (struct line){ .name = "Steps" };
			deriver->step = NO_STEP;
		}
		if (deriver->steps[work[i].span] != NO_STEP)
			deriver->step = deriver->steps[work[i].span];
		deriver->steps[work[i].span] = deriver->step;
		if (deriver->step != NO_STEP && cover_step(deriver, &line) < 0)
			return -1;
	}
	return 0;
}

static int derive_step_lines(struct deriver *deriver)
{
	const struct store *store = &deriver->store;
	struct work *work = calloc(store->spans.count + 1, sizeof(*work));
	size_t count = 0;

	if (!work)
		return fail_memory(deriver->error);
	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];

		if (is_gpu_work(deriver, span))
			work[count++] =
				(struct work){ store_track(&deriver->store, span)->process->index,
					       i, span->start };
	}
	qsort(work, count, sizeof(*work), compare_work);

	int status = cover_steps(deriver, work, count);

	free(work);
	return status;
}

/* Only links count, as in XProf. The store also gives a step what merely happens during it. */
static int follow_launches(struct deriver *deriver)
{
	const struct store *store = &deriver->store;

	deriver->module_runs = calloc(store->spans.count + 1, sizeof(uint32_t));
	deriver->steps = calloc(store->spans.count + 1, sizeof(uint32_t));
	if (!deriver->module_runs || !deriver->steps)
		return fail_memory(deriver->error);
	for (uint32_t i = 0; i < store->spans.count; i++) {
		struct text name = store_name(store, &store->spans.items[i]);

		deriver->module_runs[i] = text_ends(name, MODULE_RUN_SUFFIX) ? i : NO_SPAN;
		deriver->steps[i] = NO_STEP;
	}
	for (uint32_t i = 0; i < store->steps.count; i++)
		if (store->steps.items[i].span != NO_SPAN)
			deriver->steps[store->steps.items[i].span] = i;
	if (store_inherit(store, deriver->steps) < 0)
		return -1;
	return store_inherit(store, deriver->module_runs);
}

int derived_load(struct derived *derived, struct trace *trace)
{
	struct deriver deriver = { .derived = derived,
				   .error = trace->error,
				   .next_tid = FIRST_TID };
	struct store_options options = { .kinds = KIND_BIT(KIND_DERIVED),
					 .again = true,
					 .reads_ops = true,
					 .inspect = labels_inspect,
					 .context = &deriver.labels };
	int status = 0;

	derived->trace = trace;
	if (labels_init(&deriver.labels, trace->error) < 0 ||
	    store_load(&deriver.store, trace, &options) < 0 || follow_launches(&deriver) < 0 ||
	    derive_step_lines(&deriver) < 0 || derive_stream_lines(&deriver) < 0)
		status = -1;
	labels_release(&deriver.labels);
	store_release(&deriver.store);
	free(deriver.steps);
	free(deriver.module_runs);
	buffer_release(&deriver.scratch);
	return status;
}

void derived_release(struct derived *derived)
{
	array_release(&derived->slices);
	names_release(&derived->names);
}

struct event derived_event(const struct derived *derived, size_t index)
{
	const struct derived_slice *slice = &derived->slices.items[index];

	return (struct event){
		.start = slice->start,
		.duration = slice->duration,
		.kind = KIND_DERIVED,
		.phase = 'X',
		.name = names_text(&derived->names, slice->name),
		.trace = derived->trace,
		.track = derived->trace->tracks.items[slice->track],
		.occurrences = 1,
	};
}
