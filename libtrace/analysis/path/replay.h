/* All ranks' graphs, run again under some changes. */
#ifndef ANALYSIS_PATH_REPLAY_H
#define ANALYSIS_PATH_REPLAY_H

#include "analysis/path/savings.h"
#include "analysis/steps/collectives.h"

/* One member's work in a collective. */
struct arrival {
	struct turn by_size;
	struct turn by_order;
	uint32_t end; /* a point */
	int64_t rank;
};

/* Set `graph.bulk`, and zero the rest. */
struct replayer {
	struct graph graph;
	struct savings savings;
	struct collectives collectives;
	ARRAY(struct arrival) arrivals;

	/* From replayer_seal() on. */
	size_t meetings; /* collectives that are replayed for several members together */
	uint32_t *order;
	picos *shifts;      /* by point */
	picos *adjustments; /* by edge */
	picos *lengths;     /* by step, in the last replay */
};

/* Keeps what replays need of a trace, once its steps have been walked. */
int replayer_add(struct replayer *replayer, const struct saving_search *search,
		 const struct builder *builder);
/* After the last trace. No step can be walked from then on. */
int replayer_seal(struct replayer *replayer);
void replayer_release(struct replayer *replayer);

/* Whether a change moves a lever: 1, 0 or -1. `place` is the change's in its list. */
int what_if_moves(const struct what_if *change, size_t place, const struct lever *lever,
		  struct error *error);
/* Fills `lengths`. With `only`, that lever is the one to be moved, all the way. */
int replay(struct replayer *replayer, const struct what_if *changes, size_t count,
	   const struct lever *only);

#endif
