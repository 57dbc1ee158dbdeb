#include "analysis/modes/mode_rules.h"

#include "spans/scopes.h"

#define EAGER_CALL "EagerLocalExecute: "

/* What a host span's name says. */
enum sign {
	SIGN_NONE,
	SIGN_TORCH_OP,
	SIGN_TYPED_OP, /* "dense/Relu:Relu" */
	SIGN_ITERATOR, /* of TensorFlow's input pipeline; it encloses ops, or waits for them */
	SIGN_COMPILER,
	SIGN_COMPILED_CALL,
	SIGN_GRAPH,  /* static as well, but no work by itself */
	SIGN_REGION, /* code that follows a graph break runs inside one too */
	SIGN_EAGER,
	SIGN_UNREAD,
};

static enum sign sign_of(struct text name)
{
	static const struct {
		bool (*matches)(struct text text, const char *part);
		const char *part;
		enum sign sign;
	} signs[] = {
		{ text_ends, " (dynamo_timed)", SIGN_COMPILER },
		{ text_is, "dynamo", SIGN_COMPILER },
		{ text_is, "entire_frame_compile", SIGN_COMPILER },
		{ text_starts, "aten::", SIGN_TORCH_OP },
		{ text_starts, "## Call CompiledFxGraph", SIGN_COMPILED_CALL },
		{ text_is, "CompiledFunction", SIGN_COMPILED_CALL },
		{ text_is, "CompiledFunctionBackward", SIGN_COMPILED_CALL },
		{ text_starts, "cudaGraphLaunch", SIGN_COMPILED_CALL },
		{ text_starts, "cuGraphLaunch", SIGN_COMPILED_CALL },
		{ text_starts, "hipGraphLaunch", SIGN_COMPILED_CALL },
		{ text_starts, "Torch-Compiled Region", SIGN_REGION },
		/* TensorFlow calls a function eagerly, then runs it as a graph. */
		{ text_is, "EagerKernelExecute", SIGN_EAGER },
		{ text_is, "ExecutorState::Process", SIGN_GRAPH },
		{ text_is, "FunctionRun", SIGN_GRAPH },
		{ text_starts, "Iterator::", SIGN_ITERATOR },
		/* Paddle's interpreter, whose fused kernels have no launch event. */
		{ text_starts, "pd_op.", SIGN_GRAPH },
		{ text_starts, "cinn_jit", SIGN_GRAPH },
	};

	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (signs[i].matches(name, signs[i].part))
			return signs[i].sign;
	return is_typed_op(name) ? SIGN_TYPED_OP : SIGN_NONE;
}

static enum sign sign_of_span(const struct mode_rules *rules, const struct span *span)
{
	return KIND_BIT(span->kind) & KINDS_HOST ? rules->signs[span->name] : SIGN_NONE;
}

/* A compiled region is taken for a compiled call only in a trace that shows none. */
static void read_signs(struct mode_rules *rules)
{
	const struct store *store = rules->store;
	size_t count = names_count(&store->trace->names.names);

	memset(rules->signs, SIGN_UNREAD, count);
	for (size_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];

		if (rules->signs[span->name] != SIGN_UNREAD || !span_is(span, KINDS_HOST))
			continue;
		rules->signs[span->name] = (uint8_t)sign_of(store_name(store, span));
		rules->signs_seen |= 1U << rules->signs[span->name];
	}
	for (size_t i = 0; i < count && !(rules->signs_seen & 1U << SIGN_COMPILED_CALL); i++)
		if (rules->signs[i] == SIGN_REGION)
			rules->signs[i] = SIGN_COMPILED_CALL;
}

static uint32_t own_mode(const void *rules, const struct span *span, uint32_t index)
{
	enum sign sign = sign_of_span(rules, span);

	(void)index;
	if ((span->flags & EVENT_EAGER) || sign == SIGN_EAGER)
		return MODE_DYGRAPH;
	if ((span->flags & EVENT_STATIC) || sign == SIGN_COMPILED_CALL || sign == SIGN_GRAPH)
		return MODE_STATIC;
	return INHERITS;
}

static uint32_t if_it_compiles(const void *rules, const struct span *span, uint32_t index)
{
	(void)index;
	return sign_of_span(rules, span) == SIGN_COMPILER ? MODE_COMPILE : INHERITS;
}

int mode_rules_init(struct mode_rules *rules, const struct store *store)
{
	*rules = (struct mode_rules){ .store = store,
				      .signs = calloc(names_count(&store->trace->names.names) + 1,
						      sizeof(*rules->signs)) };
	if (!rules->signs)
		return fail_memory(store->trace->error);
	read_signs(rules);
	if (inherited_init(&rules->compiling, store, if_it_compiles, rules) < 0)
		return -1;
	return inherited_init(&rules->running, store, own_mode, rules);
}

