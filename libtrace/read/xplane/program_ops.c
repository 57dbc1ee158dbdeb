/* Finding the instruction that a kernel ran. */
#include "read/xplane/programs.h"

/* The branches of a graph run side by side, so a kernel may start this many places out of turn. */
#define TURN_SLACK 64
/* A search of twins goes no further, so that no program can make it slow. */
#define TWINS_REACH 4096

/* Of the fusions that share a kernel, the first that is still to come in this run of the graph. */
static struct instruction *next_twin(struct programs *programs, const struct instruction *named,
				     bool is_first_of_launch)
{
	struct instruction *all = programs->instructions.items;
	uint32_t slack = is_first_of_launch ? 0 : TURN_SLACK;
	uint32_t at = named->first_twin;

	for (size_t tried = 0; at != NO_INSTRUCTION && tried < TWINS_REACH; tried++) {
		if (all[at].last_launch != programs->launches &&
		    all[at].position + slack > programs->position)
			return &all[at];
		at = all[at].next_twin;
	}
	return &all[named->first_twin];
}

static int look_up(const struct programs *programs, struct buffer *key, const struct facts *facts,
		   const struct event *work, struct kernel_place *place)
{
	struct text name = facts_text(facts, work, FACT_HLO_OP);
	uint32_t index;

	*place = (struct kernel_place){ .module = NO_MODULE,
					.is_in_graph = instruction_of_kernel(&name, work->name) };
	program_key_begin(key, facts_text(facts, work, FACT_MODULE),
			  facts_number(facts, FACT_PROGRAM));
	if (names_find(&programs->modules, buffer_text(key), &place->module)) {
		programs_spell_key(key, place->module, name);
		if (names_find(&programs->keys, buffer_text(key), &index))
			place->named = &programs->instructions.items[index];
	}
	return key->failed ? fail_memory(work->trace->error) : 0;
}

int programs_place(const struct programs *programs, struct place_cache *cache,
		   const struct event *work, struct kernel_place *place)
{
	struct facts facts;

	place->module = NO_MODULE;
	if (facts_read(&facts, work, FACTS_OF_PLACE) < 0)
		return -1;
	if (!facts_have(&facts, FACT_HLO_OP) || !facts_have(&facts, FACT_MODULE))
		return 0;

	/* Within a plane, an event's name is known by its address. */
	int64_t key[] = { facts.values[FACT_HLO_OP] + 1, facts.values[FACT_MODULE],
			  facts_number(&facts, FACT_PROGRAM), (int64_t)(intptr_t)work->name.data };
	uint64_t hash = ((uint64_t)key[0] + ((uint64_t)key[3] << 16)) * 0x9E3779B97F4A7C15U;
	struct cached_place *cached = &cache->slots[(hash >> 40) % COUNT_OF(cache->slots)];

	if (memcmp(cached->key, key, sizeof(key)) != 0) {
		if (look_up(programs, &cache->key, &facts, work, &cached->place) < 0)
			return -1;
		memcpy(cached->key, key, sizeof(key));
	}
	*place = cached->place;
	place->correlation = facts_number(&facts, FACT_CORRELATION);
	return 0;
}

struct instruction *programs_find_op(struct programs *programs, const struct track *track,
				     const struct kernel_place *place)
{
	struct instruction *found = place->named;

	if (place->module == NO_MODULE)
		return NULL;
	if (place->module != programs->module || track != programs->track)
		programs->position = 0;
	programs->module = place->module;
	programs->track = track;
	if (!found)
		return NULL;
	if (place->is_in_graph) {
		bool is_first = place->correlation != programs->correlation || !programs->position;

		programs->launches += is_first;
		programs->correlation = place->correlation;
		found = next_twin(programs, found, is_first);
	}
	found->last_launch = programs->launches;
	programs->position = found->position;
	return found->op.size && (found->has_path || place->is_in_graph) ? found : NULL;
}
