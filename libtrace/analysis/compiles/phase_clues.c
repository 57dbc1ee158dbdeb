#include "analysis/compiles/phase_clues.h"

#include "trace/compile_marks.h"

#define TIMED_SUFFIX " (dynamo_timed)"
#define LABEL_MARK "_data: "
#define JIT_PREFIX "PjitFunction("
#define KINDS_CLUES (KIND_BIT(KIND_OP) | KIND_BIT(KIND_ANNOTATION) | KIND_BIT(KIND_INSTANT))

struct collector {
	const struct rows *rows;
	struct names *names;
	struct sorter *sorter;
	struct error *error;
	/* The span at hand. */
	const struct span *span;
	struct text name;
	struct clue clue;
	struct buffer text;
};

static int intern(struct collector *collector, struct text text, uint32_t *id)
{
	return names_intern(collector->names, text, id, collector->error) < 0 ? -1 : 0;
}

static struct text text_of_fact(const struct collector *collector, enum fact fact)
{
	int64_t number = span_fact(collector->rows->facts, collector->span, fact);

	return number == NO_NUMBER
		       ? TEXT("")
		       : dictionary_text(&collector->rows->trace->names, (uint32_t)number);
}

static int set_frame(struct collector *collector, struct text id)
{
	return text_is(id, "None") ? 0 : intern(collector, id, &collector->clue.frame);
}

/* `detail` must not lie in collector->text. */
static int add(struct collector *collector, struct text detail)
{
	const struct span *span = collector->span;
	const struct track *track = collector->rows->trace->tracks.items[span->track];
	struct sort_key key = { track->process->index, span->start, -span->duration };
	struct buffer *payload = &collector->text;

	payload->size = 0;
	buffer_add(payload, &collector->clue, sizeof(collector->clue));
	buffer_add_text(payload, detail);
	return payload->failed ? fail_memory(collector->error)
			       : sorter_add(collector->sorter, key, payload->data, payload->size,
					    collector->error);
}

/* The selection sees a span under the name of its phase. */
static int add_span(struct collector *collector, enum clue_type type, struct text name)
{
	const struct selection *selection = &collector->rows->trace->session->selection;
	const struct span *span = collector->span;
	int is_selected =
		span->in_scope && selection_accepts_time(selection,
							 span->start - collector->rows->earliest,
							 span->duration, true)
			? selection_accepts_name(selection, name, collector->error)
			: 0;

	if (is_selected < 0 || intern(collector, name, &collector->clue.name) < 0)
		return -1;
	collector->clue.type = (uint8_t)type;
	collector->clue.is_selected = is_selected;
	return add(collector, TEXT(""));
}

static int take_remark(struct collector *collector)
{
	static const char *const names[REMARK_COUNT] = {
		REMARK_SOURCE,     REMARK_RECOMPILE, REMARK_GRAPH_BREAK, REMARK_CACHE_HIT,
		REMARK_CACHE_MISS, REMARK_COMPILED,  REMARK_SKIPPED,     REMARK_FAILED,
	};
	struct clue *clue = &collector->clue;

	clue->type = CLUE_REMARK;
	while (clue->remark < REMARK_COUNT && !text_is(collector->name, names[clue->remark]))
		clue->remark++;
	if (clue->remark == REMARK_COUNT)
		return 0;
	if (set_frame(collector, text_of_fact(collector, FACT_COMPILE_ID)) < 0)
		return -1;
	return add(collector, text_of_fact(collector, FACT_COMPILE_DETAIL));
}

/* The phases of functions that are timed under another name, for traces with no labels. */
static struct text phase_of_function(struct text function)
{
	static const char *const phases[][2] = {
		{ "_compile.compile_inner", "entire_frame_compile" },
		{ "_compile.<locals>.compile_inner", "entire_frame_compile" },
		{ "OutputGraph.call_user_compiler", "backend_compile" },
		{ "compile_fx_inner", "inductor_compile" },
		{ "GraphLowering.compile_to_module", "code_gen" },
		{ "backward._backward_impl", "entire_backward_compile" },
	};

	for (size_t i = 0; i < COUNT_OF(phases); i++)
		if (text_is(function, phases[i][0]))
			return text_of(phases[i][1]);
	return function;
}

static int take_label(struct collector *collector, const char *mark)
{
	struct text name = collector->name;
	struct text fields = text_between(mark + strlen(LABEL_MARK) - 1, text_end(name));
	struct clue *clue = &collector->clue;
	int status = intern(collector, text_between(name.data, mark), &clue->name);

	clue->type = CLUE_LABEL;
	clue->function = clue->name;
	for (struct text field, key; !status && text_split(&fields, ',', &field);) {
		if (!text_split(&field, '=', &key))
			continue;
		if (text_is(key, " fn_name"))
			status = intern(collector, field, &clue->function);
		else if (text_is(key, " " COMPILE_ID_KEY))
			status = set_frame(collector, field);
	}
	return status < 0 ? -1 : add(collector, TEXT(""));
}

static int take_kineto(struct collector *collector)
{
	struct text name = collector->name;

	if (text_ends(name, TIMED_SUFFIX)) {
		name.size -= strlen(TIMED_SUFFIX);
		return intern(collector, name, &collector->clue.function) < 0
			       ? -1
			       : add_span(collector, CLUE_TIMED, phase_of_function(name));
	}
	if (collector->span->kind == KIND_OP)
		return text_find(name, "::") ? 0 : add_span(collector, CLUE_OP, name);

	const char *mark = text_find(name, LABEL_MARK);

	return mark && text_find(name, " " COMPILE_ID_KEY "=") ? take_label(collector, mark) : 0;
}

