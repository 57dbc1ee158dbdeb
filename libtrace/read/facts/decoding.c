#include "read/facts/decoding.h"

#include "read/facts/input_shapes.h"
#include "read/facts/op_costs.h"
#include "trace/compile_marks.h"

#define FACTS_FROM_NO_ARG (FACT(BINDS_NEXT) | FACT(PASS) | FACT(LAYER) | FACT(COMPILE_MARK))
#define FACTS_FROM_SCRATCH (FACT(SHAPE) | FACTS_OF_FEW_OPS | FACTS_RECORDS)
#define LAYER_PREFIX "nn.Module: "

uint64_t facts_of_op(struct text name, uint64_t wanted)
{
	uint64_t facts = (wanted & FACT(FLOPS)) && shapes_give_flops(name) ? FACT(FLOPS) : 0;

	if ((wanted & FACT(COST)) && op_has_formula(name))
		facts |= FACT(COST);
	if ((wanted & (FACTS_COMM | FACT(TRANSFER))) &&
	    (text_starts(name, "nccl:") || text_starts(name, "gloo:") ||
	     text_is(name, "record_param_comms")))
		facts |= wanted & (FACTS_COMM | FACT(TRANSFER));
	return facts;
}

bool collective_has_one_size(struct text name)
{
	static const char *const words[] = { "reduce",    "Reduce",     "broadcast", "Broadcast",
					     "allgather", "all_gather", "AllGather" };

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (text_find(name, words[i]))
			return true;
	return false;
}

/* Leaves the facts that an event of this sort can have. */
static uint64_t narrow(struct facts *facts, const struct event *event, uint64_t wanted)
{
	if ((wanted & FACTS_OF_FEW_OPS) && event->kind != KIND_KERNEL)
		wanted = (wanted & ~FACTS_OF_FEW_OPS) | facts_of_op(event->name, wanted);
	/* Paddle also records what its pool takes from the system, which is no op's own. */
	bool is_instant =
		text_is(event->name, "[memory]") && !text_starts(event->category, "Reserved");

	if (!is_instant)
		wanted &= ~FACTS_MEMORY;
	if ((wanted & FACTS_CHANGE) && !is_instant && !text_is(event->name, "[OutOfMemory]") &&
	    !text_is(event->name, "MemoryAllocation") &&
	    !text_is(event->name, "MemoryDeallocation"))
		wanted &= ~FACTS_CHANGE;
	if (!text_is(event->category, "cuda_sync"))
		wanted &= ~FACT(AWAITED);
	if (!(wanted & FACTS_COMPILE))
		return wanted;
	if (text_is(event->category, PHASE_CATEGORY))
		facts_set(facts, FACT_COMPILE_MARK, COMPILE_MARK_PHASE);
	else if (text_is(event->category, REMARK_CATEGORY))
		facts_set(facts, FACT_COMPILE_MARK, COMPILE_MARK_REMARK);
	else
		wanted &= ~FACTS_COMPILE | (event->flags & EVENT_XLA ? FACT(COMPILE_ID) : 0);
	return wanted;
}

bool decoding_begin(struct decoding *decoding, struct facts *facts, const struct event *event,
		    uint64_t wanted)
{
	if ((wanted & FACTS_OF_FEW_OPS) ||
	    (wanted & (FACTS_MEMORY | FACTS_RECORDS | FACTS_COMPILE)))
		wanted = narrow(facts, event, wanted);
	decoding->facts = facts;
	decoding->event = event;
	decoding->wanted = wanted;
	decoding->has_failed = decoding->is_done = false;
	decoding->grid_counts_threads = event->flags & EVENT_GRID_IN_THREADS;
	decoding->is_device_memory = decoding->has_one_size = false;
	memset(decoding->dimensions, 0, sizeof(decoding->dimensions));
	decoding->scratch = event->trace->thread_memory[event->thread].scratch;
	if (wanted & FACTS_FROM_SCRATCH) {
		decoding->jotted = 0;
		for (size_t i = 0; i < SCRATCHES; i++)
			decoding->scratch[i].size = 0;
		decoding->has_one_size =
			(wanted & FACTS_COMM) && collective_has_one_size(event->name);
	}
	/* A flow of Chrome's has its id beside its arguments. */
	return wanted & ~FACTS_FROM_NO_ARG & ~(event->phase == 'X' ? 0 : FACTS_ARROW);
}

void decoding_set_text(struct decoding *decoding, enum fact fact, struct text text,
		       name_number *known)
{
	uint32_t number;

	if (!text.size)
		return;
	if (trace_number(decoding->event, text, known, &number) < 0)
		decoding->has_failed = true;
	else
		facts_set(decoding->facts, fact, number);
}

