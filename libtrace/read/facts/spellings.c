/* Each producer's keys for the arguments that give facts, and how it writes their values. */
#include <pthread.h>

#include "read/facts/decoding.h"
#include "trace/compile_marks.h"

#define MILLIONTHS 6
#define FACTS_OF_INPUTS (FACT(COST) | FACT(TRANSFER))
#define FACTS_DIMENSIONS (FACT(GRID) | FACT(BLOCK))
#define FACTS_OF_LAUNCH (FACTS_DIMENSIONS | FACT(REGISTERS) | FACT(SHARED_MEMORY) | FACT(OCCUPANCY))

static bool is_text(const struct arg *arg)
{
	return arg->type == ARG_STRING || arg->type == ARG_JSON;
}

static void read_number(struct decoding *decoding, const struct spelling *spelling,
			const struct arg *arg)
{
	uint64_t value;

	if (arg_to_u64(arg, &value))
		facts_set(decoding->facts, spelling->fact, (int64_t)value);
}

/* For a key that gives way to any other for the same fact. */
static void read_spare_number(struct decoding *decoding, const struct spelling *spelling,
			      const struct arg *arg)
{
	if (!facts_have(decoding->facts, spelling->fact))
		read_number(decoding, spelling, arg);
}

/* "12.345 us" */
static void read_microseconds(struct decoding *decoding, const struct spelling *spelling,
			      const struct arg *arg)
{
	wide_picos value;

	if (arg->type == ARG_STRING && text_ends(arg->text, " us") &&
	    picos_parse(arg->text, MILLIONTHS, &value) && value >= 0 && value <= DURATION_MAX)
		facts_set(decoding->facts, spelling->fact, (int64_t)value);
}

static void set_percent(struct facts *facts, struct text text)
{
	wide_picos value;

	if (picos_parse(text, MILLIONTHS, &value) && value >= 0 && value <= INT32_MAX)
		facts_set(facts, FACT_OCCUPANCY, (int64_t)value);
}

static void read_percent(struct decoding *decoding, const struct spelling *spelling,
			 const struct arg *arg)
{
	if (is_text(arg))
		set_percent(decoding->facts, arg->text);
	else if (arg->type == ARG_DOUBLE && arg->real >= 0 && arg->real <= 100)
		facts_set(decoding->facts, spelling->fact, (int64_t)(arg->real * 1e6 + 0.5));
	else if (arg->type != ARG_BYTES && arg->natural <= 100)
		facts_set(decoding->facts, spelling->fact, arg->integer * 1000000);
}

/* For a number that is -1 where there is none. */
static void read_natural(struct decoding *decoding, const struct spelling *spelling,
			 const struct arg *arg)
{
	int64_t value;

	if (arg_to_i64(arg, &value) && value >= (spelling->fact == FACT_IS_BACKWARD))
		facts_set(decoding->facts, spelling->fact, value);
}

static void read_signed(struct decoding *decoding, const struct spelling *spelling,
			const struct arg *arg)
{
	int64_t value;

	if (arg_to_i64(arg, &value))
		facts_set(decoding->facts, spelling->fact, value);
}

static void read_presence(struct decoding *decoding, const struct spelling *spelling,
			  const struct arg *arg)
{
	(void)arg;
	facts_set(decoding->facts, spelling->fact, true);
}

static uint64_t *dimensions_of(struct decoding *decoding, enum fact fact)
{
	uint64_t *dimensions = decoding->dimensions[fact - FACT_GRID];

	if (!facts_have(decoding->facts, fact))
		dimensions[0] = dimensions[1] = dimensions[2] = 1;
	decoding->facts->found |= FACT_BIT(fact);
	return dimensions;
}

/* "[8, 1, 1]" or "8,1,1" */
static void set_dimensions(struct decoding *decoding, enum fact fact, struct text list)
{
	struct text item;
	uint64_t value;

	for (int i = 0; i < 3 && text_split(&list, ',', &item); i++) {
		while (item.size && (item.data[0] == '[' || (unsigned char)item.data[0] <= ' '))
			item = text_from(item, 1);
		if (text_leading_u64(item, &value))
			dimensions_of(decoding, fact)[i] = value;
	}
}

static void read_dimensions(struct decoding *decoding, const struct spelling *spelling,
			    const struct arg *arg)
{
	if (is_text(arg))
		set_dimensions(decoding, spelling->fact, arg->text);
}

static void read_dimension(struct decoding *decoding, const struct spelling *spelling,
			   const struct arg *arg)
{
	uint64_t value;

	if (arg_to_u64(arg, &value))
		dimensions_of(decoding, spelling->fact)[spelling->place] = value;
}