void mode_rules_release(struct mode_rules *rules)
{
	free(rules->signs);
	inherited_release(&rules->compiling);
	inherited_release(&rules->running);
}

enum mode mode_of_span(const struct mode_rules *rules, uint32_t span)
{
	uint32_t running = inherited_of(&rules->running, span);

	if ((rules->signs_seen & 1U << SIGN_COMPILER) &&
	    inherited_of(&rules->compiling, span) != NO_SPAN)
		return MODE_COMPILE;
	if (running != NO_SPAN)
		return running;
	/* TensorFlow marks what is eager, and the others what is not. */
	return rules->store->spans.items[span].flags & EVENT_XLA ? MODE_STATIC : MODE_DYGRAPH;
}

/* The op that TensorFlow runs in this span, if its caller names one and not a function. */
static struct text eager_op_of(const struct mode_rules *rules, const struct span *span)
{
	const struct store *store = rules->store;

	if (sign_of_span(rules, span) != SIGN_EAGER || span->parent == NO_SPAN)
		return TEXT("");

	struct text call = store_name(store, &store->spans.items[span->parent]);

	if (!text_starts(call, EAGER_CALL) || text_starts(call, EAGER_CALL "__"))
		return TEXT("");
	return text_from(call, strlen(EAGER_CALL));
}

struct text mode_rules_name(const struct mode_rules *rules, const struct span *span)
{
	struct text op = eager_op_of(rules, span);

	return op.size ? op : store_name(rules->store, span);
}

bool mode_rules_show_tensorflow(const struct mode_rules *rules)
{
	return rules->signs_seen & 1U << SIGN_EAGER;
}

bool mode_rules_is_plain_op(const struct mode_rules *rules, const struct span *span)
{
	struct text name = store_name(rules->store, span);
	enum sign sign = sign_of_span(rules, span);

	return (span->flags & EVENT_XLA) && (sign == SIGN_EAGER || sign == SIGN_TYPED_OP) &&
	       !text_find(name, ":Xla") && !text_find(name, ":_Xla") &&
	       !text_ends(name, "PartitionedCall") && !text_find(name, ":__inference_");
}

static bool is_host_work(const struct span *span, enum sign sign)
{
	if (span->flags & EVENT_XLA)
		return sign == SIGN_TYPED_OP || (span->kind == KIND_OP && sign != SIGN_ITERATOR);
	return sign == SIGN_TORCH_OP || sign == SIGN_COMPILED_CALL;
}

/* Newer TensorFlow records no op inside an eager call, which then stands for it. */
static void add_bare_eager_calls(const struct mode_rules *rules, picos *costs,
				 const uint32_t *within)
{
	const struct store *store = rules->store;
	uint32_t call = NO_SPAN;

	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];

		if (span->is_aside || span_is(span, KIND_BIT(KIND_PYTHON) | KIND_BIT(KIND_DERIVED)))
			continue;
		/* What a span encloses follows it. */
		if (call != NO_SPAN && (span->parent == NO_SPAN || span->parent < call))
			call = NO_SPAN;
		if (call != NO_SPAN && costs[i] >= 0)
			costs[call] = -1;
		if (call == NO_SPAN && within[i] == NO_SPAN && eager_op_of(rules, span).size) {
			call = i;
			costs[i] = span->duration;
		}
	}
}

/* `within` gets, for each span, the work that it is or is part of. */
static void find_host_work(const struct mode_rules *rules, picos *costs, uint32_t *within)
{
	const struct store *store = rules->store;

	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];
		enum sign sign = sign_of_span(rules, span);
		uint32_t outer = span->parent == NO_SPAN ? NO_SPAN : within[span->parent];

		costs[i] = -1;
		within[i] = outer;
		if (outer == NO_SPAN && is_host_work(span, sign)) {
			costs[i] = span->duration;
			within[i] = i;
		} else if (outer != NO_SPAN && sign == SIGN_COMPILER &&
			   inherited_of(&rules->compiling, outer) == NO_SPAN) {
			/* A first call stops to compile, and that time is not the graph's. */
			costs[outer] -=
				span->duration < costs[outer] ? span->duration : costs[outer];
			within[i] = NO_SPAN;
		}
	}
}

picos *mode_rules_host_work(const struct mode_rules *rules)
{
	picos *costs = store_new_array(rules->store, sizeof(*costs));
	uint32_t *within = store_new_array(rules->store, sizeof(*within));

	if (costs && within) {
		find_host_work(rules, costs, within);
		add_bare_eager_calls(rules, costs, within);
	} else {
		bulk_free(costs);
		costs = NULL;
	}
	bulk_free(within);
	return costs;
}
