/* The user's conditions on events, parsed. selector.h applies them to a trace. */
#ifndef TRACE_SELECTION_H
#define TRACE_SELECTION_H

#include "base/array.h"
#include "base/pattern.h"
#include "base/picos.h"
#include "trace/kind.h"

struct number_range {
	int64_t first;
	int64_t last;
};

struct number_set {
	ARRAY(struct number_range) ranges;
};

bool number_set_has(const struct number_set *set, int64_t number);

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
	struct number_set steps;
	bool has_device;
	struct number_set devices;
	struct pattern *comm; /* no condition: more kernels that communicate */
	struct buffer flags;  /* as they would be typed; a saved state records them */
};

int selection_parse(struct selection *selection, const struct mltrace_selection *options,
		    struct error *error);
void selection_release(struct selection *selection);
/* A time that a user gave to `option`. With NULL, `time` stays as it is. */
int selection_parse_time(const char *given, const char *option, wide_picos *time,
			 struct error *error);

/* Whether it has any condition besides kinds. */
bool selection_narrows(const struct selection *selection);
/* --name and --exclude alone: 1, 0 or -1. */
int selection_accepts_name(const struct selection *selection, struct text name,
			   struct error *error);

/* --min-dur, --start and --end. `start` is measured from the trace's earliest event. */
static inline bool selection_accepts_time(const struct selection *selection, wide_picos start,
					  picos duration, bool is_timed)
{
	return duration >= selection->min_duration &&
	       (!selection->has_window ||
		(is_timed && start >= selection->start && start < selection->end));
}

/* --step, for a step that has this number. */
static inline bool selection_accepts_step(const struct selection *selection, int64_t number)
{
	return !selection->has_steps || number_set_has(&selection->steps, number);
}

/* --device, which spares the host but not its kernels. A negative `device` is none. */
static inline bool selection_accepts_device(const struct selection *selection, enum kind kind,
					    int64_t device)
{
	return !selection->has_device || number_set_has(&selection->devices, device) ||
	       (device < 0 && !(KIND_BIT(kind) & KINDS_DEVICE));
}

#endif