static void read_grid_unit(struct decoding *decoding, const struct spelling *spelling,
			   const struct arg *arg)
{
	(void)spelling;
	decoding->grid_counts_threads = arg->type == ARG_STRING && text_is(arg->text, "threads");
}

static void read_token(struct decoding *decoding, struct text key, struct text value)
{
	struct facts *facts = decoding->facts;
	uint64_t number;

	if (text_is(key, "grid") || text_is(key, "block"))
		set_dimensions(decoding, key.data[0] == 'g' ? FACT_GRID : FACT_BLOCK, value);
	else if (text_is(key, "occ_pct"))
		set_percent(facts, value);
	else if (!text_to_u64(value, &number) || number > INT64_MAX)
		return;
	else if (text_is(key, "size") || text_is(key, "num_bytes"))
		facts_set(facts, FACT_BYTES, (int64_t)number);
	/* Older AMD profiles hold junk in the rest, which shows by its size. */
	else if (text_is(key, "regs") && number <= UINT16_MAX)
		facts_set(facts, FACT_REGISTERS, (int64_t)number);
	else if ((text_ends(key, "_shared") || text_is(key, "shm") || text_is(key, "group_mem")) &&
		 number < 1 << 24)
		facts_set(facts, FACT_SHARED_MEMORY,
			  (int64_t)number + (facts_have(facts, FACT_SHARED_MEMORY)
						     ? facts->values[FACT_SHARED_MEMORY] & INT32_MAX
						     : 0));
}

/* XLA's "regs:32 grid:8,1,1". Host calls carry these too, at times with junk in them. */
static void read_tokens(struct decoding *decoding, const struct spelling *spelling,
			const struct arg *arg)
{
	struct text line;
	struct text token;
	struct text key;

	if (arg->type != ARG_STRING || !(KIND_BIT(decoding->event->kind) & KINDS_DEVICE))
		return;
	decoding->facts->found &= ~spelling->facts;
	for (struct text rest = arg->text; text_split(&rest, '\n', &line);)
		while (text_split(&line, ' ', &token))
			if (text_split(&token, ':', &key))
				read_token(decoding, key, token);
}

static void read_text(struct decoding *decoding, const struct spelling *spelling,
		      const struct arg *arg)
{
	if (arg->type == ARG_STRING)
		decoding_set_text(decoding, spelling->fact, arg->text, arg->text_number);
}

/* JAX puts the path in "name" on a GPU, and elsewhere in "tf_op", as "path:Type" with no type. */
static void read_scope(struct decoding *decoding, const struct spelling *spelling,
		       const struct arg *arg)
{
	if (arg->type != ARG_STRING || !(decoding->event->flags & EVENT_XLA) ||
	    facts_have(decoding->facts, FACT_SCOPE_IS_CERTAIN))
		return;

	struct text path = { arg->text.data, arg->text.size - text_ends(arg->text, ":") };

	if (!text_is(path, "XlaModule") && !text_is(path, "kernel") &&
	    (text_is(arg->key, "name") || !facts_have(decoding->facts, FACT_SCOPE)))
		decoding_set_text(decoding, spelling->fact, path,
				  path.size == arg->text.size ? arg->text_number : NULL);
}

/* The program's word outranks the event's, which for a fusion is only what its parts share. */
static void read_program_scope(struct decoding *decoding, const struct spelling *spelling,
			       const struct arg *arg)
{
	read_text(decoding, spelling, arg);
	if (facts_have(decoding->facts, FACT_SCOPE))
		facts_set(decoding->facts, FACT_SCOPE_IS_CERTAIN, true);
}

static void replace(struct buffer *scratch, const struct arg *arg)
{
	if (!is_text(arg))
		return;
	scratch->size = 0;
	buffer_add_text(scratch, arg->text);
}

static void jot_number(struct decoding *decoding, const struct spelling *spelling,
		       const struct arg *arg)
{
	int64_t value;

	if (arg_to_i64(arg, &value))
		decoding_jot(decoding, spelling->place, value);
}

/* A copy may spell a number or a list in another way, so only the digits and commas count. */
static void read_message_size(struct decoding *decoding, const struct spelling *spelling,
			      const struct arg *arg)
{
	struct buffer *size = &decoding->scratch[SCRATCH_SIZE];
	uint64_t number;

	(void)spelling;
	size->size = 0;
	if (arg_to_u64(arg, &number))
		buffer_add_u64(size, number);
	else if (is_text(arg))
		for (const char *at = arg->text.data; at < text_end(arg->text); at++)
			if ((*at >= '0' && *at <= '9') || (*at == ',' && size->size))
				buffer_add_byte(size, *at);
}

