/* Every question's answer, to look at. See mltrace-report(1). */
#ifndef MLTRACE_REPORT_H
#define MLTRACE_REPORT_H

#include <mltrace/handle.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Findings and tables. Independent of the handle that made it. */
struct mltrace_report;

struct mltrace_report_options {
	size_t size;
	const char *title;       /* NULL: the name of the first input */
	const char *step_marker; /* a regular expression; NULL: the producer's steps */
};

struct mltrace_report_write_options {
	size_t size;
	const char *path; /* NULL or "-": standard output */
};

/* One pass over each input. It spools a pipe, since false times call for a second. */
int mltrace_report(struct mltrace *handle, const struct mltrace_report_options *options,
		   struct mltrace_report **report);

/* One HTML page of less than 5 MB that loads nothing else. */
int mltrace_report_write(struct mltrace *handle, const struct mltrace_report *report,
			 const struct mltrace_report_write_options *options);

void mltrace_report_free(struct mltrace_report *report);

#ifdef __cplusplus
}
#endif

#endif
