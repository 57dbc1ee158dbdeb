/* The table of categories: each producer's word for an event, and the kind that it means. */
#include "read/category.h"

#include "read/dialect_paddle.h"

#define ROW(label, its_kind, ...)                                                                  \
	{                                                                                          \
		.name = TEXT_INIT(label), .kind = KIND_##its_kind, __VA_ARGS__                     \
	}
#define KINETO .producer = "Kineto"
#define PADDLE .producer = "Paddle"
#define XLA(more) .producer = "XLA", .flags = EVENT_XLA | (more)
#define OR_STEP .other_kinds = KIND_BIT(KIND_STEP), .refine = refine_step
/* Readers then keep it for a sink that wants kernels, which warns of it. */
#define AS_GRAPH .other_kinds = KIND_BIT(KIND_KERNEL)
#define OR_KERNEL(mode)                                                                            \
	.flags = (mode), .other_kinds = KIND_BIT(KIND_KERNEL), .refine = paddle_refine_launch

static void refine_step(struct event *event)
{
	if (text_starts(event->name, "ProfilerStep#"))
		event->kind = KIND_STEP;
}

/* ONNX Runtime files its copies under "Kernel" too, and gives all device work the pid -1. */
static void refine_onnx(struct event *event)
{
	if (event->track->process->pid.number == -1 &&
	    (text_starts(event->name, "Memcpy") || text_starts(event->name, "memcpy"))) {
		event->kind = KIND_MEMCPY;
		event->portable_category = inferred_categories[KIND_MEMCPY].name;
	}
}

static void refine_mtia(struct event *event)
{
	if (text_starts(event->name, "dma"))
		event->kind = KIND_MEMCPY;
	else if (text_starts(event->name, "event_"))
		event->kind = KIND_OTHER;
}

static void refine_by_line(struct event *event)
{
	if (event->track->role == TRACK_PROGRAMS)
		event->flags |= EVENT_PROGRAM_RUN;
	else if (event->track->role == TRACK_STEPS)
		event->flags |= EVENT_DEVICE_STEP;
}

/* Whatever else a producer puts on a device's rows, it is no work of the host. */
static void refine_unknown(struct event *event)
{
	if (!dialect_is_device(event->track->process)) {
		refine_step(event);
		return;
	}
	event->kind = KIND_OTHER;
	event->portable_category = inferred_categories[KIND_OTHER].name;
}

