#include "analysis/keys/keys.h"

#include "analysis/short_name.h"
#include "analysis/work_class.h"
#include "spans/scopes.h"

/* Set in the raw number of a name, to ask for its other spelling. */
#define RAW_FLAG ((int64_t)1 << 32)
#define RAW_NAME(raw) ((uint32_t)(raw))

/* Every `of` takes the same, and few use all of it. */
#define KEY_OF(name)                                                                               \
	static int64_t name(__attribute__((unused)) const struct keying *keying,                   \
			    __attribute__((unused)) const struct key *key,                         \
			    __attribute__((unused)) const int64_t *facts,                          \
			    __attribute__((unused)) const struct span *span)

static struct text text_of_raw(const struct keying *keying, int64_t raw)
{
	return names_text(&keying->trace->names.names, RAW_NAME(raw));
}

static uint32_t index_of(const struct keying *keying, const struct span *span)
{
	return (uint32_t)(span - keying->store->spans.items);
}

/* The nearest op at or outward of a span, else the nearest annotation, else NULL. */
static const struct span *owner_of(const struct keying *keying, const struct span *span)
{
	uint32_t owner = inherited_of(&keying->ops, index_of(keying, span));

	if (owner == NO_SPAN)
		owner = inherited_of(&keying->annotations, index_of(keying, span));
	return owner == NO_SPAN ? NULL : &keying->store->spans.items[owner];
}

KEY_OF(its_fact)
{
	return span_fact(facts, span, (enum fact)__builtin_ctzll(key->facts));
}

KEY_OF(its_name)
{
	return keying->names_launches ? span_recorded_name(facts, span)
				      : span_kernel_name(facts, span);
}

int key_spell_kernel(const struct keying *keying, int64_t raw, struct buffer *out)
{
	if (keying->grouping->options.short_names)
		short_name(out, text_of_raw(keying, raw));
	else
		buffer_add_text(out, text_of_raw(keying, raw));
	return 0;
}

KEY_OF(its_call_name)
{
	return span_recorded_name(facts, span) + (span->kind == KIND_STEP ? RAW_FLAG : 0);
}

static int spell_call_name(const struct keying *keying, int64_t raw, struct buffer *out)
{
	struct text name = call_name(text_of_raw(keying, raw), raw & RAW_FLAG, out);

	if (!out->size)
		buffer_add_text(out, name);
	return 0;
}

KEY_OF(its_file)
{
	return 0;
}

static int spell_file(const struct keying *keying, int64_t raw, struct buffer *out)
{
	(void)raw;
	buffer_add_string(out, keying->trace->path);
	return 0;
}

KEY_OF(its_process)
{
	return keying->trace->tracks.items[span->track]->process->index;
}

static int64_t rank_of_process(const struct keying *keying, int64_t raw)
{
	return trace_rank(keying->trace, keying->trace->processes.items[raw]);
}

KEY_OF(its_device)
{
	return span->device < 0 ? NO_NUMBER : span->device;
}

KEY_OF(its_step)
{
	if (!keying->store)
		return keying->trace->file_step;
	return store_step_number(keying->store, span->step);
}

KEY_OF(its_marker)
{
	uint32_t marker =
		span->step == NO_STEP ? NO_SPAN : keying->store->steps.items[span->step].span;

	return marker == NO_SPAN ? NO_NUMBER : keying->store->spans.items[marker].name;
}

KEY_OF(its_op)
{
	if (span_has_any(facts, span, FACT(SCOPE) | FACT(HLO_OP)))
		return span_fact(facts, span,
				 span_has_any(facts, span, FACT(SCOPE)) ? FACT_SCOPE : FACT_HLO_OP);

	/* A TPU's event is the HLO op. */
	const struct span *owner = span->flags & EVENT_NESTS ? span : owner_of(keying, span);

	return owner ? owner->name : NO_NUMBER;
}

