/* The user's conditions on events, parsed. selector.h applies them to a trace. */
#ifndef MODEL_SELECTION_H
#define MODEL_SELECTION_H

#include "base/pattern.h"
#include "base/picos.h"

/* All zeros selects everything. */
struct selection {
	unsigned kinds; /* 0: the question's own default */
	struct pattern *name;
	struct pattern *exclude;
	struct pattern *within;
	wide_picos min_duration;
	bool has_window;
	wide_picos start; /* from the trace's earliest event; the end is not included */
	wide_picos end;
	bool has_steps;
	int64_t first_step;
	int64_t last_step;
	bool has_device;
	int64_t device;
};

int selection_parse(struct selection *selection, const struct mltrace_selection *options,
		    struct error *error);
void selection_release(struct selection *selection);

/* Whether it has any condition besides kinds. */
bool selection_narrows(const struct selection *selection);
/* --name and --exclude alone: 1, 0 or -1. */
int selection_accepts_name(const struct selection *selection, struct text name,
			   struct error *error);

#endif
