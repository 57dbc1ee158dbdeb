/* What is this file, and is it whole? See mltrace-info(1). */
#ifndef MLTRACE_INFO_H
#define MLTRACE_INFO_H

#include <mltrace/table.h>

#ifdef __cplusplus
extern "C" {
#endif

struct mltrace_info_options {
	size_t size;
	const char *columns; /* names between commas; those given on request are added */
};

/* Every column that the table can have; NULL past the last. */
const struct mltrace_column *mltrace_info_column(size_t index);

/* One row per trace, in the order of the inputs. It checks every byte and ignores the selection. */
int mltrace_info(struct mltrace *handle, const struct mltrace_info_options *options,
		 struct mltrace_table **table);

#ifdef __cplusplus
}
#endif

#endif