/* A TPU op does not name its program, but lies inside its run. */
KEY_OF(its_module)
{
	if (span_has_any(facts, span, FACT(MODULE)) ||
	    (span->flags & (EVENT_NESTS | EVENT_UNTIMED)) != EVENT_NESTS)
		return span_fact(facts, span, FACT_MODULE);

	uint32_t run = cover_find(&keying->programs,
				  (uint32_t)its_process(keying, key, facts, span), span->start, 0);

	return run == NOT_COVERED ? NO_NUMBER : RAW_FLAG + run;
}

static int spell_module(const struct keying *keying, int64_t raw, struct buffer *out)
{
	buffer_add_text(out, raw & RAW_FLAG ? program_name(text_of_raw(keying, raw))
					    : text_of_raw(keying, raw));
	return 0;
}

/* The name, whether it is said to communicate, and above those its category plus 1. */
KEY_OF(its_class)
{
	int64_t category = span_fact(facts, span, FACT_CATEGORY);

	return its_name(keying, key, facts, span) +
	       (span->flags & EVENT_COLLECTIVE ? RAW_FLAG : 0) +
	       (category == NO_NUMBER ? 0 : (category + 1) * 2 * RAW_FLAG);
}

static int spell_class(const struct keying *keying, int64_t raw, struct buffer *out)
{
	int64_t category = raw / (2 * RAW_FLAG);
	const char *said = work_class_said(raw & RAW_FLAG,
					   category ? text_of_raw(keying, category - 1) : TEXT(""));
	const char *class = work_class(&keying->trace->session->selection, text_of_raw(keying, raw),
				       said, keying->trace->error);

	buffer_add_string(out, class ? class : "");
	return class ? 0 : -1;
}

KEY_OF(its_ops_shape)
{
	const struct span *owner = owner_of(keying, span);

	return owner ? span_fact(facts, owner, FACT_SHAPE) : NO_NUMBER;
}

KEY_OF(its_stack)
{
	uint32_t call = span_is_call(span) ? index_of(keying, span)
					   : creditor_of(&keying->creditors, keying->store,
							 index_of(keying, span));

	return call == NO_SPAN ? NO_NUMBER : keying->stacks.nodes[call];
}

static int spell_stack(const struct keying *keying, int64_t raw, struct buffer *out)
{
	unsigned depth = keying->grouping->options.stack_depth;

	python_stacks_spell(&keying->stacks, (uint32_t)raw, depth ? depth : STACK_DEPTH_USUAL, out);
	return 0;
}

KEY_OF(its_layer)
{
	return model_layer(&keying->model, span);
}

static int64_t layer_of_scope(const struct keying *keying, const struct span *span, uint32_t scope)
{
	(void)keying;
	(void)span;
	return model_scope_layer(scope);
}

static int spell_layer(const struct keying *keying, int64_t raw, struct buffer *out)
{
	model_spell_layer(&keying->model, raw, keying->grouping->options.layer_depth, out);
	return 0;
}

KEY_OF(its_pass)
{
	return model_pass(&keying->model, span);
}

static int64_t pass_of_scope(const struct keying *keying, const struct span *span, uint32_t scope)
{
	return model_scope_pass(&keying->model, span, scope);
}

static int spell_pass(const struct keying *keying, int64_t raw, struct buffer *out)
{
	static const char *const names[] = { [PASS_FORWARD] = "forward",
					     [PASS_BACKWARD] = "backward",
					     [PASS_OPTIMIZER] = "optimizer" };

	(void)keying;
	buffer_add_string(out, names[raw]);
	return 0;
}

KEY_OF(its_arg)
{
	const struct span *launch =
		span->cause == NO_SPAN ? NULL : &keying->store->spans.items[span->cause];

	if (!span_has_any(facts, span, key->facts))
		span = launch && span_has_any(facts, launch, key->facts) ? launch
									 : owner_of(keying, span);
	return span ? its_fact(keying, key, facts, span) : NO_NUMBER;
}