static enum clue_type type_of_xla(struct text name)
{
	static const char *const compilers[] = { "Compiler::Compile", "Compiler::Run",
						 "Client::Compile" };

	if (text_starts(name, "trace_to_jaxpr") ||
	    (text_starts(name, "lower_") &&
	     (text_ends(name, "_computation") || text_ends(name, "_callable"))))
		return CLUE_FRONTEND;
	if (text_starts(name, "backend_compile") || text_is(name, "XlaCompile"))
		return CLUE_BACKEND;
	if (text_starts(name, "PJRT_Client_Compile") || text_starts(name, "XlaCompile") ||
	    text_is(name, "HLO Transforms"))
		return CLUE_COMPILER;
	for (size_t i = 0; i < COUNT_OF(compilers); i++)
		if (text_find(name, compilers[i]))
			return CLUE_COMPILER;
	return CLUE_PASS;
}

/* "simplification (jit_f)" is the same phase for every module. */
static struct text without_module(struct text name, struct text module)
{
	if (!module.size || name.size <= module.size + 3 || !text_ends(name, ")"))
		return name;

	struct text bare = { name.data, name.size - module.size - 3 };

	return text_starts(text_from(name, bare.size), " (") &&
			       !memcmp(text_end(bare) + 2, module.data, module.size)
		       ? bare
		       : name;
}

static int take_xla(struct collector *collector)
{
	struct text name = collector->name;
	struct clue *clue = &collector->clue;

	if (text_starts(name, JIT_PREFIX) && text_ends(name, ")")) {
		struct buffer *module = &collector->text;

		name.size--;
		module->size = 0;
		buffer_add_string(module, "jit_");
		buffer_add_text(module, text_from(name, strlen(JIT_PREFIX)));
		clue->type = CLUE_JIT;
		return set_frame(collector, buffer_text(module)) < 0 ? -1
								     : add(collector, TEXT(""));
	}

	enum clue_type type = type_of_xla(name);

	if ((type != CLUE_PASS || text_ends(name, ")")) &&
	    set_frame(collector, text_of_fact(collector, FACT_COMPILE_ID)) < 0)
		return -1;
	return add_span(collector, type,
			without_module(name, names_text(collector->names, clue->frame)));
}

static int take_span(struct collector *collector, const struct span *span)
{
	const int64_t *facts = collector->rows->facts;
	int64_t mark = span_fact(facts, span, FACT_COMPILE_MARK);

	if (mark != COMPILE_MARK_REMARK &&
	    (span->is_point || span->kind == KIND_INSTANT || !span_is_timed(span)))
		return 0;
	collector->span = span;
	collector->name = rows_name(collector->rows, span);
	collector->clue = (struct clue){ .start = span->start,
					 .duration = span->duration,
					 .track = span->track };
	if (mark == COMPILE_MARK_REMARK)
		return take_remark(collector);
	if (mark != COMPILE_MARK_PHASE)
		return span->flags & EVENT_XLA ? take_xla(collector) : take_kineto(collector);
	collector->clue.is_unfinished = span_has_any(facts, span, FACT(UNFINISHED));
	if (set_frame(collector, text_of_fact(collector, FACT_COMPILE_ID)) < 0)
		return -1;
	return add_span(collector, CLUE_PHASE, collector->name);
}

void clues_add_needs(struct needs *needs)
{
	needs->selects = true;
	needs->kinds = KINDS_CLUES;
	needs_add_facts(needs, KINDS_CLUES, FACTS_COMPILE);
}

int clues_add_rows(void *clues, const struct rows *rows)
{
	struct sorter **sorter = &((struct clues *)clues)->sorter;
	struct collector collector = { .rows = rows,
				       .names = &((struct clues *)clues)->names,
				       .error = rows->trace->error };
	uint32_t none;

	if (!*sorter && !(*sorter = sorter_new(SORT_MEMORY)))
		return fail_memory(collector.error);
	collector.sorter = *sorter;

	int status = intern(&collector, TEXT(""), &none);

	for (size_t i = 0; rows->spans && i < rows->count && !status; i++)
		if (span_is(&rows->spans[i], KINDS_CLUES))
			status = take_span(&collector, &rows->spans[i]);
	buffer_release(&collector.text);
	return status;
}

int clues_add_store(struct clues *clues, const struct store *store)
{
	const struct names *names = &store->trace->names.names;
	struct rows rows = store_rows(store, 0, store->spans.count);
	bool may_compile = store->facts_found & FACT(COMPILE_MARK);

	/* Most traces compile nothing, and their names show that. */
	for (uint32_t i = 0; i < names_count(names) && !may_compile; i++) {
		struct text name = names_text(names, i);

		may_compile = text_ends(name, TIMED_SUFFIX) || text_find(name, LABEL_MARK) ||
			      type_of_xla(name) != CLUE_PASS;
	}
	return may_compile ? clues_add_rows(clues, &rows) : 0;
}

void clues_release(void *memory)
{
	struct clues *clues = memory;

	names_release(&clues->names);
	sorter_free(clues->sorter);
}
