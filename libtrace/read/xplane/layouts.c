#include "read/xplane/layouts.h"

void layout_learn(struct layout *layout, struct text stats, struct stat_traits traits)
{
	enum {
		HEAD_SIZE = 4
	};
	char mask[LAYOUT_VECTORS * sizeof(layout_vector)] = { 0 };

	for (size_t at = 0; at < stats.size; at += 2 + (size_t)stats.data[at + 1])
		memset(mask + at, 0xFF, HEAD_SIZE);
	for (size_t i = 0; i * sizeof(layout_vector) < stats.size; i++) {
		memcpy(&layout->parts[i].mask, mask + i * sizeof(layout_vector),
		       sizeof(layout_vector));
		memcpy(&layout->parts[i].bytes, stats.data + i * sizeof(layout_vector),
		       sizeof(layout_vector));
		layout->parts[i].bytes &= layout->parts[i].mask;
	}
	layout->size = stats.size;
	layout->traits = traits;
}
