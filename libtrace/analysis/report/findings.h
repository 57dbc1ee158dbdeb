/* What a report's tables say, in plain words. */
#ifndef ANALYSIS_FINDINGS_H
#define ANALYSIS_FINDINGS_H

#include "result/report.h"

/*
 * Fills in the findings from the parts. Each figure is a cell that its command prints, or a ratio
 * of such cells. report_has_failed() tells whether memory ran short.
 */
void findings_make(struct mltrace_report *report, bool is_partial, bool is_lossy);

#endif
