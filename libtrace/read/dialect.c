/* Classifying events that have no telling category, by their track's name and their arguments. */
#include "read/category.h"

/* XProf numbers the lines that it derives from here. */
#define DERIVED_TID_FIRST 0xDEADBEEF
#define DERIVED_TID_LAST (DERIVED_TID_FIRST + 389)
/* In XLA's JSON the devices have pids from 1, and the host 501 or 701. */
#define HOST_PID_LOWEST 501

const struct cause cause_impossible_duration = {
	SEVERITY_FLAW, "left out an event whose duration is negative or over 53 days"
};
const struct cause cause_bad_utf8 = { SEVERITY_FLAW,
				      "text is not UTF-8, and is shown with U+FFFD" };

const struct cause cause_never_ended = { SEVERITY_FLAW,
					 "a span begins and never ends, so it has no time" };
const struct cause cause_never_begun = { SEVERITY_FLAW,
					 "a span ends that never began, so it has no time" };

unsigned dialect_mark(struct text key)
{
	static const struct {
		struct text key;
		enum mark mark;
	} marks[] = {
		{ TEXT_INIT("kernel_details"), MARK_KERNEL },
		{ TEXT_INIT("memcpy_details"), MARK_MEMCPY },
		{ TEXT_INIT("Memset_details"), MARK_MEMSET },
		{ TEXT_INIT("memset_details"), MARK_MEMSET },
		{ TEXT_INIT("memalloc_details"), MARK_NOT_KERNEL },
		{ TEXT_INIT("MemFree_details"), MARK_NOT_KERNEL },
		{ TEXT_INIT("cuda_graph_exec_id"), MARK_GRAPH },
		{ TEXT_INIT("correlation_id"), MARK_CORRELATION },
		{ TEXT_INIT("hlo_op"), MARK_HLO_OP },
		{ TEXT_INIT("step_num"), MARK_STEP },
		{ TEXT_INIT("step_name"), MARK_STEP },
		{ TEXT_INIT("tf_op"), MARK_FRAMEWORK_OP },
		{ TEXT_INIT("long_name"), MARK_FRAMEWORK_OP },
		{ TEXT_INIT("is_eager"), MARK_EAGER },
		{ TEXT_INIT("num_occurrences"), MARK_AGGREGATE },
		{ TEXT_INIT("BeginNs"), MARK_ROCPROF },
	};

	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (text_equal(key, marks[i].key))
			return marks[i].mark;
	return 0;
}

/* The number that follows `label` in a name, or NO_NUMBER. */
static int64_t number_after(struct text name, const char *label)
{
	const char *found = text_find(name, label);
	uint64_t number;

	if (!found ||
	    !text_leading_u64(text_between(found + strlen(label), text_end(name)), &number) ||
	    number > INT64_MAX)
		return NO_NUMBER;
	return (int64_t)number;
}

static enum process_role tensorflow1_role(struct text name)
{
	if (text_find(name, "/stream:all") || text_find(name, "/memcpy"))
		return PROCESS_COPY;
	return text_find(name, "/stream:") ? PROCESS_STREAMS : PROCESS_PLAIN;
}

/* ROCm's rpd and rocprof call a device "GPU2". */
static bool is_rpd_device(struct text name)
{
	uint64_t number;

	return text_starts(name, "GPU") && text_to_u64(text_from(name, strlen("GPU")), &number);
}

/* TraceLens fuses the ranks of a job into one file, as processes like "RANK 3 - GPU". */
static int64_t fused_rank(struct text name)
{
	bool is_fused = text_starts(name, "RANK ") && text_find(name, " - ");

	return is_fused ? number_after(name, "RANK ") : NO_NUMBER;
}

static enum process_role role_of_process(struct text name, const char **producer)
{
	static const struct {
		const char *part;
		enum process_role role;
		const char *producer;
	} roles[] = {
		{ "/host:CPU", PROCESS_XLA_CPU, "XLA" },
		{ "/host:", PROCESS_XLA_HOST, "XLA" },
		{ "/device:GPU:", PROCESS_XLA_GPU, "XLA" },
		{ "/device:TPU:", PROCESS_XLA_TPU, "XLA" },
		{ "/device:", PROCESS_XLA_DEVICE, "XLA" },
		{ "#Chip", PROCESS_XLA_DEVICE, "XLA" },
		{ "Ascend Hardware", PROCESS_STREAMS, "Ascend" },
		{ "CANN", PROCESS_CALLS, "Ascend" },
		{ "Overlap Analysis", PROCESS_COPY, "Ascend" },
		{ "HCCL", PROCESS_COLLECTIVES, "Ascend" },
		{ "CPU HIP API", PROCESS_CALLS, "rocprof" },
		{ "CPU HSA API", PROCESS_NESTED_CALLS, "rocprof" },
		{ "Markers and Ranges", PROCESS_MARKERS, "rocprof" },
		{ "CPU functions", PROCESS_PLAIN, LEGACY_PYTORCH },
		{ "CUDA functions", PROCESS_STREAMS, LEGACY_PYTORCH },
	};