static void read_input_size(struct decoding *decoding, const struct spelling *spelling,
			    const struct arg *arg)
{
	read_message_size(decoding, spelling, arg);
	jot_number(decoding, &(struct spelling){ .place = JOTTED_INPUT }, arg);
}

static void read_dims(struct decoding *decoding, const struct spelling *spelling,
		      const struct arg *arg)
{
	replace(&decoding->scratch[SCRATCH_DIMS], arg);
	if ((spelling->facts & decoding->wanted & FACTS_COMM) &&
	    !decoding->scratch[SCRATCH_SIZE].size)
		read_message_size(decoding, spelling, arg);
}

static void jot_text(struct decoding *decoding, const struct spelling *spelling,
		     const struct arg *arg)
{
	replace(&decoding->scratch[spelling->place], arg);
}

static void read_category(struct decoding *decoding, const struct spelling *spelling,
			  const struct arg *arg)
{
	read_text(decoding, spelling, arg);
	if (decoding->wanted & FACTS_RECORDS)
		replace(&decoding->scratch[SCRATCH_WORD], arg);
}

static void read_op(struct decoding *decoding, const struct spelling *spelling,
		    const struct arg *arg)
{
	if (decoding->wanted & FACT(SCOPE))
		read_scope(decoding, spelling, arg);
	if (decoding->wanted & FACT(MEMORY_CHANGE))
		replace(&decoding->scratch[SCRATCH_DETAIL], arg);
}

static void read_group(struct decoding *decoding, const struct spelling *spelling,
		       const struct arg *arg)
{
	if (!is_text(arg))
		return;
	if (spelling->fact == FACT_COMM_SIZE) {
		decoding->has_one_size = collective_has_one_size(arg->text);
		replace(&decoding->scratch[SCRATCH_WORD], arg);
	}
	buffer_add_text(&decoding->scratch[SCRATCH_GROUP], arg->text);
	buffer_add_byte(&decoding->scratch[SCRATCH_GROUP], '\n');
}

static void read_group_name(struct decoding *decoding, const struct spelling *spelling,
			    const struct arg *arg)
{
	read_group(decoding, spelling, arg);
	replace(&decoding->scratch[SCRATCH_STRIDES], arg);
}

static void read_memory_place(struct decoding *decoding, const struct spelling *spelling,
			      const struct arg *arg)
{
	/* The values of c10::DeviceType that mean the host's memory. */
	enum {
		TYPE_CPU = 0,
		TYPE_MKLDNN = 2,
		TYPE_IDEEP = 5,
	};
	int64_t type;

	if (!text_is(spelling->key, "place") && arg_to_i64(arg, &type))
		decoding->is_device_memory =
			type != TYPE_CPU && type != TYPE_MKLDNN && type != TYPE_IDEEP;
	else if (text_is(spelling->key, "place") && arg->type == ARG_STRING)
		decoding->is_device_memory =
			!text_find(arg->text, "cpu") && !text_find(arg->text, "pinned");
	if (text_is(spelling->key, "place") && (decoding->wanted & FACT(MEMORY_CHANGE)))
		replace(&decoding->scratch[SCRATCH_WORD], arg);
}

/*
 * A phase's end repeats the arguments of its beginning and may add a great many, so they are not
 * read. One that never ended has PHASE_UNFINISHED in their place.
 */
static void read_compile_id(struct decoding *decoding, const struct spelling *spelling,
			    const struct arg *arg)
{
	bool is_of_pytorch = facts_have(decoding->facts, FACT_COMPILE_MARK);

	if (arg->type != ARG_STRING || is_of_pytorch != text_is(spelling->key, COMPILE_ID_KEY))
		return;
	if (is_of_pytorch && facts_have(decoding->facts, FACT_COMPILE_ID))
		decoding->is_done = true;
	else if (!text_is(arg->text, "None"))
		read_text(decoding, spelling, arg);
}

#define SPELLING(key, read, fact)                                                                  \
	{                                                                                          \
		TEXT_INIT(key), FACT(fact), read, FACT_##fact, 0                                   \
	}
/* One that bears on several facts. */
#define SHARED(key, read, fact, facts)                                                             \
	{                                                                                          \
		TEXT_INIT(key), facts, read, FACT_##fact, 0                                        \
	}
/* One that only goes into records. */
#define JOT(key, read, facts, place)                                                               \
	{                                                                                          \
		TEXT_INIT(key), facts, read, FACT_COUNT, place                                     \
	}
