#include "edit/filter/xplane_environment.h"

#include "base/xplane_tags.h"

/* The last field with this tag, whose own tag is 0 if there is none. */
static struct wire_field field_of(struct text message, uint32_t tag)
{
	struct wire wire = wire_over(message);
	struct wire_field found = { .bytes = TEXT("") };

	for (struct wire_field field; wire_next(&wire, &field);)
		if (field.tag == tag)
			found = field;
	return found;
}

static struct text name_of_entry(struct text entry)
{
	return field_of(field_of(entry, XENTRY_VALUE).bytes, XMETADATA_NAME).bytes;
}

static struct text text_of_id(const struct plane_environment *plane, uint64_t id)
{
	const uint64_t *number = map_find(&plane->text_of_id, id);

	return number ? names_text(&plane->texts, (uint32_t)*number) : TEXT("");
}

void plane_environment_release(struct plane_environment *plane)
{
	names_release(&plane->texts);
	map_release(&plane->text_of_id);
	map_release(&plane->referenced);
	*plane = (struct plane_environment){ 0 };
}

int plane_environment_learn_entry(struct plane_environment *plane, struct text entry,
				  struct error *error)
{
	struct text name = name_of_entry(entry);
	uint32_t number;

	if (names_intern(&plane->texts, name, &number, error) < 0)
		return -1;

	uint64_t *known = map_insert(&plane->text_of_id, field_of(entry, XENTRY_KEY).value);

	if (!known)
		return fail_memory(error);
	*known = number;
	plane->is_named |= environment_is_named_by(name);
	return 0;
}

int plane_environment_learn_stat(struct plane_environment *plane, struct text stat,
				 struct error *error)
{
	struct wire_field reference = field_of(stat, XSTAT_REFERENCE);

	if (!reference.tag || !plane_environment_is_stat(plane, SUBJECT_JOB, stat))
		return 0;
	return map_insert(&plane->referenced, reference.value) ? 0 : fail_memory(error);
}

struct text plane_environment_key(const struct plane_environment *plane, struct text stat)
{
	return text_of_id(plane, field_of(stat, XSTAT_METADATA_ID).value);
}

bool plane_environment_is_stat(const struct plane_environment *plane, enum subject subject,
			       struct text stat)
{
	struct text key = plane_environment_key(plane, stat);
	struct wire wire = wire_over(stat);

	for (struct wire_field field; wire_next(&wire, &field);) {
		if (field.tag == XSTAT_REFERENCE)
			field.bytes = text_of_id(plane, field.value);
		else if (field.tag != XSTAT_STRING && field.tag != XSTAT_BYTES)
			continue;
		if (environment_is_value(subject, key, field.bytes))
			return true;
	}
	return false;
}

bool plane_environment_is_entry(const struct plane_environment *plane, struct text entry)
{
	return map_find(&plane->referenced, field_of(entry, XENTRY_KEY).value) ||
	       (plane->is_named && environment_is_in_text(name_of_entry(entry)));
}