	if (text_starts(name, "/") &&
	    (text_ends(name, " Compute") || text_ends(name, " Tensors"))) {
		*producer = "TensorFlow 1";
		return tensorflow1_role(name);
	}
	/* The name of "HCCL" since CANN 8. */
	if (text_is(name, "Communication"))
		return PROCESS_COLLECTIVES;
	if (is_rpd_device(name) || text_is(name, "COPY"))
		return PROCESS_STREAMS;
	for (size_t i = 0; i < COUNT_OF(roles); i++) {
		/* XProf puts the host's name before a plane's. */
		if (roles[i].part[0] == '/' ? text_find(name, roles[i].part) != NULL
					    : text_starts(name, roles[i].part)) {
			*producer = roles[i].producer;
			return roles[i].role;
		}
	}
	return PROCESS_PLAIN;
}

int dialect_name_process(struct trace *trace, struct process *process, struct text name)
{
	static const char *const device_labels[] = { "GPU:", "TPU:", "gpu:", "GPU" };
	const char *producer = NULL;

	enum process_role role = role_of_process(name, &producer);

	if (role == PROCESS_PLAIN && (process->role == PROCESS_LABELLED_DEVICE ||
				      (fused_rank(name) != NO_NUMBER && text_ends(name, " - GPU"))))
		role = PROCESS_LABELLED_DEVICE;
	process->role = role;
	if (process->rank == NO_NUMBER)
		process->rank = fused_rank(name);
	if (producer)
		trace->producer = producer;
	if (role != PROCESS_PLAIN && role != PROCESS_LABELLED_DEVICE)
		for (size_t i = 0; i < COUNT_OF(device_labels) && process->device == NO_NUMBER; i++)
			process->device = number_after(name, device_labels[i]);
	if (process->role == PROCESS_STREAMS)
		process->stream = number_after(name, "/stream:");
	/* A file of these has one device, whose pid is no number for it. */
	if ((role == PROCESS_STREAMS || text_starts(name, "HCCL")) && process->device == NO_NUMBER)
		process->device = 0;
	return trace_keep(trace, name, &process->name);
}

int dialect_name_producer(struct trace *trace, struct process *process, struct text name)
{
	if (!name.size)
		return 0;
	if (trace_keep(trace, name, &name) < 0)
		return -1;
	process->producer = name.data;
	return 0;
}

int dialect_label_process(struct trace *trace, struct process *process, struct text labels)
{
	bool is_device = labels.size > 4 && text_starts(text_from(labels, 1), "PU ") &&
			 labels.data[0] != 'C';

	if (is_device && (process->device == NO_NUMBER || process->role == PROCESS_STREAMS ||
			  process->role == PROCESS_COLLECTIVES))
		text_to_i64(text_from(labels, 4), &process->device);
	if (is_device && process->role <= PROCESS_PLAIN)
		process->role = PROCESS_LABELLED_DEVICE;
	return trace_keep(trace, labels, &process->labels);
}

bool dialect_is_device(const struct process *process)
{
	return process->role == PROCESS_LABELLED_DEVICE || process->role == PROCESS_STREAMS;
}

static enum track_role role_of_track(const struct track *track, struct text name)
{
	bool is_derived =
		track->tid.number >= DERIVED_TID_FIRST && track->tid.number <= DERIVED_TID_LAST;

