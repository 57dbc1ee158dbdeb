#include "trace/details.h"

#include "trace/trace.h"

#define LAUNCH_SHAPE                                                                               \
	(DETAIL_BIT(DETAIL_GRID) | DETAIL_BIT(DETAIL_BLOCK) | DETAIL_BIT(DETAIL_REGISTERS) |       \
	 DETAIL_BIT(DETAIL_SHARED_MEMORY) | DETAIL_BIT(DETAIL_OCCUPANCY))
#define MILLIONTHS 6

struct reading {
	struct details *details;
	const struct event *event;
};

struct known_key {
	struct text key;
	void (*read)(const struct reading *reading, const struct known_key *known,
		     const struct arg *arg);
	enum detail detail;
	unsigned
		part; /* of a grid or block; for a string of tokens, the details that it can give */
};

static void set_number(struct details *details, enum detail detail, int64_t value)
{
	details->number[detail] = value;
	details->found |= DETAIL_BIT(detail);
}

static void read_number(const struct reading *reading, const struct known_key *known,
			const struct arg *arg)
{
	uint64_t value;

	if (arg_to_u64(arg, &value))
		set_number(reading->details, known->detail, (int64_t)value);
}

/* For a key that gives way to any other for the same detail. */
static void read_spare_number(const struct reading *reading, const struct known_key *known,
			      const struct arg *arg)
{
	if (!details_have(reading->details, known->detail))
		read_number(reading, known, arg);
}

/* "12.345 us" */
static void read_microseconds(const struct reading *reading, const struct known_key *known,
			      const struct arg *arg)
{
	wide_picos value;

	if (arg->type == ARG_STRING && text_ends(arg->text, " us") &&
	    picos_parse(arg->text, MILLIONTHS, &value) && value >= 0 && value <= DURATION_MAX)
		set_number(reading->details, known->detail, (int64_t)value);
}

static void set_percent(struct details *details, struct text text)
{
	wide_picos value;

	if (picos_parse(text, MILLIONTHS, &value) && value >= 0 && value <= INT32_MAX)
		set_number(details, DETAIL_OCCUPANCY, (int64_t)value);
}

static void read_percent(const struct reading *reading, const struct known_key *known,
			 const struct arg *arg)
{
	if (arg->type == ARG_STRING || arg->type == ARG_JSON)
		set_percent(reading->details, arg->text);
	else if (arg->type == ARG_DOUBLE && arg->real >= 0 && arg->real <= 100)
		set_number(reading->details, known->detail, (int64_t)(arg->real * 1e6 + 0.5));
	else if (arg->type != ARG_BYTES && arg->natural <= 100)
		set_number(reading->details, known->detail, arg->integer * 1000000);
}

static uint64_t *dimensions_of(struct details *details, enum detail detail)
{
	uint64_t *dimensions = detail == DETAIL_GRID ? details->grid : details->block;

	if (!details_have(details, detail))
		dimensions[0] = dimensions[1] = dimensions[2] = 1;
	details->found |= DETAIL_BIT(detail);
	return dimensions;
}

/* "[8, 1, 1]" or "8,1,1" */
static void set_dimensions(struct details *details, enum detail detail, struct text list)
{
	struct text item;
	uint64_t value;

	for (int i = 0; i < 3 && text_split(&list, ',', &item); i++) {
		while (item.size && (item.data[0] == '[' || (unsigned char)item.data[0] <= ' '))
			item = text_from(item, 1);
		if (text_leading_u64(item, &value))
			dimensions_of(details, detail)[i] = value;
	}
}

static void read_dimensions(const struct reading *reading, const struct known_key *known,
			    const struct arg *arg)
{
	if (arg->type == ARG_STRING || arg->type == ARG_JSON)
		set_dimensions(reading->details, known->detail, arg->text);
}

static void read_dimension(const struct reading *reading, const struct known_key *known,
			   const struct arg *arg)
{
	uint64_t value;

	if (arg_to_u64(arg, &value))
		dimensions_of(reading->details, known->detail)[known->part] = value;
}

static void read_grid_unit(const struct reading *reading, const struct known_key *known,
			   const struct arg *arg)
{
	(void)known;
	reading->details->grid_counts_threads =
		arg->type == ARG_STRING && text_is(arg->text, "threads");
}

