#include "analysis/keys/model.h"

#include "spans/scopes.h"

#define KINDS_CALLS (KINDS_HOST | KIND_BIT(KIND_PYTHON))
/* Deeper layers count as the one around them. */
#define LAYER_DEPTH_MAX 100
/* A layer's number is that of a path, or this more than that of a scope's text. */
#define IS_SCOPE ((int64_t)1 << 32)

struct open_layer {
	wide_picos end;
	uint32_t path;
};

void model_add_needs(struct needs *needs)
{
	needs->links = true;
	needs->stored_kinds |= KIND_BIT(KIND_PYTHON);
	needs_add_facts(needs, KIND_BIT(KIND_PYTHON) | KIND_BIT(KIND_ANNOTATION), FACT(LAYER));
	needs_add_facts(needs, KINDS_DEVICE, FACT(SCOPE) | FACT(MODULE));
	autograd_add_needs(needs);
}

static int find_path(struct model *model, struct map *known, struct layer_path path,
		     uint32_t *number)
{
	uint64_t *place = map_insert(known, (uint64_t)path.outer << 32 | path.name);

	if (!place || (!*place && !array_push(&model->paths, path)))
		return fail_memory(model->store->trace->error);
	if (!*place)
		*place = model->paths.count;
	*number = (uint32_t)*place - 1;
	return 0;
}

static int cover_layers(struct model *model, struct map *known)
{
	const struct store *store = model->store;
	struct open_layer open[LAYER_DEPTH_MAX];
	uint32_t track = 0;
	uint32_t depth = 0;

	for (size_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];

		if (!store_has(store, span, FACT(LAYER)) || !span_is_timed(span))
			continue;
		while (depth && (span->track != track || span->start >= open[depth - 1].end))
			depth--;
		if (depth == LAYER_DEPTH_MAX)
			continue;

		struct layer_path path = { depth ? open[depth - 1].path : NO_SPAN,
					   (uint32_t)store_fact(store, span, FACT_LAYER),
					   depth + 1 };

		track = span->track;
		open[depth].end = span_end(span);
		if (find_path(model, known, path, &open[depth].path) < 0 ||
		    cover_add(&model->layers,
			      (struct interval){ span->start, span->duration, track,
						 open[depth++].path },
			      store->trace->bulk) < 0)
			return -1;
	}
	return cover_seal(&model->layers, store->trace->bulk);
}

/* That of XLA's work, or the name of one of TensorFlow's ops; else NO_NUMBER. */
static int64_t scope_of(const struct store *store, const struct span *span)
{
	if (!(span->flags & EVENT_XLA))
		return NO_NUMBER;
	if (span_is(span, KINDS_DEVICE))
		return store_fact(store, span, FACT_SCOPE);
	return span_is(span, KINDS_HOST) && is_typed_op(store_name(store, span)) ? span->name
										 : NO_NUMBER;
}

static int judge_scope(const void *context, struct text scope, struct error *error)
{
	(void)context;
	(void)error;
	return (int)scope_pass(scope);
}

static int find_training_programs(struct model *model)
{
	const struct store *store = model->store;

	for (size_t i = 0; i < store->spans.count && (store->facts_found & FACT(SCOPE)); i++) {
		const struct span *span = &store->spans.items[i];
		int64_t scope = store_fact(store, span, FACT_SCOPE);

		if (scope != NO_NUMBER &&
		    verdict_of(&model->scope_passes, (uint32_t)scope) == SCOPE_DIFFERENTIATED &&
		    !map_insert(&model->training_programs,
				(uint64_t)store_fact(store, span, FACT_MODULE)))
			return fail_memory(store->trace->error);
	}
	return 0;
}

static uint32_t if_it_is_on_host(const void *context, const struct span *span, uint32_t index)
{
	(void)context;
	return span_is(span, KINDS_CALLS) || (span->flags & (EVENT_STAND_IN | EVENT_ON_HOST))
		       ? index
		       : INHERITS;
}

