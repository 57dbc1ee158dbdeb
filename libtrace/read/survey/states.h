/* Saved states in a folder, which hold no events by which to tell them from what they sum. */
#ifndef READ_SURVEY_STATES_H
#define READ_SURVEY_STATES_H

#include "read/survey/look.h"

/* Drops those that may hold a trace beside them, and those that a larger state holds. */
int states_drop_copies(const struct looks *looks, struct arena *arena, struct error *error);

#endif
