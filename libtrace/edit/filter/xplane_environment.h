/* The job's environment among the stats of one plane, whose keys are numbers. */
#ifndef EDIT_FILTER_XPLANE_ENVIRONMENT_H
#define EDIT_FILTER_XPLANE_ENVIRONMENT_H

#include "base/map.h"
#include "base/names.h"
#include "write/privacy/environment.h"

/* All zeros is empty. */
struct plane_environment {
	struct names texts;
	struct map text_of_id;
	struct map referenced; /* the ids that the plane's own environment has for its values */
	bool is_named;         /* by some key, so events may hold it too */
};

void plane_environment_release(struct plane_environment *plane);

/* Give it each entry of the table of stats, and then each of the plane's own stats. */
int plane_environment_learn_entry(struct plane_environment *plane, struct text entry,
				  struct error *error);
int plane_environment_learn_stat(struct plane_environment *plane, struct text stat,
				 struct error *error);

struct text plane_environment_key(const struct plane_environment *plane, struct text stat);
bool plane_environment_is_stat(const struct plane_environment *plane, enum subject subject,
			       struct text stat);
/* An entry of the table of stats can be a value as well as a key. */
bool plane_environment_is_entry(const struct plane_environment *plane, struct text entry);

#endif
