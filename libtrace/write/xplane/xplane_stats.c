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
	buffer_release(&stats->tokens);
}

static void add_number_token(struct xplane_stats *stats, const char *key, enum fact fact)
{
	if (!facts_have(&stats->facts, fact))
		return;
	buffer_add_string(&stats->tokens, key);
	buffer_add_i64(&stats->tokens, stats->facts.values[fact]);
}

static void add_shape_token(struct xplane_stats *stats, const struct event *event, const char *key,
			    enum fact fact)
{
	struct text shape = facts_text(&stats->facts, event, fact);

	for (struct text size; shape.size && text_split(&shape, 'x', &size); key = ",") {
		buffer_add_string(&stats->tokens, key);
		buffer_add_text(&stats->tokens, size);
	}
}

static void add_kernel_tokens(struct xplane_stats *stats, const struct event *event)
{
	add_number_token(stats, " regs:", FACT_REGISTERS);
	add_number_token(stats, " static_shared:", FACT_SHARED_MEMORY);
	add_shape_token(stats, event, " grid:", FACT_GRID);
	add_shape_token(stats, event, " block:", FACT_BLOCK);
	if (facts_have(&stats->facts, FACT_OCCUPANCY)) {
		/* It is in millionths, as picoseconds are of a microsecond. */
		buffer_add_string(&stats->tokens, " occ_pct:");
		picos_write_us(&stats->tokens, stats->facts.values[FACT_OCCUPANCY]);
	}
}

static int visit_work_details(struct xplane_stats *stats, const struct visit *visit)
{
	enum kind kind = visit->event->kind;
	struct arg arg = { .type = ARG_STRING };

	stats->tokens.size = 0;
	if (kind == KIND_KERNEL) {
		arg.key = TEXT("kernel_details");
		add_kernel_tokens(stats, visit->event);
	} else {
		arg.key = kind == KIND_MEMCPY ? TEXT("memcpy_details") : TEXT("Memset_details");
		add_number_token(stats, kind == KIND_MEMCPY ? " size:" : " num_bytes:", FACT_BYTES);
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
	const struct facts *facts = &stats->facts;
	enum kind kind = visit->event->kind;
	bool is_work = event_is_on_gpu(visit->event);

	if (!is_work && kind != KIND_LAUNCH && kind != KIND_STEP)
		return 0;
	if (facts_read(&stats->facts, visit->event,
		       FACT(STEP) | FACT(CORRELATION) | FACT(GRID) | FACT(BLOCK) |
			       FACTS_RESOURCES) < 0)
		return -1;
	if (kind == KIND_STEP && visit->event->trace->file_step != NO_NUMBER)
		return visit_number(visit, TEXT("step_num"), visit->event->trace->file_step);

	enum fact link = kind == KIND_STEP ? FACT_STEP : FACT_CORRELATION;
	struct text key = kind == KIND_STEP ? TEXT("step_num") : TEXT("correlation_id");
	int status = facts_have(facts, link) ? visit_number(visit, key, facts->values[link]) : 0;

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
