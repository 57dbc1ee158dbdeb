/* The keys of one trace: what they need of its pass, and their values. */
#include "analysis/keys/keys.h"

struct folding {
	const struct keying *keying;
	struct groups *totals;
	struct buffer spelt;
	bool has_only_new_texts; /* so that none needs to be looked up */
};

static unsigned aids_of(const struct grouping *grouping)
{
	unsigned aids = 0;

	for (size_t i = 0; i < grouping->count; i++)
		aids |= grouping->keys[i].aids;
	return aids;
}

void grouping_add_needs(const struct grouping *grouping, const struct trace *trace, unsigned kinds,
			struct needs *needs)
{
	unsigned aids = aids_of(grouping);

	needs->numbers_names = true;
	memcpy(needs->arg_keys, grouping->arg_keys, sizeof(needs->arg_keys));
	for (size_t i = 0; i < grouping->count; i++) {
		needs_add_facts(needs, kinds, grouping->keys[i].facts);
		needs_add_facts(needs, KINDS_HOST | KIND_BIT(KIND_DERIVED),
				grouping->keys[i].outer_facts);
	}
	/* A file that is one step says so by its name. Kineto and Paddle have no programs. */
	if (trace->file_step != NO_NUMBER && !trace->session->selection.marker.pattern)
		aids &= ~(unsigned)AID_STEPS;
	if (trace->has_schema_version)
		aids &= ~(unsigned)AID_PROGRAMS;
	needs->links |= aids != 0;
	if (aids & AID_STACKS)
		python_stacks_add_needs(needs);
	if (aids & AID_MODEL)
		model_add_needs(needs);
}

bool grouping_uses_steps(const struct grouping *grouping)
{
	return aids_of(grouping) & (AID_STEPS | AID_MARKERS);
}

static uint32_t if_it_is_op(const void *context, const struct span *span, uint32_t index)
{
	(void)context;
	return span->kind == KIND_OP ? index : INHERITS;
}

static uint32_t if_it_is_annotation(const void *context, const struct span *span, uint32_t index)
{
	(void)context;
	return span->kind == KIND_ANNOTATION ? index : INHERITS;
}

static int cover_programs(struct keying *keying)
{
	const struct store *store = keying->store;

	for (size_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];

		if ((span->flags & (EVENT_PROGRAM_RUN | EVENT_UNTIMED)) == EVENT_PROGRAM_RUN &&
		    cover_add(&keying->programs,
			      (struct interval){ span->start, span->duration,
						 store_track(store, span)->process->index,
						 span->name },
			      store->trace->bulk) < 0)
			return -1;
	}
	return cover_seal(&keying->programs, store->trace->bulk);
}

int keying_init(struct keying *keying, const struct grouping *grouping, struct trace *trace,
		const struct store *store)
{
	unsigned aids = store ? aids_of(grouping) : 0;

	*keying = (struct keying){ .grouping = grouping,
				   .trace = trace,
				   .store = store,
				   .names_launches = trace->session->selection.kinds &
						     KIND_BIT(KIND_LAUNCH) };
	if ((aids & AID_OWNERS) &&
	    (inherited_init(&keying->ops, store, if_it_is_op, NULL) < 0 ||
	     inherited_init(&keying->annotations, store, if_it_is_annotation, NULL) < 0))
		return -1;
	if ((aids & AID_STACKS) &&
	    (creditors_init(&keying->creditors, store) < 0 ||
	     python_stacks_find(&keying->stacks, store, PYTHON_AS_PYTORCH, UINT32_MAX) < 0))
		return -1;
	if ((aids & AID_PROGRAMS) && cover_programs(keying) < 0)
		return -1;
	return aids & AID_MODEL ? model_init(&keying->model, store) : 0;
}

void keying_release(struct keying *keying)
{
	inherited_release(&keying->ops);
	inherited_release(&keying->annotations);
	cover_release(&keying->programs);
	inherited_release(&keying->creditors);
	python_stacks_release(&keying->stacks);
	model_release(&keying->model);
}

static int spell_text(struct folding *folding, const struct key *key, int64_t raw, int64_t *value)
{
	const struct keying *keying = folding->keying;
	struct error *error = keying->trace->error;
	struct text text = text_of(key->null_text ? key->null_text : "");

	if (raw != NO_NUMBER && key->spell) {
		folding->spelt.size = 0;
		if (key->spell(keying, raw, &folding->spelt) < 0)
			return -1;
		text = buffer_text(&folding->spelt);
	} else if (raw != NO_NUMBER) {
		text = names_text(&keying->trace->names.names, (uint32_t)raw);
	}
	if (folding->spelt.failed)
		return fail_memory(error);
	if (!folding->has_only_new_texts || !text.size)
		return groups_number(folding->totals, text, value, error);

	uint32_t number = 0;
	int status = names_append(&folding->totals->texts, text, &number, error);

	*value = number;
	return status;
}

static int spell_key(struct folding *folding, const struct key *key, int64_t raw, int64_t *value)
{
	if (key->column.type == MLTRACE_TEXT)
		return spell_text(folding, key, raw, value);
	*value = key->number && raw != NO_NUMBER ? key->number(folding->keying, raw) : raw;
	return 0;
}

static int spell_keys(void *context, const int64_t *raw, int64_t *values)
{
	struct folding *folding = context;
	const struct grouping *grouping = folding->keying->grouping;

	for (size_t i = 0; i < grouping->count; i++)
		if (spell_key(folding, &grouping->keys[i], raw[i], &values[i]) < 0)
			return -1;
	return 0;
}

int keying_value(const struct keying *keying, size_t place, const struct span *span, uint32_t scope,
		 struct groups *totals, int64_t *value)
{
	const struct key *key = &keying->grouping->keys[place];
	struct folding folding = { .keying = keying, .totals = totals };
	int64_t raw = !span ? NO_NUMBER
		      : scope != NO_TEXT && key->of_scope
			      ? key->of_scope(keying, span, scope)
			      : key->of(keying, key, keying->store->facts.items, span);
	int status = spell_key(&folding, key, raw, value);

	buffer_release(&folding.spelt);
	return status;
}

int keying_fold(const struct keying *keying, const struct groups *raw, struct groups *totals)
{
	const struct grouping *grouping = keying->grouping;
	struct folding folding = { .keying = keying,
				   .totals = totals,
				   .has_only_new_texts = !names_count(&totals->texts) &&
							 grouping->count == 1 &&
							 grouping->keys[0].is_verbatim &&
							 !grouping->options.short_names };
	int status = groups_merge(totals, raw, spell_keys, &folding, keying->trace->error);

	buffer_release(&folding.spelt);
	return status;
}
