/* Nsight's own format is closed, so nsys exports a report, and its database is read. */
#ifndef READ_NSIGHT_REPORT_H
#define READ_NSIGHT_REPORT_H

#include <stdbool.h>

bool nsys_is_installed(void);

#endif
