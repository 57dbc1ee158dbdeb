#include "result/report.h"

typedef bool buffer_visitor(struct buffer *buffer);

/* Whether the visitor said so of any. */
static bool any_text(struct mltrace_report *report, buffer_visitor *visit)
{
	bool any = visit(&report->title);

	for (size_t i = 0; i < report->finding_count; i++) {
		struct finding *finding = &report->findings[i];
		struct buffer *texts[] = { &finding->before, &finding->name,     &finding->after,
					   &finding->detail, &finding->commands, &finding->saving };

		for (size_t text = 0; text < COUNT_OF(texts); text++)
			any |= visit(texts[text]);
	}
	for (size_t i = 0; i < PART_COUNT; i++)
		any |= visit(&report->parts[i].command);
	for (size_t i = 0; i < COUNT_OF(report->flames); i++)
		any |= visit(&report->flames[i].command);
	return any;
}

static bool has_failed(struct buffer *buffer)
{
	return buffer->failed;
}

static bool release(struct buffer *buffer)
{
	buffer_release(buffer);
	return true;
}

bool report_has_failed(struct mltrace_report *report)
{
	return any_text(report, has_failed);
}

void mltrace_report_free(struct mltrace_report *report)
{
	if (!report)
		return;
	any_text(report, release);
	for (size_t i = 0; i < PART_COUNT; i++)
		mltrace_table_free(report->parts[i].table);
	for (size_t i = 0; i < COUNT_OF(report->flames); i++)
		mltrace_stack_tree_free(report->flames[i].tree);
	free(report);
}