#define DIMENSION(key, fact, dimension)                                                            \
	{                                                                                          \
		TEXT_INIT(key), FACTS_DIMENSIONS, read_dimension, FACT_##fact, dimension           \
	}

static const struct spelling spellings[] = {
	SPELLING("correlation", read_number, CORRELATION),
	SPELLING("correlation id", read_number, CORRELATION),
	SPELLING("correlation_id", read_number, CORRELATION),
	SPELLING("connection_id", read_spare_number, CORRELATION),
	SPELLING("device", read_number, DEVICE),
	SPELLING("dev-id", read_spare_number, DEVICE),
	SPELLING("Stream Id", read_number, STREAM),
	SPELLING("step_num", read_number, STEP),
	SPELLING("iter_num", read_spare_number, STEP),
	SPELLING("group_id", read_number, GROUP),
	SPELLING("_p", read_number, PRODUCER),
	SPELLING("_pt", read_number, PRODUCER_TYPE),
	SPELLING("_c", read_number, CONSUMER),
	SPELLING("_ct", read_number, CONSUMER_TYPE),
	SPELLING("run_id", read_number, RUN),
	SPELLING("device_ordinal", read_number, RUN_DEVICE),
	SPELLING("_arrow_tail", read_number, ARROW_TAIL),
	SPELLING("_arrow_head", read_number, ARROW_HEAD),
	SPELLING("device_offset_ps", read_number, CLOCK_START),
	SPELLING("device_duration_ps", read_number, CLOCK_DURATION),
	SPELLING("start_time", read_microseconds, FINE_START),
	SPELLING("end_time", read_microseconds, FINE_END),
	SPELLING("registers per thread", read_number, REGISTERS),
	SPELLING("shared memory", read_number, SHARED_MEMORY),
	SPELLING("est. achieved occupancy %", read_percent, OCCUPANCY),
	SPELLING("theoretical achieved occupancy %", read_percent, OCCUPANCY),
	SPELLING("bytes", read_number, BYTES),
	SPELLING("size", read_spare_number, BYTES),
	SPELLING("Python parent id", read_number, CALLER),
	SPELLING("Sequence number", read_natural, SEQUENCE),
	SPELLING("Fwd thread id", read_natural, IS_BACKWARD),
	SPELLING("Call stack", read_text, CALL_STACK),
	SPELLING("program_id", read_number, PROGRAM),
	SPELLING("scope_range_id", read_number, RANGE),
	SPELLING("hlo_module", read_text, MODULE),
	SPELLING("hlo_op", read_text, HLO_OP),
	SPELLING("name", read_scope, SCOPE),
	SPELLING("level 0", read_scope, SCOPE),
	SPELLING("memcpy_details", read_tokens, BYTES),
	SPELLING("Memset_details", read_tokens, BYTES),
	SPELLING("memset_details", read_tokens, BYTES),
	SPELLING("Seq", read_signed, COMM_SEQUENCE),
	SPELLING("Process Group Ranks", read_group, COMM_GROUP),
	SPELLING("Total Allocated", read_signed, LEVEL),
	SPELLING("current_allocated", read_signed, LEVEL),
	SPELLING("Total Reserved", read_signed, RESERVED),
	SPELLING("current_reserved", read_signed, RESERVED),
	SPELLING("bytes_reserved", read_signed, RESERVED),
	SPELLING("Addr", read_number, ADDRESS),
	SPELLING("addr", read_number, ADDRESS),
	SPELLING("module", read_compile_id, COMPILE_ID),
	SPELLING(COMPILE_ID_KEY, read_compile_id, COMPILE_ID),
	SPELLING(PHASE_UNFINISHED, read_presence, UNFINISHED),
	SPELLING(REMARK_DETAIL, read_text, COMPILE_DETAIL),
	SHARED("framework_op", read_program_scope, SCOPE, FACT(SCOPE) | FACT(SCOPE_IS_CERTAIN)),
	SHARED("kernel_details", read_tokens, GRID, FACTS_OF_LAUNCH),
	SHARED("Collective name", read_group, COMM_SIZE, FACTS_COMM | FACT(TRANSFER)),
	SHARED("Process Group Name", read_group_name, COMM_GROUP,
	       FACT(COMM_GROUP) | FACT(TRANSFER)),
	SHARED("Input Dims", read_dims, SHAPE,
	       FACT(SHAPE) | FACT(FLOPS) | FACT(COMM_SIZE) | FACTS_OF_INPUTS),
	SHARED("Input dims", read_dims, SHAPE, FACT(SHAPE) | FACT(FLOPS) | FACTS_OF_INPUTS),
	SHARED("Bytes", read_signed, HOST_BYTES, FACTS_MEMORY | FACT(MEMORY_CHANGE)),
	SHARED("increase_bytes", read_signed, HOST_BYTES, FACTS_MEMORY | FACT(MEMORY_CHANGE)),
	SHARED("Device Type", read_memory_place, HOST_BYTES, FACTS_MEMORY | FACT(MEMORY_CHANGE)),
	SHARED("place", read_memory_place, HOST_BYTES, FACTS_MEMORY | FACT(MEMORY_CHANGE)),
	SHARED("bytes_allocated", read_signed, LEVEL, FACT(LEVEL) | FACT(MEMORY_CHANGE)),
	SHARED("hlo_category", read_category, CATEGORY, FACT(CATEGORY) | FACTS_OF_INPUTS),
	SHARED("tf_op", read_op, SCOPE, FACT(SCOPE) | FACT(MEMORY_CHANGE)),
	SHARED("In msg nelems", read_input_size, COMM_SIZE, FACT(COMM_SIZE) | FACT(TRANSFER)),
	SHARED("stream", read_number, STREAM, FACT(STREAM) | FACT(AWAITED)),
	JOT("Concrete Inputs", jot_text, FACT(FLOPS) | FACT(COST), SCRATCH_VALUES),
	JOT("Input type", jot_text, FACTS_OF_INPUTS, SCRATCH_TYPES),
	JOT("Input Strides", jot_text, FACT(COST), SCRATCH_STRIDES),
	JOT("shape_with_layout", jot_text, FACTS_OF_INPUTS, SCRATCH_TYPES),
	JOT("flops", jot_number, FACT(COST), JOTTED_FLOPS),
	JOT("bytes_accessed", jot_number, FACT(COST), JOTTED_BYTES),
	JOT("long_name", jot_text, FACT(TRANSFER), SCRATCH_DETAIL),
	JOT("dtype", jot_text, FACT(TRANSFER), SCRATCH_DETAIL),
	JOT("Out msg nelems", jot_number, FACT(TRANSFER), JOTTED_OUTPUT),
	JOT("Group size", jot_number, FACT(TRANSFER), JOTTED_RANKS),
	JOT("allocator_name", jot_text, FACT(MEMORY_CHANGE), SCRATCH_WORD),
	JOT("allocation_bytes", jot_number, FACT(MEMORY_CHANGE), JOTTED_BYTES),
	JOT("requested_bytes", jot_number, FACT(MEMORY_CHANGE), JOTTED_REQUESTED),
	JOT("bytes_available", jot_number, FACT(MEMORY_CHANGE), JOTTED_AVAILABLE),
	JOT("Device Id", jot_number, FACT(MEMORY_CHANGE), JOTTED_DEVICE),
	JOT("index_on_host", jot_number, FACT(MEMORY_CHANGE), JOTTED_DEVICE),
	JOT("wait_on_stream", jot_number, FACT(AWAITED), JOTTED_AWAITED_STREAM),
	JOT("wait_on_cuda_event_record_corr_id", jot_number, FACT(AWAITED), JOTTED_RECORD),
	SHARED("grid_unit", read_grid_unit, GRID, FACT(GRID)),
	SHARED("grid", read_dimensions, GRID, FACTS_DIMENSIONS),
	SHARED("block", read_dimensions, BLOCK, FACTS_DIMENSIONS),
	DIMENSION("grid_x", GRID, 0),
	DIMENSION("grid_y", GRID, 1),
	DIMENSION("grid_z", GRID, 2),
	DIMENSION("block_x", BLOCK, 0),
	DIMENSION("block_y", BLOCK, 1),
	DIMENSION("block_z", BLOCK, 2),
};

/* A hash table of those, which is constant once it is filled. */
static const struct spelling *by_hash[512];
static pthread_once_t by_hash_filled = PTHREAD_ONCE_INIT;

/* Where a key is, or belongs. */
static const struct spelling **probe(struct text key)
{
	size_t at = key.size * 37 + (size_t)(unsigned char)key.data[0] * 5 +
		    (unsigned char)key.data[key.size - 1];

	while (by_hash[at %= COUNT_OF(by_hash)] && !text_equal(by_hash[at]->key, key))
		at++;
	return &by_hash[at];
}

static void fill_by_hash(void)
{
	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		*probe(spellings[i].key) = &spellings[i];
}

const struct spelling *spelling_find(struct text key)
{
	pthread_once(&by_hash_filled, fill_by_hash);
	return key.size ? *probe(key) : NULL;
}