static void count_blocks(struct details *details)
{
	if (!details_have(details, DETAIL_GRID) || !details_have(details, DETAIL_BLOCK)) {
		details->found &= ~DETAIL_BIT(DETAIL_GRID);
		return;
	}
	for (size_t i = 0; i < COUNT_OF(details->grid); i++)
		if (details->block[i] && details->grid[i])
			details->grid[i] = (details->grid[i] - 1) / details->block[i] + 1;
}

static void read_token(struct details *details, struct text key, struct text value)
{
	uint64_t number;

	if (text_is(key, "grid") || text_is(key, "block"))
		set_dimensions(details, key.data[0] == 'g' ? DETAIL_GRID : DETAIL_BLOCK, value);
	else if (text_is(key, "occ_pct"))
		set_percent(details, value);
	else if (!text_to_u64(value, &number) || number > INT64_MAX)
		return;
	else if (text_is(key, "size") || text_is(key, "num_bytes"))
		set_number(details, DETAIL_BYTES, (int64_t)number);
	/* Older AMD profiles hold junk in the rest, which shows by its size. */
	else if (text_is(key, "regs") && number <= UINT16_MAX)
		set_number(details, DETAIL_REGISTERS, (int64_t)number);
	else if ((text_ends(key, "_shared") || text_is(key, "shm") || text_is(key, "group_mem")) &&
		 number < 1 << 24)
		set_number(details, DETAIL_SHARED_MEMORY,
			   (int64_t)number +
				   (details_have(details, DETAIL_SHARED_MEMORY)
					    ? details->number[DETAIL_SHARED_MEMORY] & INT32_MAX
					    : 0));
}

/* XLA's "regs:32 grid:8,1,1". Host calls carry these too, at times with junk in them. */
static void read_tokens(const struct reading *reading, const struct known_key *known,
			const struct arg *arg)
{
	struct text line;
	struct text token;
	struct text key;

	if (arg->type != ARG_STRING || !(KIND_BIT(reading->event->kind) & KINDS_DEVICE))
		return;
	reading->details->found &= ~known->part;
	for (struct text rest = arg->text; text_split(&rest, '\n', &line);)
		while (text_split(&line, ' ', &token))
			if (text_split(&token, ':', &key))
				read_token(reading->details, key, token);
}

static void set_text(struct details *details, enum detail detail, struct text text)
{
	struct buffer *buffer = detail == DETAIL_MODULE     ? &details->module
				: detail == DETAIL_CATEGORY ? &details->category
				: detail == DETAIL_HLO_OP   ? &details->hlo_op
							    : &details->scope;

	buffer->size = 0;
	buffer_add_text(buffer, text);
	details->found |= DETAIL_BIT(detail);
}

static void read_text(const struct reading *reading, const struct known_key *known,
		      const struct arg *arg)
{
	if (arg->type == ARG_STRING && arg->text.size)
		set_text(reading->details, known->detail, arg->text);
}

/* JAX puts the path in "name" on a GPU, and elsewhere in "tf_op", as "path:Type" with no type. */
static void read_scope(const struct reading *reading, const struct known_key *known,
		       const struct arg *arg)
{
	if (arg->type != ARG_STRING || !(reading->event->flags & EVENT_XLA) ||
	    reading->details->scope_is_certain)
		return;

	struct text path = { arg->text.data, arg->text.size - text_ends(arg->text, ":") };

	if (path.size && !text_is(path, "XlaModule") && !text_is(path, "kernel") &&
	    (text_is(arg->key, "name") || !details_have(reading->details, DETAIL_SCOPE)))
		set_text(reading->details, known->detail, path);
}

/* The program's word outranks the event's, which for a fusion is only what its parts share. */
static void read_program_scope(const struct reading *reading, const struct known_key *known,
			       const struct arg *arg)
{
	read_text(reading, known, arg);
	reading->details->scope_is_certain = details_have(reading->details, DETAIL_SCOPE);
}