int model_init(struct model *model, const struct store *store)
{
	struct map known = { 0 };

	model->store = store;

	bool failed = autograd_init(&model->autograd, store) < 0 ||
		      inherited_init(&model->calls, store, if_it_is_on_host, NULL) < 0 ||
		      verdicts_init(&model->scope_passes, store, judge_scope, NULL) < 0 ||
		      cover_layers(model, &known) < 0 || find_training_programs(model) < 0;

	map_release(&known);
	return -failed;
}

void model_release(struct model *model)
{
	autograd_release(&model->autograd);
	inherited_release(&model->calls);
	cover_release(&model->layers);
	array_release(&model->paths);
	verdicts_release(&model->scope_passes);
	map_release(&model->training_programs);
}

int64_t model_scope_pass(const struct model *model, const struct span *span, uint32_t scope)
{
	switch (verdict_of(&model->scope_passes, scope)) {
	case SCOPE_BACKWARD:
		return PASS_BACKWARD;
	case SCOPE_OPTIMIZER:
		return PASS_OPTIMIZER;
	case SCOPE_DIFFERENTIATED:
		return PASS_FORWARD;
	case SCOPE_UNMARKED:
		/* JAX marks all of the function that it differentiates, and what is left applies
		 * the gradients. */
		return map_find(&model->training_programs,
				(uint64_t)store_fact(model->store, span, FACT_MODULE))
			       ? PASS_OPTIMIZER
			       : PASS_FORWARD;
	default:
		return NO_NUMBER;
	}
}

/* The host span that says where a span ran; NO_SPAN under XLA, whose host knows nothing of the
 * model. */
static uint32_t call_of(const struct model *model, const struct span *span)
{
	return span->flags & EVENT_XLA
		       ? NO_SPAN
		       : inherited_of(&model->calls, (uint32_t)(span - model->store->spans.items));
}

int64_t model_pass(const struct model *model, const struct span *span)
{
	int64_t scope = scope_of(model->store, span);
	uint32_t call = call_of(model, span);

	if (scope != NO_NUMBER)
		return model_scope_pass(model, span, (uint32_t)scope);
	return call == NO_SPAN ? NO_NUMBER : autograd_pass(&model->autograd, call);
}

int64_t model_scope_layer(uint32_t scope)
{
	return IS_SCOPE + scope;
}

int64_t model_layer(const struct model *model, const struct span *span)
{
	const struct span *spans = model->store->spans.items;
	int64_t scope = scope_of(model->store, span);
	uint32_t call = call_of(model, span);

	if (scope != NO_NUMBER)
		return model_scope_layer((uint32_t)scope);
	if (call != NO_SPAN && autograd_pass(&model->autograd, call) == PASS_BACKWARD)
		call = autograd_last_forward(&model->autograd,
					     &spans[inherited_of(&model->autograd.passes, call)]);
	if (call == NO_SPAN || !span_is_timed(&spans[call]))
		return NO_NUMBER;

	uint32_t path = cover_find(&model->layers, spans[call].track, spans[call].start, 0);

	return path == NOT_COVERED ? NO_NUMBER : path;
}

/* NOLINTNEXTLINE(misc-no-recursion): LAYER_DEPTH_MAX bounds it */
static void spell_path(const struct model *model, const struct layer_path *path, struct buffer *out)
{
	if (path->outer != NO_SPAN) {
		spell_path(model, &model->paths.items[path->outer], out);
		buffer_add_byte(out, '/');
	}
	buffer_add_text(out, store_text(model->store, path->name));
}

void model_spell_layer(const struct model *model, int64_t layer, size_t depth, struct buffer *out)
{
	if (layer < IS_SCOPE) {
		const struct layer_path *path = &model->paths.items[layer];

		while (depth && path->depth > depth)
			path = &model->paths.items[path->outer];
		spell_path(model, path, out);
		return;
	}
	scope_add_layer(out, store_text(model->store, layer - IS_SCOPE));

	struct text rest = buffer_text(out);

	for (struct text part; depth && scope_next_part(&rest, &part);)
		if (!--depth)
			out->size = (size_t)(text_end(part) - out->data);
}
