#include "spans/inherited.h"

#include <stdlib.h>

int inherited_init(struct inherited *inherited, const struct store *store, span_value *own,
		   const void *context)
{
	*inherited = (struct inherited){ store->spans.items, own, context,
					 store_new_array(store, sizeof(*inherited->known)) };
	return inherited->known ? 0 : -1;
}

void inherited_release(struct inherited *inherited)
{
	bulk_free(inherited->known);
	inherited->known = NULL;
}

uint32_t inherited_of(const struct inherited *inherited, uint32_t span)
{
	const struct span *spans = inherited->spans;
	uint32_t value = NO_SPAN;
	uint32_t last = span;

	for (; last != NO_SPAN; last = span_outer(&spans[last])) {
		uint32_t found =
			atomic_load_explicit(&inherited->known[last], memory_order_relaxed) - 2;

		if (found == INHERITS)
			found = inherited->own(inherited->context, &spans[last], last);
		if (found != INHERITS) {
			value = found;
			break;
		}
	}
	for (; span != last; span = span_outer(&spans[span]))
		atomic_store_explicit(&inherited->known[span], value + 2, memory_order_relaxed);
	return value;
}

int verdicts_init(struct verdicts *verdicts, const struct store *store, name_judge *judge,
		  const void *context)
{
	*verdicts = (struct verdicts){ store, judge, context,
				       calloc(names_count(&store->trace->names.names) + 1, 1) };
	return verdicts->known ? 0 : fail_memory(store->trace->error);
}

void verdicts_release(struct verdicts *verdicts)
{
	free(verdicts->known);
	verdicts->known = NULL;
}

int verdicts_judge(const struct verdicts *verdicts, uint32_t name)
{
	int verdict = verdicts->judge(verdicts->context, store_text(verdicts->store, name),
				      verdicts->store->trace->error);

	atomic_store_explicit(&verdicts->known[name], (uint8_t)(verdict + 1), memory_order_relaxed);
	return verdict;
}

int judge_by_pattern(const void *pattern, struct text name, struct error *error)
{
	return pattern_match(pattern, name, error);
}
