/* What AMD's profilers mean by their slices. */
#ifndef READ_PERFETTO_AMD_H
#define READ_PERFETTO_AMD_H

#include "read/perfetto/reader.h"

struct amd_category {
	const char *name;
	const char *producer;
	unsigned category; /* enum inferred */
};

/* NULL if it is none of theirs. */
const struct amd_category *amd_category(struct text name);

static inline bool amd_is_on_device(const struct amd_category *amd)
{
	return KIND_BIT(inferred_categories[amd->category].kind) & KINDS_DEVICE;
}

/* Gives a slice, which has its name and times, the rest. */
int amd_describe(struct perfetto_reader *reader, struct descriptor *descriptor,
		 const struct amd_category *amd, struct perfetto_source *source);

#endif
