#include "read/xplane/stats.h"

#include "base/xplane_tags.h"

/* `*key` is the entry of the stat's name. */
static inline __attribute__((always_inline)) int decode(const struct plane *plane, struct text stat,
							struct arg *arg, const struct entry **key)
{
	struct wire wire = wire_over(stat);
	struct wire_field field;
	uint64_t id = 0;
	int has_value = 0;

	arg->text_number = NULL;

	/* The key nearly always comes first, and is small. */
	if (stat.size >= 2 && stat.data[0] == XSTAT_METADATA_ID && (signed char)stat.data[1] >= 0) {
		id = (uint64_t)stat.data[1];
		wire.at += 2;
	}
	while (wire_next(&wire, &field)) {
		switch (field.tag) {
		case XSTAT_METADATA_ID:
			id = field.value;
			continue;
		case XSTAT_DOUBLE:
		case XSTAT_UINT:
		case XSTAT_INT:
			arg->type = field.tag == XSTAT_INT    ? ARG_INT
				    : field.tag == XSTAT_UINT ? ARG_UINT
							      : ARG_DOUBLE;
			arg->natural = field.value;
			break;
		case XSTAT_STRING:
		case XSTAT_BYTES:
			arg->type = field.tag == XSTAT_STRING ? ARG_STRING : ARG_BYTES;
			arg->text = field.bytes;
			arg->text_number = NULL;
			break;
		case XSTAT_REFERENCE:
			*key = plane_entry(plane, &plane->stats, field.value);
			arg->type = ARG_STRING;
			arg->text = (*key)->name;
			arg->text_number = (*key)->number;
			break;
		default:
			continue;
		}
		has_value = 1;
	}
	*key = plane_entry(plane, &plane->stats, id);
	arg->key = (*key)->name;
	arg->shared = false;
	return wire.broken ? -1 : has_value;
}

int stat_decode(const struct plane *plane, struct text stat, struct arg *arg)
{
	const struct entry *key;

	return decode(plane, stat, arg, &key);
}

bool stat_add_traits(const struct plane *plane, struct text stat, unsigned *marks, uint64_t *facts)
{
	const struct entry *key;
	struct arg arg;
	uint64_t value = 0;
	int status = decode(plane, stat, &arg, &key);

	if (key->marks != MARK_EAGER || (status > 0 && arg_to_u64(&arg, &value) && value))
		*marks |= key->marks;
	*facts |= key->facts;
	return status >= 0;
}

/* Of a small stat: false unless all that follows its key is one short varint. */
static inline bool decode_small(const struct plane *plane, const unsigned char *at, size_t size,
				struct arg *arg)
{
	if (size < 6 ||
	    wire_varint_in_word(load_word((const char *)at + 5), &arg->natural) != size - 5)
		return false;
	arg->type = at[4] == XSTAT_INT ? ARG_INT : ARG_UINT;
	arg->key = plane->small_keys[at[3]]->name;
	arg->shared = false;
	arg->text_number = NULL;
	if (at[4] != XSTAT_REFERENCE)
		return at[4] == XSTAT_INT || at[4] == XSTAT_UINT;

	const struct entry *text = plane_entry(plane, &plane->stats, arg->natural);

	arg->type = ARG_STRING;
	arg->text = text->name;
	arg->text_number = text->number;
	return true;
}

static int visit_stats(const struct plane *plane, struct text message, bool shared,
		       arg_visitor *visit, void *context)
{
	struct wire wire = wire_over(message);
	struct wire_field field;
	const struct entry *key;
	struct arg arg;
	int status = 0;

	while (!status) {
		const unsigned char *at = (const unsigned char *)wire.at;
		size_t size = shared ? 0 : small_stat_size(at, wire.end);

		if (size && decode_small(plane, at, size, &arg)) {
			wire.at += size;
			status = visit(context, &arg);
			continue;
		}
		if (!wire_next(&wire, &field))
			break;
		if (field.tag != (shared ? XMETADATA_STAT : XEVENT_STAT) ||
		    decode(plane, field.bytes, &arg, &key) <= 0 ||
		    (shared && stat_is_category(&arg)))
			continue;
		arg.shared = shared;
		status = visit(context, &arg);
	}
	return status;
}

int xplane_each_arg(const struct event *event, arg_visitor *visit, void *context)
{
	const struct event_source *source = event->source;
	const struct entry *entry = source->entry;
	int status = 0;

	if (entry->long_name.data)
		status = visit(context, &(struct arg){ .key = TEXT("long_name"),
						       .type = ARG_STRING,
						       .shared = true,
						       .text = entry->long_name });
	if (!status && entry->has_stats)
		status = visit_stats(entry->plane, entry->message, true, visit, context);
	if (!status)
		status = visit_stats(entry->plane, event->raw, false, visit, context);
	if (status || !source->op)
		return status;
	return visit(context, &(struct arg){ .key = TEXT("framework_op"),
					     .type = ARG_STRING,
					     .text = source->op->op });
}

static void see_stat(struct decoding *decoding, const struct plane *plane, struct text stat)
{
	const struct entry *key;
	struct arg arg;

	if (decode(plane, stat, &arg, &key) > 0 && key->spelling)
		decoding_see(decoding, key->spelling, &arg);
}

static void see_own_stats(struct decoding *decoding, const struct plane *plane, struct text stats)
{
	struct wire wire = wire_over(stats);
	struct wire_field field;

	for (;;) {
		const unsigned char *at = (const unsigned char *)wire.at;

		for (size_t size; (size = small_stat_size(at, wire.end)); at += size) {
			struct arg arg;

			if (!(plane->small_facts[at[3]] & decoding->wanted))
				continue;

			if (!decode_small(plane, at, size, &arg))
				break;
			decoding_see(decoding, plane->small_keys[at[3]]->spelling, &arg);
		}
		wire.at = (const char *)at;
		if (!wire_next(&wire, &field))
			return;
		if (field.tag == XEVENT_STAT)
			see_stat(decoding, plane, field.bytes);
	}
}

static void see_shared_stats(struct decoding *decoding, const struct entry *entry)
{
	struct wire wire = wire_over(entry->message);
	struct wire_field field;

	while (wire_next(&wire, &field))
		if (field.tag == XMETADATA_STAT)
			see_stat(decoding, entry->plane, field.bytes);
}

int xplane_read_facts(struct facts *facts, const struct event *event, uint64_t wanted)
{
	const struct event_source *source = event->source;
	const struct entry *entry = source->entry;
	struct decoding decoding;

	if (wanted & FACTS_ARGS)
		return facts_from_args(facts, event, wanted);
	decoding_begin(&decoding, facts, event, wanted);
	if (source->op && (wanted & FACT(SCOPE))) {
		decoding_set_text(&decoding, FACT_SCOPE, source->op->op, &source->op->op_number);
		facts_set(facts, FACT_SCOPE_IS_CERTAIN, true);
	}
	if (entry->long_name.size && (decoding.wanted & entry->facts & FACT(TRANSFER)))
		decoding_see(&decoding, spelling_find(TEXT("long_name")),
			     &(struct arg){ .type = ARG_STRING, .text = entry->long_name });
	if (entry->facts & decoding.wanted)
		see_shared_stats(&decoding, entry);
	if (source->facts & decoding.wanted)
		see_own_stats(&decoding, entry->plane, source->stats);
	return decoding_end(&decoding);
}
