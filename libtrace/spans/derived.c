#include "spans/derived.h"

#include "base/platform.h"
#include "spans/inherited.h"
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
	struct map drawn; /* the indexes of the processes that have derived lines already */
	struct store store;
	/* By span: the step, and the span around a run of a module, that it was launched from. */
	uint32_t *steps;
	struct inherited module_runs;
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
	       !map_find(&deriver->drawn, store_track(&deriver->store, span)->process->index);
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
	return bulk_push(derived->trace->bulk, &derived->slices, slice) ? 1 : -1;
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

	const char *colon = find_last_byte(op.data, ':', op.size);

	return colon ? text_between(colon + 1, text_end(op)) : op;
}

static int cover_framework_op(struct deriver *deriver, struct line *lines, int64_t id)
{
	struct text path = store_text(&deriver->store, id);
	const char *slash = find_last_byte(path.data, '/', path.size);
	struct text scope = text_between(path.data, slash ? slash : path.data);
	struct text op = slash ? text_between(slash + 1, text_end(path)) : path;
	int is_new = cover_path(deriver, &lines[LINE_SCOPES], scope, "/", 0);

	if (is_new > 0)
		lines[LINE_FRAMEWORK_OPS].depth = 0;
	return is_new < 0
		       ? -1
		       : cover(deriver, &lines[LINE_FRAMEWORK_OPS], 0, op_type(op), (uint64_t)id);
}

static int cover_kernel(struct deriver *deriver, struct line *lines, size_t index)
{
	const struct store *store = &deriver->store;
	const struct span *kernel = deriver->span;
	int64_t range = store_fact(store, kernel, FACT_RANGE);
	int64_t path = store_fact(store, kernel, FACT_SCOPE);
	struct buffer *module = &deriver->scratch;

	range = range == NO_NUMBER ? 0 : range;
	if (store_has(store, kernel, FACT(MODULE))) {
		module->size = 0;
		buffer_add_text(module, store_text(store, store_fact(store, kernel, FACT_MODULE)));
		if (store_has(store, kernel, FACT(PROGRAM)))
			buffer_printf(module, "(%llu)",
				      (unsigned long long)store_fact(store, kernel, FACT_PROGRAM));

		uint64_t run =
			range ? inherited_of(&deriver->module_runs, (uint32_t)index) : NO_SPAN;
		int is_new = module->failed ? fail_memory(deriver->error)
					    : cover(deriver, &lines[LINE_MODULES], 0,
						    buffer_text(module), run);

		if (is_new < 0)
			return -1;
		for (size_t i = 0; i < LINE_KINDS && is_new; i++)
			lines[i].depth = i == LINE_MODULES;
	}
	if (cover_path(deriver, &lines[LINE_HLO_OPS],
		       store_text(store, store_fact(store, kernel, FACT_HLO_OP)),
		       "::", (uint64_t)range) < 0)
		return -1;
	return path != NO_NUMBER ? cover_framework_op(deriver, lines, path) : 0;
}

static int derive_stream_lines(struct deriver *deriver)
{
	const struct store *store = &deriver->store;
	struct line lines[LINE_KINDS] = { 0 };

	for (size_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];
		const struct track *stream = store_track(&deriver->store, span);

		if (span->kind != KIND_KERNEL || !is_gpu_work(deriver, span))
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
	struct work *work = store_new_array(store, sizeof(*work));
	size_t count = 0;

	if (!work)
		return -1;
	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];

		if (is_gpu_work(deriver, span))
			work[count++] =
				(struct work){ store_track(&deriver->store, span)->process->index,
					       i, span->start };
	}
	qsort(work, count, sizeof(*work), compare_work);

	int status = cover_steps(deriver, work, count);

	bulk_free(work);
	return status;
}

static uint32_t if_it_runs_module(const void *store, const struct span *span, uint32_t index)
{
	return text_ends(store_name(store, span), MODULE_RUN_SUFFIX) ? index : INHERITS;
}

static uint32_t step_that_it_marks(const void *context, const struct span *span, uint32_t index)
{
	const struct store *store = context;

	return span->step != NO_STEP && store->steps.items[span->step].span == index ? span->step
										     : INHERITS;
}

/* Only links count, as in XProf. The store also gives a step what merely happens during it. */
static int follow_launches(struct deriver *deriver)
{
	const struct store *store = &deriver->store;
	struct inherited steps = { 0 };
	bool failed = !(deriver->steps = store_new_array(store, sizeof(uint32_t))) ||
		      inherited_init(&deriver->module_runs, store, if_it_runs_module, store) < 0 ||
		      inherited_init(&steps, store, step_that_it_marks, store) < 0;

	for (uint32_t i = 0; i < store->spans.count && !failed; i++) {
		const struct span *span = &store->spans.items[i];

		deriver->steps[i] = inherited_of(&steps, i);
		if (span->kind == KIND_DERIVED &&
		    !map_insert(&deriver->drawn, store_track(store, span)->process->index))
			failed = fail_memory(deriver->error);
	}
	inherited_release(&steps);
	return -failed;
}

int derived_load(struct derived *derived, struct trace *trace)
{
	struct deriver deriver = { .derived = derived,
				   .error = trace->error,
				   .next_tid = FIRST_TID };
	struct needs needs = { .stored_kinds = KIND_BIT(KIND_DERIVED), .again = true };
	int status = 0;

	derived->trace = trace;
	needs_add_facts(&needs, KIND_BIT(KIND_KERNEL),
			FACT(MODULE) | FACT(PROGRAM) | FACT(HLO_OP) | FACT(SCOPE) | FACT(RANGE));
	if (store_load(&deriver.store, trace, &needs) < 0 || follow_launches(&deriver) < 0 ||
	    derive_step_lines(&deriver) < 0 || derive_stream_lines(&deriver) < 0)
		status = -1;
	map_release(&deriver.drawn);
	store_release(&deriver.store);
	bulk_free(deriver.steps);
	inherited_release(&deriver.module_runs);
	buffer_release(&deriver.scratch);
	return status;
}

void derived_release(struct derived *derived)
{
	bulk_release(&derived->slices);
	names_release(&derived->names);
}

struct event derived_event(const struct derived *derived, size_t index)
{
	const struct derived_slice *slice = &derived->slices.items[index];

	return (struct event){
		.start = slice->start,
		.duration = slice->duration,
		.kind = KIND_DERIVED,
		.flags = EVENT_MADE_UP | EVENT_NO_EXTRAS,
		.phase = 'X',
		.lacks = UINT64_MAX,
		.name = names_text(&derived->names, slice->name),
		.trace = derived->trace,
		.track = derived->trace->tracks.items[slice->track],
		.occurrences = 1,
		.offset = index,
	};
}
