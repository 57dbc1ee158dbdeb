#include "analysis/kernels/overrun.h"

#include "analysis/short_name.h"
#include "base/human.h"

#define EXCESS_MIN (1000 * PICOS_PER_US)

static const struct cause cause_overrun = {
	SEVERITY_NOTICE, "a kernel runs over later ones on its stream, so its duration may be false"
};

static void judge(struct overruns *overruns, const struct overrun *overrun)
{
	if (overrun->excess < EXCESS_MIN)
		return;
	overruns->count++;
	if (overrun->excess > overruns->worst.excess)
		overruns->worst = *overrun;
}

int overruns_watch(struct overruns *overruns, const struct event *kernel, uint32_t name)
{
	uint32_t track = kernel->track->index;

	if (kernel->kind != KIND_KERNEL || (kernel->flags & (EVENT_NESTS | EVENT_UNTIMED)))
		return 0;
	if (!array_extend(&overruns->streams, (size_t)track + 1))
		return fail_memory(kernel->trace->error);

	struct stream_watch *stream = &overruns->streams.items[track];
	struct overrun *last = &stream->last;
	wide_picos end = event_end(kernel);
	bool is_first = !stream->sum;

	stream->sum += kernel->duration;
	if (!is_first && kernel->start < last->start) {
		stream->unordered = true;
		/* A producer that writes kernels as they end puts this one after those it covers.
		 */
		if (end >= last->end)
			*last = (struct overrun){ kernel->start,
						  end,
						  (picos)(end - last->start),
						  last->covered + 1,
						  kernel->offset,
						  name,
						  track };
	} else if (!is_first && end <= last->end) {
		if (!last->covered++)
			last->excess = (picos)(last->end - kernel->start);
	} else {
		stream->busy +=
			is_first || kernel->start > last->end ? kernel->duration : end - last->end;
		judge(overruns, last);
		*last = (struct overrun){ .start = kernel->start,
					  .end = end,
					  .offset = kernel->offset,
					  .name = name,
					  .track = track };
	}
	return 0;
}

void overruns_report(struct overruns *overruns, struct trace *trace, const struct names *names)
{
	const struct overrun *worst = &overruns->worst;
	struct buffer detail = { 0 };

	for (size_t i = 0; i < overruns->streams.count; i++)
		judge(overruns, &overruns->streams.items[i].last);
	if (!overruns->count)
		return;

	const struct stream_watch *stream = &overruns->streams.items[worst->track];

	short_name(&detail, names_text(names, worst->name));
	detail.size = detail.size < 120 ? detail.size : 120;
	buffer_add_string(&detail, " lasts ");
	human_time(&detail, worst->end - worst->start);
	buffer_printf(&detail, " and covers %llu; the stream's kernels sum to ",
		      (unsigned long long)worst->covered);
	human_time(&detail, stream->sum);
	if (!stream->unordered) {
		buffer_add_string(&detail, " but keep it busy for ");
		human_time(&detail, stream->busy);
	}
	if (overruns->count > 1)
		buffer_printf(&detail, "; it is the worst of %llu",
			      (unsigned long long)overruns->count);
	trace_note(trace, &cause_overrun, worst->offset, buffer_text(&detail));
	buffer_release(&detail);
}