static const struct known_key known_keys[] = {
	{ TEXT_INIT("correlation"), read_number, DETAIL_CORRELATION, 0 },
	{ TEXT_INIT("correlation id"), read_number, DETAIL_CORRELATION, 0 },
	{ TEXT_INIT("correlation_id"), read_number, DETAIL_CORRELATION, 0 },
	{ TEXT_INIT("connection_id"), read_spare_number, DETAIL_CORRELATION, 0 },
	{ TEXT_INIT("device"), read_number, DETAIL_DEVICE, 0 },
	{ TEXT_INIT("stream"), read_number, DETAIL_STREAM, 0 },
	{ TEXT_INIT("Stream Id"), read_number, DETAIL_STREAM, 0 },
	{ TEXT_INIT("step_num"), read_number, DETAIL_STEP, 0 },
	{ TEXT_INIT("iter_num"), read_spare_number, DETAIL_STEP, 0 },
	{ TEXT_INIT("group_id"), read_number, DETAIL_GROUP, 0 },
	{ TEXT_INIT("_p"), read_number, DETAIL_PRODUCER, 0 },
	{ TEXT_INIT("_pt"), read_number, DETAIL_PRODUCER_TYPE, 0 },
	{ TEXT_INIT("_c"), read_number, DETAIL_CONSUMER, 0 },
	{ TEXT_INIT("_ct"), read_number, DETAIL_CONSUMER_TYPE, 0 },
	{ TEXT_INIT("device_offset_ps"), read_number, DETAIL_CLOCK_START, 0 },
	{ TEXT_INIT("device_duration_ps"), read_number, DETAIL_CLOCK_DURATION, 0 },
	{ TEXT_INIT("start_time"), read_microseconds, DETAIL_FINE_START, 0 },
	{ TEXT_INIT("end_time"), read_microseconds, DETAIL_FINE_END, 0 },
	{ TEXT_INIT("registers per thread"), read_number, DETAIL_REGISTERS, 0 },
	{ TEXT_INIT("shared memory"), read_number, DETAIL_SHARED_MEMORY, 0 },
	{ TEXT_INIT("est. achieved occupancy %"), read_percent, DETAIL_OCCUPANCY, 0 },
	{ TEXT_INIT("theoretical achieved occupancy %"), read_percent, DETAIL_OCCUPANCY, 0 },
	{ TEXT_INIT("bytes"), read_number, DETAIL_BYTES, 0 },
	{ TEXT_INIT("size"), read_spare_number, DETAIL_BYTES, 0 },
	{ TEXT_INIT("Python parent id"), read_number, DETAIL_CALLER, 0 },
	{ TEXT_INIT("Sequence number"), read_number, DETAIL_SEQUENCE, 0 },
	{ TEXT_INIT("program_id"), read_number, DETAIL_PROGRAM, 0 },
	{ TEXT_INIT("run_id"), read_number, DETAIL_RUN, 0 },
	{ TEXT_INIT("device_ordinal"), read_number, DETAIL_RUN_DEVICE, 0 },
	{ TEXT_INIT("_arrow_tail"), read_number, DETAIL_ARROW_TAIL, 0 },
	{ TEXT_INIT("_arrow_head"), read_number, DETAIL_ARROW_HEAD, 0 },
	{ TEXT_INIT("grid_unit"), read_grid_unit, DETAIL_GRID, 0 },
	{ TEXT_INIT("grid"), read_dimensions, DETAIL_GRID, 0 },
	{ TEXT_INIT("block"), read_dimensions, DETAIL_BLOCK, 0 },
	{ TEXT_INIT("grid_x"), read_dimension, DETAIL_GRID, 0 },
	{ TEXT_INIT("grid_y"), read_dimension, DETAIL_GRID, 1 },
	{ TEXT_INIT("grid_z"), read_dimension, DETAIL_GRID, 2 },
	{ TEXT_INIT("block_x"), read_dimension, DETAIL_BLOCK, 0 },
	{ TEXT_INIT("block_y"), read_dimension, DETAIL_BLOCK, 1 },
	{ TEXT_INIT("block_z"), read_dimension, DETAIL_BLOCK, 2 },
	{ TEXT_INIT("kernel_details"), read_tokens, DETAIL_GRID, LAUNCH_SHAPE },
	{ TEXT_INIT("memcpy_details"), read_tokens, DETAIL_BYTES, DETAIL_BIT(DETAIL_BYTES) },
	{ TEXT_INIT("Memset_details"), read_tokens, DETAIL_BYTES, DETAIL_BIT(DETAIL_BYTES) },
	{ TEXT_INIT("memset_details"), read_tokens, DETAIL_BYTES, DETAIL_BIT(DETAIL_BYTES) },
	{ TEXT_INIT("hlo_module"), read_text, DETAIL_MODULE, 0 },
	{ TEXT_INIT("hlo_op"), read_text, DETAIL_HLO_OP, 0 },
	{ TEXT_INIT("name"), read_scope, DETAIL_SCOPE, 0 },
	{ TEXT_INIT("tf_op"), read_scope, DETAIL_SCOPE, 0 },
	{ TEXT_INIT("level 0"), read_scope, DETAIL_SCOPE, 0 },
	{ TEXT_INIT("framework_op"), read_program_scope, DETAIL_SCOPE, 0 },
	{ TEXT_INIT("hlo_category"), read_text, DETAIL_CATEGORY, 0 },
};

