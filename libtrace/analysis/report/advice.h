/* The changes that would save most, in plain words. */
#ifndef ANALYSIS_REPORT_ADVICE_H
#define ANALYSIS_REPORT_ADVICE_H

#include "result/report.h"

/* Makes the first findings from PART_GAINS. report_has_failed() tells whether memory ran short. */
void advice_make(struct mltrace_report *report);

#endif