#define KEY(name, type, subjects, help, ...)                                                       \
	{                                                                                          \
		{ name, MLTRACE_##type, MLTRACE_COLUMN_KEY, help, NULL, 0 }, subjects, __VA_ARGS__ \
	}
#define SHAPES_ADVICE "PyTorch records shapes with record_shapes=True"
#define WORK (ROWS_OF_WORK | ROWS_OF_CHANGES)
#define ANY (WORK | ROWS_OF_CALLS)

/* A name is in saved states, so it can never change. New keys go last, as their columns do. */
static const struct key keys[] = {
	KEY("name", TEXT, WORK, "the kernel's name", .of = its_name, .spell = key_spell_kernel,
	    .is_verbatim = true, .null_text = ""),
	KEY("name", TEXT, ROWS_OF_CALLS, "the call's name", .of = its_call_name,
	    .spell = spell_call_name, .null_text = ""),
	KEY("file", TEXT, ROWS_OF_WORK | ROWS_OF_CALLS, "the trace that it is in", .of = its_file,
	    .spell = spell_file),
	KEY("rank", INTEGER, ANY, "as recorded, else the file's place among the inputs",
	    .of = its_process, .number = rank_of_process),
	KEY("device", INTEGER, WORK, "the device's number", .facts = FACT(DEVICE),
	    .of = its_device),
	KEY("stream", INTEGER, WORK, "the stream's number", .facts = FACT(STREAM), .of = its_fact),
	KEY("grid", TEXT, WORK, "blocks in the launch, as 8x4x1", .facts = FACT(GRID),
	    .of = its_fact),
	KEY("block", TEXT, WORK, "threads in a block, as 128x1x1", .facts = FACT(BLOCK),
	    .of = its_fact),
	KEY("step", INTEGER, ANY, "the step that launched it", .aids = AID_STEPS, .of = its_step),
	KEY("op", TEXT, WORK, "the op that launched it", .facts = FACT(SCOPE) | FACT(HLO_OP),
	    .aids = AID_OWNERS, .of = its_op, .null_text = "(unattributed)"),
	KEY("module", TEXT, WORK, "the XLA program", .facts = FACT(MODULE), .aids = AID_PROGRAMS,
	    .of = its_module, .spell = spell_module),
	KEY("class", TEXT, WORK, "gemm, attention, conv, comm, ..., by its category or its name",
	    .facts = FACT(CATEGORY), .of = its_class, .spell = spell_class),
	KEY("shape", TEXT, WORK, "the dimensions of its op's inputs", .outer_facts = FACT(SHAPE),
	    .aids = AID_OWNERS, .of = its_ops_shape, .advice = SHAPES_ADVICE),
	KEY("shape", TEXT, ROWS_OF_CALLS, "the dimensions of its inputs", .facts = FACT(SHAPE),
	    .of = its_fact, .advice = SHAPES_ADVICE),
	KEY("stack", TEXT, ANY, "its op's Python frames, innermost first", .aids = AID_STACKS,
	    .of = its_stack, .spell = spell_stack,
	    .advice = "PyTorch records stacks with with_stack=True"),
	KEY("layer", TEXT, ANY,
	    "its nn.Module or name scope; for backward work, that of its forward op",
	    .aids = AID_MODEL, .of = its_layer, .of_scope = layer_of_scope, .spell = spell_layer,
	    .advice =
		    "PyTorch records modules with with_stack=True, and JAX names layers by jax.named_scope"),
	KEY("pass", TEXT, ANY, "forward, backward or optimizer", .aids = AID_MODEL, .of = its_pass,
	    .of_scope = pass_of_scope, .spell = spell_pass),
	KEY("marker", TEXT, ANY, "the text of its step's marker", .aids = AID_MARKERS,
	    .of = its_marker, .advice = "--step-marker names the spans that are steps"),
	KEY("arg:KEY", TEXT, ANY, "any argument of the event, else of its launch, else of its op",
	    .facts = FACT(ARG), .outer_facts = FACT(ARG), .aids = AID_OWNERS, .of = its_arg,
	    .advice = "mltrace-convert --to jsonl shows the arguments that there are"),
};

const struct key *key_at(unsigned subject, size_t index)
{
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if ((keys[i].subjects & subject) && !index--)
			return &keys[i];
	return NULL;
}
