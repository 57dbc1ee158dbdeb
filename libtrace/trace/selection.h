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

struct step_marker {
	struct pattern *pattern; /* or NULL */
	struct buffer source;
};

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
	/* These two are no conditions. */
	struct pattern *comm;      /* more kernels that communicate */
	struct step_marker marker; /* the spans that are steps, instead of the producer's */
	struct buffer flags;       /* as they would be typed; a saved state records them */
};

int selection_parse(struct selection *selection, const struct mltrace_selection *options,
		    struct error *error);
void selection_release(struct selection *selection);
/* A time that a user gave to `option`. With NULL, `time` stays as it is. */
int selection_parse_time(const char *given, const char *option, wide_picos *time,
			 struct error *error);

/* Whether it has any condition besides kinds. */
bool selection_narrows(const struct selection *selection);
/* All zeros to begin with. */
struct marker_loan {
	struct step_marker usual;
	bool is_open;
};

/*
 * For a question with a step marker among its own options: unless `source` is NULL, that replaces
 * the selection's until the loan is ended.
 */
int selection_lend_marker(struct selection *selection, struct marker_loan *loan, const char *source,
			  struct error *error);
void selection_end_loan(struct selection *selection, const struct marker_loan *loan);

/* Whether it takes some of a step's spans and leaves others, on one device. */
static inline bool selection_splits_steps(const struct selection *selection)
{
	return selection->kinds || selection->name || selection->exclude || selection->within ||
	       selection->min_duration;
}

/* Whether it takes a store to apply it. */
static inline bool selection_needs_links(const struct selection *selection)
{
	return selection->has_steps || selection->within;
}

/* A launch that may stand in is judged as a kernel, unless the user asks for launches, or no
 * kernels. */
static inline bool selection_takes_stand_ins(const struct selection *selection)
{
	return !selection->kinds ||
	       (selection->kinds & (KIND_BIT(KIND_KERNEL) | KIND_BIT(KIND_LAUNCH))) ==
		       KIND_BIT(KIND_KERNEL);
}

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
