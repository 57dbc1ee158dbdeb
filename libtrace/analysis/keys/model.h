/* Where in the model a span ran: its layer, and its pass. */
#ifndef ANALYSIS_KEYS_MODEL_H
#define ANALYSIS_KEYS_MODEL_H

#include "spans/autograd.h"

/* A layer's name within another path, or within NO_SPAN. */
struct layer_path {
	uint32_t outer;
	uint32_t name;
	uint32_t depth;
};

/* All zeros may be released. */
struct model {
	const struct store *store;
	struct autograd autograd;
	struct inherited calls; /* the nearest host span outward */
	struct cover layers;    /* by track, each with its path */
	ARRAY(struct layer_path) paths;
	struct verdicts scope_passes;
	struct map training_programs; /* those with a backward pass, by FACT_MODULE */
};

void model_add_needs(struct needs *needs);
int model_init(struct model *model, const struct store *store);
void model_release(struct model *model);

/* An enum pass, or NO_NUMBER. Any thread may ask this and the next. */
int64_t model_pass(const struct model *model, const struct span *span);
/* A number for model_spell_layer(), or NO_NUMBER. */
int64_t model_layer(const struct model *model, const struct span *span);
/* The same two, for XLA's path to an op that is no fact of the span. */
int64_t model_scope_pass(const struct model *model, const struct span *span, uint32_t scope);
int64_t model_scope_layer(uint32_t scope);
/* Appends the path, between slashes; with a `depth`, only that many of its parts. */
void model_spell_layer(const struct model *model, int64_t layer, size_t depth, struct buffer *out);

#endif