	/* XLA gives a stream this name once a record of the profiler's overhead falls on it. */
	if (text_is(name, "CUPTI overhead"))
		return is_derived ? TRACK_PLAIN : TRACK_STREAM;
	if (text_starts(name, "Stream"))
		return TRACK_STREAM;
	if (text_is(name, "Steps"))
		return TRACK_STEPS;
	if (is_derived)
		return TRACK_DERIVED;
	if (text_is(name, "XLA Ops") || text_is(name, "Sparse Core Ops"))
		return TRACK_XLA_OPS;
	if (text_ends(name, " Modules"))
		return TRACK_PROGRAMS;
	if (text_ends(name, "Steps") || text_ends(name, " Ops") || text_ends(name, " Name Scope") ||
	    text_is(name, "Source code"))
		return TRACK_DERIVED;
	return text_find(name, "Communication") ? TRACK_COLLECTIVES : TRACK_PLAIN;
}

int dialect_name_track(struct trace *trace, struct track *track, struct text name)
{
	track->role = role_of_track(track, name);
	trace->has_collective_rows |= track->role == TRACK_COLLECTIVES;
	track->stream = number_after(name, track->role == TRACK_STREAM ? "Stream #" : "stream ");
	if (text_starts(name, "Stream of "))
		track->stream = UNNUMBERED;
	return trace_keep(trace, name, &track->name);
}

static bool is_collective_task(const struct track *track, struct text name)
{
	return track->process->role == PROCESS_STREAMS && dialect_may_be_collective_task(name);
}

bool dialect_needs_names(const struct trace *trace, const struct track *track,
			 const struct category *known, struct text name)
{
	unsigned role = track->process->role;

	/* Kineto may label its devices after their events, and keeps adding categories. */
	if (known)
		return !known->name.size && role <= PROCESS_PLAIN && trace->has_schema_version;
	if (track->role == TRACK_UNNAMED &&
	    (role == PROCESS_XLA_GPU || role == PROCESS_XLA_TPU || role == PROCESS_COLLECTIVES))
		return true;
	return role == PROCESS_UNNAMED || is_collective_task(track, name);
}

const struct category *dialect_settle(const struct trace *trace, const struct track *track,
				      const struct category *inferred, struct text name)
{
	return is_collective_task(track, name) && trace->has_collective_rows
		       ? &inferred_categories[KIND_DERIVED]
		       : inferred;
}

static unsigned infer_xla_host(const struct track *track, struct text name, unsigned marks)
{
	if (marks & MARK_CORRELATION)
		return XLA_LAUNCH;
	if ((marks & MARK_HLO_OP) && track->process->role == PROCESS_XLA_CPU)
		return XLA_OP;
	if (marks & MARK_STEP)
		return XLA_STEP;
	if (text_starts(name, "$"))
		return XLA_PYTHON;
	return marks & MARK_FRAMEWORK_OP ? TF_OP : XLA_ANNOTATION;
}

static unsigned infer_xla_stream(struct text name, unsigned marks)
{
	if (!(marks & MARK_KERNEL)) {
		if ((marks & MARK_MEMCPY) || text_starts(name, "Memcpy"))
			return XLA_MEMCPY;
		if ((marks & MARK_MEMSET) || text_starts(name, "Memset"))
			return XLA_MEMSET;
		if (marks & MARK_GRAPH)
			return XLA_GRAPH;
		if ((marks & MARK_NOT_KERNEL) || !(marks & MARK_DETAILS_OPTIONAL))
			return XLA_OTHER;
	}
	if (marks & MARK_EAGER)
		return TF_EAGER_KERNEL;
	return marks & MARK_HLO_OP ? XLA_KERNEL : TF_KERNEL;
}

/* JSON that was cut down to its spans has lost the names of its tracks. */
static bool is_unnamed_kernel(const struct track *track, unsigned marks)
{
	return (marks & MARK_KERNEL) && track->role == TRACK_UNNAMED &&
	       track->tid.number < DERIVED_TID_FIRST &&
	       track->process->pid.number < HOST_PID_LOWEST;
}

/* On a renamed stream, the profiler's overhead lacks the details too. */
static unsigned stream_marks(const struct track *track, unsigned marks)
{
	bool is_overhead =
		!(marks & (MARK_KERNEL | MARK_HLO_OP)) && text_is(track->name, "CUPTI overhead");

	return is_overhead ? marks & ~(unsigned)MARK_DETAILS_OPTIONAL : marks;
}

static unsigned infer_xla_device(const struct track *track, struct text name, unsigned marks)
{
	if (track->process->role == PROCESS_XLA_GPU &&
	    (track->role == TRACK_STREAM || is_unnamed_kernel(track, marks)))
		return infer_xla_stream(name, stream_marks(track, marks));
	if (track->process->role == PROCESS_XLA_TPU && track->role == TRACK_XLA_OPS)
		return XLA_OP;
	return track->role >= TRACK_DERIVED || track->role == TRACK_XLA_OPS ? XLA_DERIVED
									    : XLA_OTHER;
}