/* These names are written into converted traces, so they can never change. */
const struct category inferred_categories[INFERRED_COUNT] = {
	[KIND_KERNEL] = ROW("kernel", KERNEL, ),
	[KIND_MEMCPY] = ROW("memcpy", MEMCPY, ),
	[KIND_MEMSET] = ROW("memset", MEMSET, ),
	[KIND_LAUNCH] = ROW("launch", LAUNCH, ),
	[KIND_OP] = ROW("op", OP, OR_STEP),
	[KIND_ANNOTATION] = ROW("annotation", ANNOTATION, ),
	[KIND_PYTHON] = ROW("python", PYTHON, ),
	[KIND_STEP] = ROW("step", STEP, ),
	[KIND_DERIVED] = ROW("derived", DERIVED, ),
	[KIND_COUNTER] = ROW("counter", COUNTER, ),
	[KIND_INSTANT] = ROW("instant", INSTANT, ),
	[KIND_FLOW] = ROW("flow", FLOW, ),
	[KIND_OTHER] = ROW("other", OTHER, ),
	[XLA_KERNEL] = ROW("xla_kernel", KERNEL, XLA(EVENT_STATIC)),
	[XLA_OP] = ROW("xla_op", KERNEL, XLA(EVENT_STATIC | EVENT_NESTS)),
	[XLA_MEMCPY] = ROW("xla_memcpy", MEMCPY, XLA(0)),
	[XLA_MEMSET] = ROW("xla_memset", MEMSET, XLA(0)),
	[XLA_LAUNCH] = ROW("xla_launch", LAUNCH, XLA(0)),
	[XLA_ANNOTATION] = ROW("xla_annotation", ANNOTATION, XLA(0)),
	[XLA_PYTHON] = ROW("xla_python", PYTHON, XLA(0)),
	[XLA_STEP] = ROW("xla_step", STEP, XLA(0)),
	[XLA_DERIVED] = ROW("xla_derived", DERIVED, XLA(0), .refine = refine_by_line),
	[XLA_OTHER] = ROW("xla_other", OTHER, XLA(0)),
	[TF_KERNEL] = ROW("tf_kernel", KERNEL, XLA(0)),
	[TF_EAGER_KERNEL] = ROW("tf_eager_kernel", KERNEL, XLA(EVENT_EAGER)),
	[TF_OP] = ROW("tf_op", OP, XLA(0)),
	[XLA_GRAPH] = ROW("xla_graph", OTHER, XLA(EVENT_STATIC), AS_GRAPH),
	[TF1_KERNEL] = ROW("tf1_kernel", KERNEL, .flags = EVENT_STATIC),
	[TF1_MEMCPY] = ROW("tf1_memcpy", MEMCPY, .flags = EVENT_STATIC),
	[LEGACY_KERNEL] = ROW("torch_legacy_kernel", KERNEL, .flags = EVENT_UNQUEUED),
	[HCCL_COLLECTIVE] =
		ROW("hccl_collective", KERNEL, .flags = EVENT_UNQUEUED | EVENT_COLLECTIVE),
	[DEVICE_KERNEL] = ROW("device_kernel", KERNEL, .flags = EVENT_UNQUEUED),
	[DEVICE_XLA_KERNEL] = ROW("device_xla_kernel", KERNEL,
				  .flags = EVENT_UNQUEUED | EVENT_XLA | EVENT_STATIC),
	[DEVICE_MEMCPY] = ROW("device_memcpy", MEMCPY, .flags = EVENT_UNQUEUED),
	[DEVICE_MEMSET] = ROW("device_memset", MEMSET, .flags = EVENT_UNQUEUED),
	[DEVICE_GRAPH] = ROW("device_graph", OTHER, .flags = EVENT_STATIC, AS_GRAPH),
};

