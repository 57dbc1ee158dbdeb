#include "read/perfetto/amd.h"

#include <ctype.h>

#include "read/relay/ranges.h"

static const struct amd_category categories[] = {
	{ "kernel_dispatch", "rocprofv3", DEVICE_KERNEL },
	{ "memory_copy", "rocprofv3", DEVICE_MEMCPY },
	{ "hip_api", "rocprofv3", KIND_LAUNCH },
	{ "marker_api", "rocprofv3", KIND_ANNOTATION },
	{ "hsa_api", "rocprofv3", KIND_OTHER },
	{ "rccl_api", "rocprofv3", KIND_OTHER },
	{ "memory_allocation", "rocprofv3", KIND_OTHER },
	{ "scratch_memory", "rocprofv3", KIND_OTHER },
	{ "rocm_kernel_dispatch", "rocprof-sys", DEVICE_KERNEL },
	{ "rocm_memory_copy", "rocprof-sys", DEVICE_MEMCPY },
	{ "rocm_hip_api", "rocprof-sys", KIND_LAUNCH },
	{ "rocm_marker_api", "rocprof-sys", KIND_ANNOTATION },
	{ "rocm_hsa_api", "rocprof-sys", KIND_OTHER },
	{ "rocm_rccl_api", "rocprof-sys", KIND_OTHER },
	{ "device_hip", "Omnitrace", DEVICE_KERNEL },
	{ "rocm_hip", "Omnitrace", KIND_LAUNCH },
	{ "rocm_roctx", "Omnitrace", KIND_ANNOTATION },
	{ "rocm_hsa", "Omnitrace", KIND_OTHER },
};

const struct amd_category *amd_category(struct text name)
{
	for (size_t i = 0; i < COUNT_OF(categories); i++)
		if (text_is(name, categories[i].name))
			return &categories[i];
	return NULL;
}

enum {
	BEGIN,
	END,
	CORRELATION,
	AGENT,
	SOURCE,
	STREAM,
	QUEUE,
	BYTES,
	SHARED_MEMORY,
	GRID,
	BLOCK = GRID + 3,
	NUMBERS = BLOCK + 3
};

/* The next digits in text such as "Agent 4" or "(8,8,1)", or NO_NUMBER. */
static int64_t take_number(struct text *text)
{
	uint64_t number;

	while (text->size && !isdigit((unsigned char)text->data[0]))
		*text = text_from(*text, 1);

	bool is_number = text_leading_u64(*text, &number) && number <= INT64_MAX;

	while (text->size && isdigit((unsigned char)text->data[0]))
		*text = text_from(*text, 1);
	return is_number ? (int64_t)number : NO_NUMBER;
}

static int read_arg(void *context, const struct arg *arg)
{
	static const struct {
		struct text key;
		int place;
	} keys[] = {
		{ TEXT_INIT("begin_ns"), BEGIN },
		{ TEXT_INIT("end_ns"), END },
		{ TEXT_INIT("corr_id"), CORRELATION },
		{ TEXT_INIT("agent"), AGENT },
		{ TEXT_INIT("node_id"), AGENT },
		{ TEXT_INIT("device"), AGENT },
		{ TEXT_INIT("dst_agent"), AGENT },
		{ TEXT_INIT("src_agent"), SOURCE },
		{ TEXT_INIT("stream_ID"), STREAM },
		{ TEXT_INIT("stream_id"), STREAM },
		{ TEXT_INIT("queue"), QUEUE },
		{ TEXT_INIT("copy_bytes"), BYTES },
		{ TEXT_INIT("group_segment_size"), SHARED_MEMORY },
		{ TEXT_INIT("grid_size"), GRID },
		{ TEXT_INIT("workgroup_size"), BLOCK },
	};
	int64_t *numbers = context;

	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		if (!text_equal(arg->key, keys[i].key))
			continue;

		int64_t *number = &numbers[keys[i].place];
		struct text text = arg->type == ARG_STRING ? arg->text : TEXT("");

		if (!arg_to_i64(arg, number))
			*number = take_number(&text);
		for (int axis = 1; keys[i].place >= GRID && axis < 3; axis++)
			number[axis] = take_number(&text);
		break;
	}
	return 0;
}

static int take_flow(void *context, uint64_t id, bool is_last)
{
	(void)is_last;
	*(uint64_t *)context = id;
	return 1;
}

static unsigned category_of_task(const struct amd_category *amd, struct text name)
{
	if (strcmp(amd->name, "device_hip") != 0)
		return amd->category;
	return dialect_rocprof_task(name, text_starts(name, "Copy"));
}

static void describe_task(struct perfetto_reader *reader, const struct descriptor *descriptor,
			  struct item *item, int64_t *numbers, int64_t owner)
{
	static const char *const endings[] = { " [clone .kd]", ".kd" };
	struct text track = descriptor->name;

	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (text_ends(item->name, endings[i])) {
			item->name.size -= strlen(endings[i]);
			item->name_number = NULL;
		}
	if (numbers[STREAM] < 0)
		numbers[STREAM] =
			text_starts(track, "STREAM") ? take_number(&track) : numbers[QUEUE];
	item->track = relay_stream(
		&reader->relay, owner,
		numbers[text_ends(item->name, "DEVICE_TO_HOST") ? SOURCE : AGENT], numbers[STREAM]);
	item_add_grid(item, &numbers[GRID], &numbers[BLOCK], true);
	item_add_number(item, "shared memory", numbers[SHARED_MEMORY]);
	item_add_number(item, "bytes", numbers[BYTES]);
}

int amd_describe(struct perfetto_reader *reader, struct descriptor *descriptor,
		 const struct amd_category *amd, struct perfetto_source *source)
{
	const struct descriptor *root = descriptor_root(&reader->descriptors, descriptor);
	struct item *item = &source->item;
	int64_t numbers[NUMBERS];
	uint64_t flow;

	for (size_t i = 0; i < NUMBERS; i++)
		numbers[i] = NO_NUMBER;
	if (source_each_annotation(source, read_arg, numbers) < 0)
		return -1;
	/* They survive slices that overlap without nesting, which are paired wrongly. */
	if (numbers[BEGIN] >= 0 && numbers[END] >= numbers[BEGIN] &&
	    !__builtin_add_overflow(item->start_ns, numbers[END] - numbers[BEGIN], &numbers[END]))
		item->end_ns = numbers[END];
	/* Calls may have only a flow, which is the id mixed with their process's. */
	if (numbers[CORRELATION] < 0 &&
	    track_event_each_flow(source->begin->bytes, take_flow, &flow))
		numbers[CORRELATION] = (int64_t)((flow ^ root->uuid) & INT64_MAX);
	item->category = &inferred_categories[category_of_task(amd, item->name)];
	if (amd->category == KIND_ANNOTATION) {
		range_read(item, item->name);
		item->name_number = NULL;
	} else {
		item_add_number(item, "correlation", numbers[CORRELATION]);
	}
	if (amd_is_on_device(amd)) {
		describe_task(reader, descriptor, item, numbers, root->index);
		return 0;
	}
	item->track = descriptor_track(&reader->descriptors, descriptor);
	return item->track ? relay_own(&reader->relay, item->track->process, root->index) : -1;
}
