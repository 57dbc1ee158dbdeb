/* One Chrome event in valid JSON, taken apart. Nothing here depends on any other event. */
#ifndef READ_CHROME_RECORD_H
#define READ_CHROME_RECORD_H

#include "read/dialect.h"
#include "read/facts/decoding.h"
#include "read/json/skip.h"

/* The members of an event that the model holds. */
enum member {
	MEMBER_PH,
	MEMBER_CAT,
	MEMBER_NAME,
	MEMBER_PID,
	MEMBER_TID,
	MEMBER_TS,
	MEMBER_DUR,
	MEMBER_ARGS,
	MEMBER_OTHER,
};

#define MEMBER_BIT(member) (1U << (member))

enum record_faults {
	FAULT_BAD_UTF8 = 1 << 0,
	FAULT_NO_START = 1 << 1,
	FAULT_NO_DURATION = 1 << 2,
	FAULT_REPEATED_MEMBER = 1 << 3,
	FAULT_COMMA_IN_TIME = 1 << 4,
};

/* An argument that gives a fact, as a shape found it. */
struct telling_arg {
	const struct spelling *spelling;
	struct text value;
};

struct record {
	struct text raw;
	struct text name; /* these two are unescaped */
	struct text category;
	struct text args;
	const char *rest; /* of a skipped event: where the skip began */
	struct track_id pid;
	struct track_id tid;
	wide_picos start;
	wide_picos duration;
	const struct category *known; /* dialect_category() of a span's category */
	uint64_t offset;
	/* With `is_shaped`: all its arguments that bear on the filter's facts, in its batch's list.
	 */
	uint32_t first_telling;
	uint8_t telling_count;
	bool is_shaped;
	bool lacks_extras; /* if it is known to */
	uint32_t placing;  /* see plain.h */
	uint64_t lacks;    /* as in struct event */
	uint16_t members;  /* MEMBER_BIT()s; MEMBER_OTHER's only if it has none but such */
	uint16_t marks;    /* of the args, unless the category makes them moot */
	uint8_t faults;
	uint8_t repairs; /* enum json_repair */
	char phase;      /* 0 if it has none */
};

/* What a pass needs. Events of other kinds are skipped as soon as they show their kind. */
struct record_filter {
	unsigned kinds;
	bool checks_args;
	bool skims_torch_args;
	uint64_t facts; /* as in struct sink */
	bool learns_shapes;
	json_skipper *skip; /* NULL: nothing is skipped, and every byte is checked */
};

enum record_status {
	RECORD_INVALID,
	RECORD_READ,
	RECORD_SKIPPED, /* only `raw`, `rest`, `phase` and `known` are set */
	RECORD_NO_MEMORY,
};

/*
 * `at` is an opening brace in padded text. Unescaped text goes into `arena`. `*reached` moves on to
 * where a skip gave up, so that the caller can tell whether more text could have changed that.
 */
enum record_status record_parse(struct record *record, const char *at,
				const struct record_filter *filter, struct arena *arena,
				const char **reached);

/* Skips an event from `at`, as record_parse() would: past its end, or NULL. */
const char *record_skip_rest(const char *at, const struct record_filter *filter);

/* Whether a record's phase and category show that the pass has no use for it. */
bool record_is_unwanted(const struct record *record, const struct record_filter *filter);
/* Whether it is an op, annotation or frame of Kineto's. */
bool record_is_torch_call(const struct record *record);
enum member member_of(struct text key);

/* The kind that a phase other than a span's has. */
enum kind kind_of_phase(char phase);

/* A pid or tid, from the content of its value. */
struct track_id track_id_of(struct text value);

/* Whether it has any member that events have. */
static inline bool record_has_event_member(const struct record *record)
{
	return record->members & (MEMBER_BIT(MEMBER_OTHER) - 1);
}

/* Whether it has what any real event has. */
static inline bool record_is_sound(const struct record *record)
{
	return record->phase && !(record->faults & (FAULT_REPEATED_MEMBER | FAULT_COMMA_IN_TIME)) &&
	       (record->phase == 'M' || (record->members & MEMBER_BIT(MEMBER_TS)));
}

#endif
