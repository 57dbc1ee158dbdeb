#include "analysis/unpaired.h"

#include <stdio.h>

#include "base/sorter.h"
#include "spans/launches.h"

static const struct cause cause_no_kernel = {
	SEVERITY_NOTICE,
	"kernel launches have no kernel, which the profiler dropped unless a graph was being captured"
};

int unpaired_add(struct unpaired *unpaired, struct sort_key key, uint64_t offset,
		 struct error *error)
{
	unpaired->has_nested_calls |= key.tie == END_NESTED_CALL;
	if (!unpaired->sorter)
		unpaired->sorter = sorter_new(SORT_MEMORY);
	if (!unpaired->sorter)
		return fail_memory(error);
	return sorter_add(unpaired->sorter, key, &offset, sizeof(offset), error);
}

static void note_lone_launches(struct trace *trace, uint64_t lone, uint64_t all, uint64_t offset)
{
	char share[80];

	snprintf(share, sizeof(share), "%llu of %llu", (unsigned long long)lone,
		 (unsigned long long)all);
	trace_note(trace, &cause_no_kernel, offset, text_of(share));
}

int unpaired_report(struct unpaired *unpaired, struct trace *trace)
{
	struct sort_key key;
	struct sort_key call = { .tie = END_WORK }; /* the latest; END_WORK before the first */
	struct text payload;
	uint64_t launches = 0;
	uint64_t lone = 0;
	uint64_t first_lone = NO_OFFSET;
	uint64_t waiting = NO_OFFSET; /* a kernel launch whose work may be next */
	int status = 0;

	while (unpaired->sorter &&
	       (status = sorter_next(unpaired->sorter, &key, &payload, trace->error)) >= 0) {
		bool follows_call = status && call.tie != END_WORK && key.group == call.group;
		bool is_same_id = follows_call && key.time == call.time;
		uint64_t offset;

		if (waiting != NO_OFFSET && !is_same_id) {
			lone++;
			first_lone = waiting < first_lone ? waiting : first_lone;
			waiting = NO_OFFSET;
		}
		if (!status)
			break;
		memcpy(&offset, payload.data, sizeof(offset));
		if (key.tie == END_KERNEL_LAUNCH && waiting == NO_OFFSET) {
			launches++;
			waiting = offset;
		}
		if (key.tie != END_WORK)
			call = key;
		else if (is_same_id)
			waiting = NO_OFFSET;
		else if (follows_call)
			trace_note(trace, &cause_no_launch, offset, TEXT(""));
	}
	if (lone && !unpaired->has_nested_calls)
		note_lone_launches(trace, lone, launches, first_lone);
	return status;
}

void unpaired_release(struct unpaired *unpaired)
{
	sorter_free(unpaired->sorter);
}
