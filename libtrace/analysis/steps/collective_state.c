/* Version 1 has only the matching by order, and of that only what was selected, without moments. */
#include "analysis/steps/collective_state.h"

struct reading {
	struct matching *matching;
	struct state_reader *reader;
	struct error *error;
	ARRAY(struct meeting) meetings;
	ARRAY(uint32_t) numbers; /* what each series of the state has become */
};

static void put_member(struct buffer *out, struct member_id member)
{
	state_put_signed(out, member.rank);
	state_put_signed(out, member.device);
}

static struct member_id take_member(struct state_reader *reader)
{
	int64_t rank = state_take_rank(reader);

	return (struct member_id){ rank, state_take_signed(reader) };
}

static void put_spread(struct buffer *out, struct spread spread)
{
	state_put_time(out, spread.earliest);
	state_put_time(out, spread.latest - spread.earliest);
}

static struct spread take_spread(struct state_reader *reader)
{
	wide_picos earliest = state_take_time(reader);

	return (struct spread){ earliest, earliest + state_take_time(reader) };
}

static void put_meeting(struct buffer *out, const struct meeting *meeting)
{
	state_put_time(out, meeting->total);
	state_put_number(out, (uint64_t)meeting->shortest);
	put_member(out, meeting->last);
	state_put_number(out, meeting->is_selected);
	put_spread(out, meeting->starts);
	put_spread(out, meeting->ends);
}

static struct meeting take_meeting(struct state_reader *reader)
{
	struct meeting meeting = { .is_selected = true };

	meeting.total = state_take_time(reader);
	meeting.shortest = state_take_duration(reader);
	meeting.last = take_member(reader);
	if (reader->version >= 2) {
		meeting.is_selected = state_take_number(reader, 1);
		meeting.starts = take_spread(reader);
		meeting.ends = take_spread(reader);
	}
	return meeting;
}

static void put_series(struct buffer *out, const struct matching *matching, uint32_t number)
{
	struct series series = matching->series.items[number];

	state_put_text(out, names_text(&matching->keys, number));
	state_put_number(out, series.lacks_group);
	state_put_number(out, series.count);
	for (size_t at = series.first; at < series.first + series.count; at++)
		put_meeting(out, &matching->meetings.items[at]);
}

static int add_series(struct reading *reading)
{
	struct state_reader *reader = reading->reader;
	struct text key = state_take_text(reader);
	struct series series = { .lacks_group =
					 reader->version >= 2 && state_take_number(reader, 1) };
	uint32_t number;

	reading->meetings.count = 0;
	for (uint64_t left = state_take_count(reader); left && state_goes_on(reader); left--)
		if (!array_push(&reading->meetings, take_meeting(reader)))
			return fail_memory(reading->error);
	series.count = reading->meetings.count;
	reader->wire.broken |= !series.count;
	if (!state_goes_on(reader))
		return 0;
	if (matching_merge_series(reading->matching, key, series, reading->meetings.items, &number,
				  reading->error) < 0)
		return -1;
	return array_push(&reading->numbers, number) ? 0 : fail_memory(reading->error);
}

static uint32_t take_series(struct reading *reading)
{
	uint64_t series = state_take_count(reading->reader);

	reading->reader->wire.broken |= series >= reading->numbers.count;
	return state_goes_on(reading->reader) ? reading->numbers.items[series] : 0;
}

static void put_attendance(struct buffer *out, const struct attendance *attendance)
{
	put_member(out, attendance->member);
	state_put_time(out, attendance->total);
	state_put_number(out, attendance->series);
	state_put_number(out, attendance->opens_recording);
	state_put_number(out, (uint64_t)attendance->first_stay);
	state_put_time(out, attendance->recorded);
}

static int add_attendance(struct reading *reading)
{
	struct state_reader *reader = reading->reader;
	struct attendance attendance = { .member = take_member(reader) };

	attendance.total = state_take_time(reader);
	attendance.series = take_series(reading);
	if (reader->version >= 2) {
		attendance.opens_recording = state_take_number(reader, 1);
		attendance.first_stay = state_take_duration(reader);
		attendance.recorded = state_take_time(reader);
	}
	if (state_goes_on(reader) && !array_push(&reading->matching->attendances, attendance))
		return fail_memory(reading->error);
	return 0;
}

static void put_absence(struct buffer *out, const struct absence *absence)
{
	put_member(out, absence->member);
	state_put_number(out, (uint64_t)absence->duration);
	state_put_number(out, absence->series);
	state_put_number(out, absence->place);
}

static int add_absence(struct reading *reading)
{
	struct state_reader *reader = reading->reader;
	struct absence absence = { .member = take_member(reader) };

	absence.duration = state_take_duration(reader);
	absence.series = take_series(reading);
	if (!state_goes_on(reader))
		return 0;
	absence.place = (uint32_t)state_take_number(
		reader, reading->matching->series.items[absence.series].count - 1);
	return array_push(&reading->matching->absences, absence) ? 0 : fail_memory(reading->error);
}

static void put_matching(struct buffer *out, const struct matching *matching)
{
	state_put_number(out, matching->series.count);
	for (uint32_t i = 0; i < matching->series.count; i++)
		put_series(out, matching, i);
	state_put_number(out, matching->attendances.count);
	for (size_t i = 0; i < matching->attendances.count; i++)
		put_attendance(out, &matching->attendances.items[i]);
	state_put_number(out, matching->absences.count);
	for (size_t i = 0; i < matching->absences.count; i++)
		put_absence(out, &matching->absences.items[i]);
}

static int add_items(struct reading *reading, int (*add)(struct reading *reading))
{
	for (uint64_t left = state_take_count(reading->reader);
	     left && state_goes_on(reading->reader); left--)
		if (add(reading) < 0)
			return -1;
	return 0;
}

/* 1 if the state has any collectives, 0 or -1. */
static int add_matching(struct matching *matching, struct state_reader *reader)
{
	struct reading reading = { .matching = matching,
				   .reader = reader,
				   .error = reader->trace->error };
	bool failed = add_items(&reading, add_series) < 0 ||
		      add_items(&reading, add_attendance) < 0 ||
		      (reader->version >= 2 && add_items(&reading, add_absence) < 0);
	bool has_any = reading.numbers.count;

	array_release(&reading.meetings);
	array_release(&reading.numbers);
	return failed ? -1 : has_any;
}

void collectives_save(struct buffer *out, const struct collectives *collectives)
{
	put_matching(out, &collectives->by_order);
	put_matching(out,
		     collectives->lacks_sizes ? &(struct matching){ 0 } : &collectives->by_size);
	state_put_number(out, (uint64_t)collectives->world_size);
}

int collectives_add_state(struct collectives *collectives, struct state_reader *reader)
{
	int has_any = add_matching(&collectives->by_order, reader);
	int has_sizes = 0;

	if (has_any >= 0 && reader->version >= 2) {
		has_sizes = add_matching(&collectives->by_size, reader);

		int64_t world_size = (int64_t)state_take_number(reader, INT64_MAX);

		if (world_size > collectives->world_size)
			collectives->world_size = world_size;
	}
	collectives->lacks_sizes |= has_any > 0 && !has_sizes;
	return has_any < 0 || has_sizes < 0 ? -1 : 0;
}
