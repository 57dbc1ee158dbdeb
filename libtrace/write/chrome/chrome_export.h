/* A surveyed trace as Chrome JSON, formatted on all threads. */
#ifndef WRITE_CHROME_CHROME_EXPORT_H
#define WRITE_CHROME_CHROME_EXPORT_H

#include "write/chrome/chrome.h"
#include "write/export.h"

/* The last pass, from chrome_begin_trace() to chrome_end_trace(). */
int chrome_add_export(struct chrome_writer *writer, struct export *export,
		      const struct chrome_layout *layout);

#endif
