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
			break;
		case XSTAT_REFERENCE:
			arg->type = ARG_STRING;
			arg->text = plane_entry(plane, &plane->stats, field.value)->name;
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

bool stat_add_mark(const struct plane *plane, struct text stat, unsigned *marks)
{
	const struct entry *key;
	struct arg arg;
	uint64_t value = 0;
	int status = decode(plane, stat, &arg, &key);

	if (key->marks != MARK_EAGER || (status > 0 && arg_to_u64(&arg, &value) && value))
		*marks |= key->marks;
	return status >= 0;
}

static int visit_stats(const struct plane *plane, struct text message, bool shared,
		       arg_visitor *visit, void *context)
{
	struct wire wire = wire_over(message);
	struct wire_field field;
	const struct entry *key;
	struct arg arg;
	int status = 0;

	while (!status && wire_next(&wire, &field)) {
		if (field.tag != (shared ? XMETADATA_STAT : XEVENT_STAT) ||
		    decode(plane, field.bytes, &arg, &key) <= 0 ||
		    (shared && stat_is_category(&arg)))
			continue;
		arg.shared = shared;
		status = visit(context, &arg);
	}
	return status;
}

struct op_watch {
	arg_visitor *visit;
	void *context;
	bool has_op;
};

static int watch_for_op(void *context, const struct arg *arg)
{
	struct op_watch *watch = context;

	watch->has_op |= text_is(arg->key, "framework_op");
	return watch->visit(watch->context, arg);
}

int xplane_each_arg(const struct event *event, arg_visitor *visit, void *context)
{
	const struct entry *entry = event->source;
	int status = 0;

	if (entry->long_name.data)
		status = visit(context, &(struct arg){ .key = TEXT("long_name"),
						       .type = ARG_STRING,
						       .shared = true,
						       .text = entry->long_name });
	if (!status)
		status = visit_stats(entry->plane, entry->message, true, visit, context);
	/* Here `args` is the op that the event's program gives it. A copy's own word outranks it.
	 */
	if (status || !event->args.size)
		return status ? status
			      : visit_stats(entry->plane, event->raw, false, visit, context);

	struct op_watch watch = { visit, context, false };

	status = visit_stats(entry->plane, event->raw, false, watch_for_op, &watch);
	if (status || watch.has_op)
		return status;
	return visit(context, &(struct arg){ .key = TEXT("framework_op"),
					     .type = ARG_STRING,
					     .text = event->args });
}
