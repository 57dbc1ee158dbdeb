#include "write/xplane/xplane_stats.h"

#include "trace/trace.h"
#include "write/privacy/environment.h"
#include "write/typed_arg.h"

struct visit {
	const struct event *event;
	arg_visitor *visit;
	void *context;
};

void xplane_stats_release(struct xplane_stats *stats)
{
	details_release(&stats->details);
	buffer_release(&stats->tokens);
}

static void add_number_token(struct xplane_stats *stats, const char *key, enum detail detail)
{
	if (!details_have(&stats->details, detail))
		return;
	buffer_add_string(&stats->tokens, key);
	buffer_add_i64(&stats->tokens, stats->details.number[detail]);
}

static void add_shape_token(struct xplane_stats *stats, const char *key, enum detail detail)
{
	const uint64_t *sizes = detail == DETAIL_GRID ? stats->details.grid : stats->details.block;

	for (size_t i = 0; i < 3 && details_have(&stats->details, detail); i++) {
		buffer_add_string(&stats->tokens, i ? "," : key);
		buffer_add_u64(&stats->tokens, sizes[i]);
	}
}

static void add_kernel_tokens(struct xplane_stats *stats)
{
	add_number_token(stats, " regs:", DETAIL_REGISTERS);
	add_number_token(stats, " static_shared:", DETAIL_SHARED_MEMORY);
	add_shape_token(stats, " grid:", DETAIL_GRID);
	add_shape_token(stats, " block:", DETAIL_BLOCK);
	if (details_have(&stats->details, DETAIL_OCCUPANCY)) {
		/* It is in millionths, as picoseconds are of a microsecond. */
		buffer_add_string(&stats->tokens, " occ_pct:");
		picos_write_us(&stats->tokens, stats->details.number[DETAIL_OCCUPANCY]);
	}
}

static int visit_work_details(struct xplane_stats *stats, const struct visit *visit)
{
	enum kind kind = visit->event->kind;
	struct arg arg = { .type = ARG_STRING };

	stats->tokens.size = 0;
	if (kind == KIND_KERNEL) {
		arg.key = TEXT("kernel_details");
		add_kernel_tokens(stats);
	} else {
		arg.key = kind == KIND_MEMCPY ? TEXT("memcpy_details") : TEXT("Memset_details");
		add_number_token(stats,
				 kind == KIND_MEMCPY ? " size:" : " num_bytes:", DETAIL_BYTES);
	}
	/* XProf passes over a kernel whose details are empty. */
	arg.text = stats->tokens.size ? text_from(buffer_text(&stats->tokens), 1) : TEXT("unknown");
	return stats->tokens.failed ? fail_memory(visit->event->trace->error)
				    : visit->visit(visit->context, &arg);
}

static int visit_number(const struct visit *visit, struct text key, int64_t number)
{
	return visit->visit(visit->context,
			    &(struct arg){ .key = key, .type = ARG_INT, .integer = number });
}

static int visit_conventions(struct xplane_stats *stats, const struct visit *visit)
{
	const struct details *details = &stats->details;
	enum kind kind = visit->event->kind;
	bool is_work = event_is_on_gpu(visit->event);

	if (!is_work && kind != KIND_LAUNCH && kind != KIND_STEP)
		return 0;
	if (details_read(&stats->details, visit->event, ~0U) < 0)
		return -1;
	if (kind == KIND_STEP && visit->event->trace->file_step != NO_NUMBER)
		return visit_number(visit, TEXT("step_num"), visit->event->trace->file_step);

	enum detail link = kind == KIND_STEP ? DETAIL_STEP : DETAIL_CORRELATION;
	struct text key = kind == KIND_STEP ? TEXT("step_num") : TEXT("correlation_id");
	int status =
		details_have(details, link) ? visit_number(visit, key, details->number[link]) : 0;

	if (status || kind == KIND_LAUNCH)
		return status;
	return is_work ? visit_work_details(stats, visit) : visit_number(visit, TEXT("_r"), 1);
}

/* XLA's JSON has only strings, but its tools need these as integers. */
static bool is_integer_stat(struct text key)
{
	return text_starts(key, "_") || text_ends(key, "_id") || text_ends(key, "_ps") ||
	       text_ends(key, "_num") || text_ends(key, "flops") ||
	       text_ends(key, "bytes_accessed") || text_is(key, "is_eager");
}

static int visit_own(void *context, const struct arg *arg)
{
	const struct visit *visit = context;
	struct arg typed = typed_arg(arg);

	if (text_is(arg->key, "num_occurrences") && visit->event->flags & EVENT_UNTIMED)
		return 0;
	if (arg->type == ARG_STRING && visit->event->flags & EVENT_XLA &&
	    is_integer_stat(arg->key)) {
		typed.type = ARG_JSON;
		typed = typed_arg(&typed);
	}
	return visit->visit(visit->context, &typed);
}

int xplane_stats_each(struct xplane_stats *stats, const struct event *event, arg_visitor *visit,
		      void *context)
{
	struct visit state = { event, visit, context };
	/* Ours come first, since of two that say the same the last counts. */
	int status = event->flags & EVENT_XLA ? 0 : visit_conventions(stats, &state);

	return status ? status : copied_each_arg(event, visit_own, &state);
}