/* The most frequent come first. */
static const struct category producers_categories[] = {
	ROW("cpu_op", OP, KINETO, OR_STEP, .flags = EVENT_PYTORCH),
	ROW("python_function", PYTHON, KINETO),
	ROW("cuda_runtime", LAUNCH, KINETO, .flags = EVENT_PYTORCH),
	ROW("cuda_driver", LAUNCH, KINETO),
	ROW("user_annotation", ANNOTATION, KINETO, OR_STEP),
	ROW("gpu_memcpy", MEMCPY, KINETO),
	ROW("gpu_memset", MEMSET, KINETO),
	ROW("gpu_user_annotation", DERIVED, KINETO),
	ROW("cuda_profiler_range", DERIVED, KINETO),
	ROW("overhead", OTHER, KINETO, .flags = EVENT_OVERHEAD),
	ROW("cuda_sync", OTHER, KINETO),
	ROW("cuda_event", OTHER, KINETO),
	ROW("Trace", OTHER, KINETO),
	ROW("external_correlation", OTHER, KINETO),
	ROW("collective_comm", OTHER, KINETO),
	ROW("mtia_runtime", LAUNCH, KINETO),
	ROW("mtia_ccp_events", KERNEL, KINETO, .flags = EVENT_UNQUEUED,
	    .other_kinds = KIND_BIT(KIND_MEMCPY) | KIND_BIT(KIND_OTHER), .refine = refine_mtia),
	ROW("mtia_insight", OTHER, KINETO),
	ROW("mtia_counters", OTHER, KINETO),
	ROW("hardware_counters", OTHER, KINETO),
	ROW("graph_host_node", OTHER, KINETO),
	ROW("graph_event_node", OTHER, KINETO),
	ROW("hpu_op", OTHER, KINETO),
	ROW("xpu_sync", OTHER, KINETO),
	ROW("xpu_scope_profiler", OTHER, KINETO),
	ROW("xpu_runtime", LAUNCH, KINETO),
	ROW("xpu_driver", LAUNCH, KINETO),
	ROW("glow_runtime", LAUNCH, KINETO),
	ROW("privateuse1_runtime", LAUNCH, KINETO),
	ROW("privateuse1_driver", LAUNCH, KINETO),
	ROW("Runtime", LAUNCH, KINETO),

	/* Kineto until 2022, Paddle and ONNX Runtime share these. */
	ROW("Operator", OP, OR_STEP),
	ROW("Kernel", KERNEL, .other_kinds = KIND_BIT(KIND_MEMCPY), .refine = refine_onnx),
	ROW("Memcpy", MEMCPY, ),
	ROW("Memset", MEMSET, ),

	ROW("DygraphKernelLaunch", LAUNCH, PADDLE, OR_KERNEL(EVENT_EAGER)),
	ROW("StaticKernelLaunch", LAUNCH, PADDLE, OR_KERNEL(EVENT_STATIC)),
	/* What mltrace-merge makes of those two, if they stand in and other ranks have devices. */
	ROW("paddle_dygraph_kernel", KERNEL, PADDLE, .flags = EVENT_ON_HOST | EVENT_EAGER),
	ROW("paddle_static_kernel", KERNEL, PADDLE, .flags = EVENT_ON_HOST | EVENT_STATIC),
	ROW("CudaRuntime", LAUNCH, PADDLE),
	ROW("OperatorInner", OP, PADDLE),
	ROW("PythonOp", OP, PADDLE),
	ROW("ProfileStep", STEP, PADDLE),
	ROW("UserDefined", ANNOTATION, PADDLE),
	ROW("PythonUserDefined", ANNOTATION, PADDLE),
	ROW("Dataloader", ANNOTATION, PADDLE),
	ROW("Forward", ANNOTATION, PADDLE),
	ROW("Backward", ANNOTATION, PADDLE),
	ROW("Optimization", ANNOTATION, PADDLE),
	ROW("Communication", ANNOTATION, PADDLE),

	ROW("Node", OP, .producer = "ONNX Runtime"),
	ROW("Session", ANNOTATION, .producer = "ONNX Runtime"),
	ROW("enqueue", OTHER, .producer = "Ascend"),
	ROW("dequeue", OTHER, .producer = "Ascend"),
	ROW("Iteration Time", DERIVED, .producer = "Ascend", .flags = EVENT_DEVICE_STEP),
	ROW("FEE", OP, .producer = "VizTracer"),
	ROW("dynamo_timed", ANNOTATION, .producer = "TorchDynamo"),
	ROW("py-spy", OP, .producer = "py-spy"),
};

/* Any other span on the host is an op, and keeps its category when it is converted. */
static const struct category unknown_category =
	ROW("", OP, .other_kinds = KIND_BIT(KIND_STEP) | KIND_BIT(KIND_OTHER),
	    .refine = refine_unknown);

static const struct category *find(const struct category *table, size_t count, struct text name)
{
	for (const struct category *row = table; row < table + count; row++)
		if (row->name.size == name.size && row->name.data[0] == name.data[0] &&
		    text_equal(row->name, name))
			return row;
	return NULL;
}

const struct category *dialect_category(struct text name)
{
	/* TensorFlow 1 calls everything "Op". */
	if (!name.size || text_is(name, "Op"))
		return NULL;
	/* It is the commonest that is read, and would be found last. */
	if (text_is(name, "kernel"))
		return &inferred_categories[KIND_KERNEL];

	const struct category *found =
		find(producers_categories, COUNT_OF(producers_categories), name);

	if (!found)
		found = find(inferred_categories, INFERRED_COUNT, name);
	return found ? found : &unknown_category;
}

void dialect_apply(struct event *event, const struct category *category)
{
	event->kind = category->kind;
	event->flags |= category->flags;
	event->portable_category = category->name.size ? category->name : event->category;
	if (category->refine)
		category->refine(event);
	trace_see_kinds(event->trace, KIND_BIT(event->kind));
}

void dialect_reveal(struct trace *trace, const struct category *category)
{
	if (dialect_tells_producer(trace, category))
		trace->producer = category->producer;
}
