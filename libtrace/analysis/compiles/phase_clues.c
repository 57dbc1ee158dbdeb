#include "analysis/compiles/phase_clues.h"

#include "spans/selector.h"
#include "trace/compile_marks.h"

#define TIMED_SUFFIX " (dynamo_timed)"
#define LABEL_MARK "_data: "
#define JIT_PREFIX "PjitFunction("
#define KINDS_CLUES (KIND_BIT(KIND_OP) | KIND_BIT(KIND_ANNOTATION) | KIND_BIT(KIND_INSTANT))

struct collector {
	struct selector selector;
	struct names *names;
	struct sorter *sorter;
	struct error *error;
	uint32_t none;
	const struct event *event; /* the one at hand */
	struct clue clue;
	struct buffer text;
};

static int intern(struct collector *collector, struct text text, uint32_t *id)
{
	return names_intern(collector->names, text, id, collector->error) < 0 ? -1 : 0;
}

static int set_frame(struct collector *collector, struct text id)
{
	return text_is(id, "None") ? 0 : intern(collector, id, &collector->clue.frame);
}

/* `detail` must not lie in collector->text. */
static int add(struct collector *collector, struct text detail)
{
	const struct event *event = collector->event;
	struct sort_key key = { event->track->process->index, event->start, -event->duration };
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
	struct event event = *collector->event;

	event.name = name;

	int is_selected = selector_accepts(&collector->selector, &event);

	if (is_selected < 0 || intern(collector, name, &collector->clue.name) < 0)
		return -1;
	collector->clue.type = (uint8_t)type;
	collector->clue.is_selected = is_selected;
	return add(collector, TEXT(""));
}

/*
 * An end repeats the arguments of its beginning and may add a great many, so they are not read.
 * A phase that never ended has one of its own in their place.
 */
static int see_phase_arg(void *context, const struct arg *arg)
{
	struct collector *collector = context;

	collector->clue.is_unfinished |= text_is(arg->key, PHASE_UNFINISHED);
	if (arg->type != ARG_STRING || !text_is(arg->key, COMPILE_ID))
		return 0;
	return collector->clue.frame != collector->none ? 1 : set_frame(collector, arg->text);
}

static int take_phase(struct collector *collector)
{
	if (event_each_arg(collector->event, see_phase_arg, collector) < 0)
		return -1;
	return add_span(collector, CLUE_PHASE, collector->event->name);
}

static int see_fact_frame(void *context, const struct arg *arg)
{
	return arg->type == ARG_STRING && text_is(arg->key, COMPILE_ID)
		       ? set_frame(context, arg->text)
		       : 0;
}

static int see_fact_detail(void *context, const struct arg *arg)
{
	if (arg->type != ARG_STRING || !text_is(arg->key, FACT_DETAIL))
		return 0;
	return add(context, arg->text) < 0 ? -1 : 1;
}

static int take_fact(struct collector *collector)
{
	static const char *const names[FACT_COUNT] = {
		FACT_SOURCE,     FACT_RECOMPILE, FACT_GRAPH_BREAK, FACT_CACHE_HIT,
		FACT_CACHE_MISS, FACT_COMPILED,  FACT_SKIPPED,     FACT_FAILED,
	};
	const struct event *event = collector->event;
	struct clue *clue = &collector->clue;

	clue->type = CLUE_FACT;
	while (clue->fact < FACT_COUNT && !text_is(event->name, names[clue->fact]))
		clue->fact++;
	if (clue->fact == FACT_COUNT)
		return 0;
	if (event_each_arg(event, see_fact_frame, collector) < 0)
		return -1;

	int added = event_each_arg(event, see_fact_detail, collector);

	return added ? (added < 0 ? -1 : 0) : add(collector, TEXT(""));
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
	struct text name = collector->event->name;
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
		else if (text_is(key, " " COMPILE_ID))
			status = set_frame(collector, field);
	}
	return status < 0 ? -1 : add(collector, TEXT(""));
}

static int take_kineto(struct collector *collector)
{
	const struct event *event = collector->event;
	struct text name = event->name;

	if (text_ends(name, TIMED_SUFFIX)) {
		name.size -= strlen(TIMED_SUFFIX);
		return intern(collector, name, &collector->clue.function) < 0
			       ? -1
			       : add_span(collector, CLUE_TIMED, phase_of_function(name));
	}
	if (event->kind == KIND_OP)
		return text_find(name, "::") ? 0 : add_span(collector, CLUE_OP, name);

	const char *mark = text_find(name, LABEL_MARK);

	return mark && text_find(name, " " COMPILE_ID "=") ? take_label(collector, mark) : 0;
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

static int see_module(void *context, const struct arg *arg)
{
	return arg->type == ARG_STRING && text_is(arg->key, "module")
		       ? set_frame(context, arg->text)
		       : 0;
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
	struct text name = collector->event->name;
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
	    event_each_arg(collector->event, see_module, collector) < 0)
		return -1;
	return add_span(collector, type,
			without_module(name, names_text(collector->names, clue->frame)));
}

static int take_event(void *context, const struct event *event)
{
	struct collector *collector = context;
	uint32_t none = collector->none;

	collector->event = event;
	collector->clue = (struct clue){ .start = event->start,
					 .duration = event->duration,
					 .track = event->track->index,
					 .name = none,
					 .function = none,
					 .frame = none };
	if (text_is(event->category, FACT_CATEGORY))
		return take_fact(collector);
	if (event->phase != 'X' || event->kind == KIND_INSTANT || (event->flags & EVENT_UNTIMED))
		return 0;
	if (text_is(event->category, PHASE_CATEGORY))
		return take_phase(collector);
	return event->flags & EVENT_XLA ? take_xla(collector) : take_kineto(collector);
}

int clues_collect(struct trace *trace, struct names *names, struct sorter *sorter)
{
	struct collector collector = { .names = names, .sorter = sorter, .error = trace->error };
	struct sink sink = { .context = &collector,
			     .kinds = KINDS_CLUES,
			     .reads_args = true,
			     .skims_torch_args = true,
			     .event = take_event };
	int status = selector_init(&collector.selector, trace, KINDS_CLUES, false);

	if (!status)
		status = intern(&collector, TEXT(""), &collector.none);
	if (!status)
		status = trace_scan(trace, &sink);
	selector_release(&collector.selector);
	buffer_release(&collector.text);
	return status;
}