static unsigned infer_device_task(const struct process *process, struct text name)
{
	static const char *const housekeeping[] = {
		"EVENT_",  "NOTIFY_",      "PROFILING_", "PLACE_HOLDER", "MODEL_EXECUTE",
		"STREAM_", "REDUCE_ASYNC", "RDMA_",      "WRITE_VALUE"
	};

	bool is_tensorflow1 = process->stream != NO_NUMBER;

	if (text_starts(name, "MEMCPY"))
		return is_tensorflow1 ? TF1_MEMCPY : KIND_MEMCPY;
	if (text_starts(name, "MEMSET"))
		return KIND_MEMSET;
	if (is_rpd_device(process->name) && text_starts(name, "Copy"))
		return KIND_MEMCPY;
	if (text_starts(process->name, "CUDA functions"))
		return LEGACY_KERNEL;
	for (size_t i = 0; i < COUNT_OF(housekeeping); i++)
		if (text_starts(name, housekeeping[i]))
			return KIND_OTHER;
	return is_tensorflow1 ? TF1_KERNEL : KIND_KERNEL;
}

unsigned dialect_rocprof_task(struct text name, bool is_copy)
{
	if (text_is(name, "FillBuffer"))
		return DEVICE_MEMSET;
	if (text_is(name, "Unknown command type") || text_is(name, "Marker"))
		return KIND_OTHER;
	return is_copy ? DEVICE_MEMCPY : DEVICE_KERNEL;
}

static unsigned infer(const struct track *track, struct text name, unsigned marks)
{
	switch (track->process->role) {
	case PROCESS_XLA_CPU:
	case PROCESS_XLA_HOST:
		return infer_xla_host(track, name, marks);
	case PROCESS_XLA_GPU:
	case PROCESS_XLA_TPU:
	case PROCESS_XLA_DEVICE:
		return infer_xla_device(track, name, marks);
	case PROCESS_STREAMS:
		return marks & MARK_ROCPROF
			       ? dialect_rocprof_task(name, text_is(track->process->name, "COPY"))
			       : infer_device_task(track->process, name);
	case PROCESS_CALLS:
		return KIND_LAUNCH;
	case PROCESS_COLLECTIVES:
		if (track->role == TRACK_COLLECTIVES)
			return HCCL_COLLECTIVE;
		return text_starts(track->name, "Plane") || track->process->device != NO_NUMBER
			       ? KIND_DERIVED
			       : KIND_OP;
	case PROCESS_MARKERS:
		return KIND_ANNOTATION;
	case PROCESS_NESTED_CALLS:
	case PROCESS_LABELLED_DEVICE:
		return KIND_OTHER;
	case PROCESS_COPY:
		return KIND_DERIVED;
	default:
		if (track->process->role == PROCESS_UNNAMED && is_unnamed_kernel(track, marks))
			return infer_xla_stream(name, marks);
		/* clang ends with a sum for each name, on threads that it does not name. */
		return text_starts(name, "Total ") && track->role == TRACK_UNNAMED ? KIND_DERIVED
										   : KIND_OP;
	}
}

const struct category *dialect_infer(const struct track *track, struct text name, unsigned marks)
{
	return &inferred_categories[infer(track, name, marks)];
}

unsigned dialect_process_kinds(const struct process *process, unsigned possible_marks)
{
	unsigned host = KINDS_HOST | KIND_BIT(KIND_PYTHON);

	if (process->role == PROCESS_XLA_CPU)
		return possible_marks & MARK_HLO_OP ? host | KIND_BIT(KIND_KERNEL) : host;
	return process->role == PROCESS_XLA_HOST ? host : KINDS_EVENTS;
}

unsigned dialect_track_kinds(const struct track *track, unsigned possible_marks)
{
	switch (track->process->role) {
	case PROCESS_XLA_GPU:
	case PROCESS_XLA_TPU:
	case PROCESS_XLA_DEVICE:
		if (track->role == TRACK_STREAM)
			return KINDS_DEVICE | KIND_BIT(KIND_OTHER);
		return category_kinds(dialect_infer(track, TEXT(""), 0));
	default:
		return dialect_process_kinds(track->process, possible_marks);
	}
}
