/* Reading a report's tables, and putting their figures into sentences. */
#ifndef ANALYSIS_REPORT_WORDING_H
#define ANALYSIS_REPORT_WORDING_H

#include "result/report.h"

size_t part_rows(const struct part *part);
/* A cell of a part, by its column's name. 0 if the part, the row or the value is missing. */
double part_number(const struct part *part, size_t row, const char *column);
struct text part_text(const struct part *part, size_t row, const char *column);
bool part_has(const struct part *part, size_t row, const char *column);
double part_sum(const struct part *part, const char *column);

double percent(double part, double whole);
void add_percent(struct buffer *out, const char *before, double share, const char *after);
void add_time(struct buffer *out, const char *before, double ns, const char *after);
void add_count(struct buffer *out, const char *before, double count, const char *one,
	       const char *many);
/* Adds the command that prints a part. */
void cite(struct finding *finding, const struct part *part);

#endif