static void set_spelt(struct decoding *decoding, enum fact fact, const struct buffer *spelt)
{
	if (spelt->failed)
		decoding->has_failed = fail_memory(decoding->event->trace->error);
	else
		decoding_set_text(decoding, fact, buffer_text(spelt), NULL);
}

static void fall_back(struct facts *facts, enum fact fact, int64_t value)
{
	if (!facts_have(facts, fact) && value >= 0)
		facts_set(facts, fact, value);
}

static void fall_back_on_track(struct facts *facts, const struct event *event)
{
	const struct track *track = event->track;

	fall_back(facts, FACT_DEVICE, track->process->device);
	if (!event_is_on_gpu(event))
		return;
	fall_back(facts, FACT_STREAM, track->process->stream);
	fall_back(facts, FACT_STREAM, track->stream);
	if (track->stream != UNNUMBERED)
		fall_back(facts, FACT_STREAM, track->tid.number);
	if (!(event->flags & EVENT_XLA) && track->process->device != UNNUMBERED)
		fall_back(facts, FACT_DEVICE, track->process->pid.number);
}

/* "ProfilerStep#12", "train 12" */
static void fall_back_on_name(struct facts *facts, struct text name)
{
	size_t first = name.size;
	int64_t number;

	while (first && name.data[first - 1] >= '0' && name.data[first - 1] <= '9')
		first--;
	if (text_to_i64(text_from(name, first), &number))
		fall_back(facts, FACT_STEP, number);
}

static void finish_ops(struct decoding *decoding)
{
	struct buffer *scratch = decoding->scratch;
	struct text dims = buffer_text(&scratch[SCRATCH_DIMS]);
	struct buffer *values = &scratch[SCRATCH_VALUES];

	if (scratch[SCRATCH_DIMS].failed || values->failed)
		decoding->has_failed = fail_memory(decoding->event->trace->error);
	if (decoding->wanted & FACT(FLOPS))
		fall_back(decoding->facts, FACT_FLOPS,
			  shapes_flops(decoding->event->name, dims, buffer_text(values)));
	if (decoding->wanted & FACT(SHAPE)) {
		values->size = 0;
		shapes_spell(values, dims);
		set_spelt(decoding, FACT_SHAPE, values);
	}
	set_spelt(decoding, FACT_COMM_GROUP, &scratch[SCRATCH_GROUP]);
	if (decoding->has_one_size)
		set_spelt(decoding, FACT_COMM_SIZE, &scratch[SCRATCH_SIZE]);
	if (!(decoding->facts->found & (FACT(COMM_GROUP) | FACT(COMM_SIZE))))
		decoding->facts->found &= ~FACT(COMM_SEQUENCE);
}

static void finish_dimensions(struct decoding *decoding)
{
	uint64_t *grid = decoding->dimensions[0];
	const uint64_t *block = decoding->dimensions[1];
	struct buffer *spelt = &decoding->scratch[SCRATCH_VALUES];
	struct facts *facts = decoding->facts;

	if (decoding->grid_counts_threads && !facts_have(facts, FACT_BLOCK))
		facts->found &= ~FACT(GRID);
	for (size_t i = 0; i < 3 && decoding->grid_counts_threads && facts_have(facts, FACT_GRID);
	     i++)
		if (block[i] && grid[i])
			grid[i] = (grid[i] - 1) / block[i] + 1;
	for (enum fact fact = FACT_GRID; fact <= FACT_BLOCK; fact++) {
		spelt->size = 0;
		for (size_t i = 0; i < 3 && (facts->found & decoding->wanted & FACT_BIT(fact));
		     i++) {
			buffer_add_string(spelt, i ? "x" : "");
			buffer_add_u64(spelt, decoding->dimensions[fact - FACT_GRID][i]);
		}
		set_spelt(decoding, fact, spelt);
	}
}

/* PyTorch says these by a span's name, and Paddle by its category. */
static void find_pass_and_layer(struct decoding *decoding)
{
	struct text name = decoding->event->name;
	struct text category = decoding->event->category;

	if (text_starts(name, "autograd::engine::evaluate_function") ||
	    text_is(category, "Backward"))
		facts_set(decoding->facts, FACT_PASS, PASS_BACKWARD);
	else if (text_starts(name, "Optimizer.") || text_is(category, "Optimization"))
		facts_set(decoding->facts, FACT_PASS, PASS_OPTIMIZER);
	else if (text_starts(name, LAYER_PREFIX))
		decoding_set_text(decoding, FACT_LAYER, text_from(name, strlen(LAYER_PREFIX)),
				  NULL);
	else if (text_is(category, "Forward"))
		decoding_set_text(decoding, FACT_LAYER, name, NULL);
}