static void choose_keys(struct details *details, unsigned wanted)
{
	details->wanted = wanted;
	details->keys = details->key_sizes = 0;
	if (wanted & DETAIL_BIT(DETAIL_GRID))
		wanted |= DETAIL_BIT(DETAIL_BLOCK);
	for (size_t i = 0; i < COUNT_OF(known_keys); i++) {
		const struct known_key *known = &known_keys[i];

		if (wanted &
		    (known->read == read_tokens ? known->part : DETAIL_BIT(known->detail))) {
			details->keys |= 1ULL << i;
			details->key_sizes |= 1ULL << known->key.size;
		}
	}
}

static int read_arg(void *context, const struct arg *arg)
{
	const struct reading *reading = context;

	if (arg->key.size >= 64 || !(reading->details->key_sizes >> arg->key.size & 1))
		return 0;
	for (uint64_t keys = reading->details->keys; keys; keys &= keys - 1) {
		const struct known_key *known = &known_keys[__builtin_ctzll(keys)];

		if (text_equal(arg->key, known->key)) {
			known->read(reading, known, arg);
			break;
		}
	}
	return 0;
}

static void fall_back(struct details *details, enum detail detail, int64_t value)
{
	if (!details_have(details, detail) && value >= 0)
		set_number(details, detail, value);
}

static void fall_back_on_track(struct details *details, const struct event *event)
{
	const struct track *track = event->track;

	fall_back(details, DETAIL_DEVICE, track->process->device);
	if (!event_is_on_gpu(event))
		return;
	fall_back(details, DETAIL_STREAM, track->process->stream);
	fall_back(details, DETAIL_STREAM, track->stream);
	if (track->stream != UNNUMBERED)
		fall_back(details, DETAIL_STREAM, track->tid.number);
	if (!(event->flags & EVENT_XLA) && track->process->device != UNNUMBERED)
		fall_back(details, DETAIL_DEVICE, track->process->pid.number);
}

/* "ProfilerStep#12", "train 12" */
static void fall_back_on_name(struct details *details, struct text name)
{
	size_t first = name.size;
	int64_t number;

	while (first && name.data[first - 1] >= '0' && name.data[first - 1] <= '9')
		first--;
	if (text_to_i64(text_from(name, first), &number))
		fall_back(details, DETAIL_STEP, number);
}

void details_begin(struct details *details, unsigned wanted)
{
	details->found = 0;
	details->grid_counts_threads = details->scope_is_certain = false;
	if (wanted && wanted != details->wanted)
		choose_keys(details, wanted);
}

void details_see(struct details *details, const struct event *event, const struct arg *arg)
{
	read_arg(&(struct reading){ details, event }, arg);
}

int details_read(struct details *details, const struct event *event, unsigned wanted)
{
	struct reading reading = { details, event };

	details_begin(details, wanted);
	if (!wanted)
		return 0;
	if (event_each_arg(event, read_arg, &reading) < 0)
		return -1;
	fall_back_on_track(details, event);
	if (details->grid_counts_threads)
		count_blocks(details);
	if (event->kind == KIND_STEP || (event->flags & EVENT_DEVICE_STEP))
		fall_back_on_name(details, event->name);
	details->found &= wanted;
	if (details->module.failed || details->hlo_op.failed || details->scope.failed ||
	    details->category.failed)
		return fail_memory(event->trace->error);
	return 0;
}

void details_release(struct details *details)
{
	buffer_release(&details->module);
	buffer_release(&details->hlo_op);
	buffer_release(&details->scope);
	buffer_release(&details->category);
	*details = (struct details){ 0 };
}