static int read_flow_member(void *context, const struct arg *member)
{
	struct decoding *decoding = context;
	const struct event *flow = decoding->event;
	uint64_t id;

	if (text_is(member->key, "bp") && text_is(member->text, "\"e\""))
		decoding->facts->found &= ~FACT(BINDS_NEXT);
	else if ((decoding->wanted & FACTS_ARROW) && text_is(member->key, "id") &&
		 arg_to_u64(member, &id))
		facts_set(decoding->facts, flow->phase == 's' ? FACT_ARROW_TAIL : FACT_ARROW_HEAD,
			  (int64_t)id);
	return 0;
}

static void read_flow(struct decoding *decoding)
{
	const struct event *flow = decoding->event;

	/* Ascend's and rocprof's flows are the only link from an op to its work; others restate
	 * ids. */
	if (!text_is(flow->category, "async_npu") && !text_is(flow->category, "api_op") &&
	    !text_is(flow->category, "DataFlow"))
		decoding->wanted &= ~FACTS_ARROW;
	if (flow->phase == 'f' && (decoding->wanted & FACT(BINDS_NEXT)))
		facts_set(decoding->facts, FACT_BINDS_NEXT, true);
	if ((decoding->wanted & FACTS_ARROW) || facts_have(decoding->facts, FACT_BINDS_NEXT))
		decoding->has_failed |= event_each_extra(flow, read_flow_member, decoding) < 0;
}

int decoding_end(struct decoding *decoding)
{
	const struct event *event = decoding->event;
	struct facts *facts = decoding->facts;

	if (decoding->wanted & (FACT(DEVICE) | FACT(STREAM)))
		fall_back_on_track(facts, event);
	if (event->kind == KIND_STEP || (event->flags & EVENT_DEVICE_STEP))
		fall_back_on_name(facts, event->name);
	if (event->kind == KIND_FLOW && event->phase != 'X')
		read_flow(decoding);
	if (decoding->wanted & FACTS_RECORDS)
		decoding_make_records(decoding);
	if (decoding->wanted & FACTS_FROM_SCRATCH)
		finish_ops(decoding);
	if (facts->found & (FACT(GRID) | FACT(BLOCK)))
		finish_dimensions(decoding);
	if (decoding->wanted & (FACT(PASS) | FACT(LAYER)))
		find_pass_and_layer(decoding);
	if (decoding->is_device_memory && facts_have(facts, FACT_HOST_BYTES)) {
		facts_set(facts, FACT_DEVICE_BYTES, facts->values[FACT_HOST_BYTES]);
		facts->found &= ~FACT(HOST_BYTES);
	}
	facts->found &= decoding->wanted;
	return -decoding->has_failed;
}

/* In valid JSON, white space outside strings says nothing. */
static void add_compact(struct buffer *out, struct text json)
{
	bool is_quoted = false;

	for (size_t i = 0; i < json.size; i++) {
		size_t size = json.data[i] == '\\' && i + 1 < json.size ? 2 : 1;

		is_quoted ^= json.data[i] == '"';
		if (is_quoted || (unsigned char)json.data[i] > ' ')
			buffer_add(out, json.data + i, size);
		i += size - 1;
	}
}

/* The same for a trace and its copies, which may give a number as a string, or space a list anew.
 */
static void set_arg(struct decoding *decoding, enum fact fact, const struct arg *arg)
{
	struct buffer spelt = { 0 };
	bool is_list = text_starts(arg->type == ARG_STRING ? arg->text : TEXT(""), "[");

	if (arg->type == ARG_JSON || is_list)
		add_compact(&spelt, text_is(arg->text, "null") ? TEXT("") : arg->text);
	else if (arg->type == ARG_STRING)
		buffer_add_text(&spelt, arg->text);
	else if (arg->type == ARG_INT)
		buffer_add_i64(&spelt, arg->integer);
	else if (arg->type == ARG_UINT)
		buffer_add_u64(&spelt, arg->natural);
	else if (arg->type == ARG_DOUBLE)
		buffer_printf(&spelt, "%g", arg->real);
	set_spelt(decoding, fact, &spelt);
	buffer_release(&spelt);
}

static int see_arg(void *context, const struct arg *arg)
{
	struct decoding *decoding = context;
	const struct spelling *spelling = spelling_find(arg->key);

	if (spelling)
		decoding_see(decoding, spelling, arg);
	for (uint64_t facts = decoding->wanted & FACTS_ARGS; facts; facts &= facts - 1) {
		enum fact fact = (enum fact)__builtin_ctzll(facts);

		if (text_equal(arg->key, decoding->event->trace->arg_keys[fact - FACT_ARG]))
			set_arg(decoding, fact, arg);
	}
	return decoding->is_done;
}

int facts_from_args(struct facts *facts, const struct event *event, uint64_t wanted)
{
	struct decoding decoding;

	if (decoding_begin(&decoding, facts, event, wanted) &&
	    event_each_arg(event, see_arg, &decoding) < 0)
		return -1;
	return decoding_end(&decoding);
}
