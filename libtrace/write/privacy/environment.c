#include "write/privacy/environment.h"

#include "trace/trace.h"
#include "write/privacy/words.h"

enum {
	/* The readers allow less. */
	DEPTH_MAX = 512
};

/* Names that are followed by a value, as in A=b, "A": b and ('A', b). */
struct variables {
	bool any;
	bool leads; /* the first word is one */
	bool has_telling;
};

struct pruner {
	struct text rest;
	struct buffer *out;
	unsigned depth;
};

struct visit {
	enum subject subject;
	arg_visitor *visit;
	void *context;
	struct error *error;
};

/* Every event is asked, so this goes by the rarest letter. */
static bool has_env_ending_in(struct text text, char last)
{
	text = (struct text){ text.data + 2, text.size - 2 };
	for (const char *at; text.size && (at = memchr(text.data, last, text.size));) {
		if ((at[-1] | 0x20) == 'n' && (at[-2] | 0x20) == 'e')
			return true;
		text = text_between(at + 1, text_end(text));
	}
	return false;
}

bool may_name_environment(struct text text)
{
	return text.size > 2 && (has_env_ending_in(text, 'v') || has_env_ending_in(text, 'V'));
}

bool environment_is_named_by(struct text key)
{
	if (!may_name_environment(key))
		return false;
	for (struct text word; key_next_word(&key, &word);)
		if (word_is_listed(word, TEXT("env envs envp envvar envvars environ environment "
					      "environments printenv")))
			return true;
	return false;
}

static bool is_in_capitals(struct text name)
{
	for (size_t i = 0; i < name.size; i++)
		if (!byte_is_upper(name.data[i]) && !byte_is_digit(name.data[i]) &&
		    name.data[i] != '_')
			return false;
	return name.size > 1 && byte_is_upper(name.data[0]);
}

/* A name that only an environment has. */
static bool is_telling(struct text name)
{
	return is_in_capitals(name) &&
	       (word_is_listed(name, TEXT("PATH HOME USER LOGNAME HOSTNAME PWD OLDPWD SHELL SHLVL "
					  "LANG TERM MAIL TMPDIR PYTHONPATH LD_LIBRARY_PATH "
					  "TOKEN SECRET PASSWORD")) ||
		text_ends(name, "_TOKEN") || text_ends(name, "_KEY") ||
		text_ends(name, "_SECRET") || text_ends(name, "_PASSWORD"));
}

/* Kineto's INFO and ERROR are in capitals too. */
static bool is_variable(struct text name)
{
	return is_telling(name) || (is_in_capitals(name) && text_find(name, "_"));
}

static bool begins_value(struct text rest)
{
	while (text_starts(rest, "\\"))
		rest = text_from(rest, 1);
	if (!text_starts(rest, "\"") && !text_starts(rest, "'"))
		return text_starts(rest, "=") || text_starts(rest, ": ");
	rest = text_from(rest, 1);
	while (text_starts(rest, " "))
		rest = text_from(rest, 1);
	return text_starts(rest, ":") || text_starts(rest, ",");
}

static struct variables find_variables(struct text text)
{
	struct variables found = { 0 };
	bool is_first = true;

	while (text.size) {
		struct text word = { text.data, 0 };

		while (word.size < text.size && byte_is_of_identifier(text.data[word.size]))
			word.size++;
		if (!word.size) {
			/* The letters of an escape are no part of the word after it. */
			text = text_from(text, text_starts(text, "\\u") ? 6
					       : text.data[0] == '\\'   ? 2
									: 1);
			continue;
		}
		text = text_from(text, word.size);
		if (is_in_capitals(word) && begins_value(text)) {
			found.any = true;
			found.leads |= is_first && (is_variable(word) || text_starts(text, "="));
			found.has_telling |= is_telling(word);
		}
		is_first = false;
	}
	return found;
}

bool environment_is_in_text(struct text text)
{
	struct variables found = find_variables(text);

	return found.leads || found.has_telling || (found.any && environment_is_named_by(text));
}

/* As in "job_environment": "prod". */
static bool names_a_setting(struct text key, struct text value)
{
	struct text last = TEXT("");
	size_t words = 0;

	for (; key_next_word(&key, &last); words++)
		continue;
	for (size_t i = 0; i < value.size; i++)
		if (!byte_is_of_identifier(value.data[i]))
			return false;
	return words > 1 && environment_is_named_by(last);
}

bool environment_is_value(enum subject subject, struct text key, struct text value)
{
	if (subject == SUBJECT_EVENT)
		return environment_is_named_by(key) && find_variables(value).any;
	if (environment_is_named_by(key))
		return !names_a_setting(key, value);
	/* A process may be named by its command line, and its name is not ours to take. */
	return is_variable(key) ||
	       (!word_is_listed(key, TEXT("name labels")) && environment_is_in_text(value));
}

static struct text take(struct pruner *pruner, size_t size)
{
	struct text taken = { pruner->rest.data,
			      size < pruner->rest.size ? size : pruner->rest.size };

	buffer_add_text(pruner->out, taken);
	pruner->rest = text_from(pruner->rest, size);
	return taken;
}

static bool is_at(const struct pruner *pruner, const char *bytes)
{
	return pruner->rest.size && pruner->rest.data[0] && strchr(bytes, pruner->rest.data[0]);
}

static void take_all(struct pruner *pruner, const char *bytes)
{
	while (is_at(pruner, bytes))
		take(pruner, 1);
}

static struct text take_string(struct pruner *pruner)
{
	struct text string = take(pruner, json_string_size(pruner->rest));

	return (struct text){ string.data + 1, string.size > 2 ? string.size - 2 : 0 };
}

static bool prune_value(struct pruner *pruner, enum subject subject, struct text key);

/* Copies an object or array but for the items that must go. True if it has a telling key. */
/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it */
static bool prune_items(struct pruner *pruner, enum subject subject)
{
	bool is_object = take(pruner, 1).data[0] == '{';
	bool has_telling_key = false;
	bool has_items = false;

	while (pruner->rest.size && !is_at(pruner, "}]")) {
		size_t start = pruner->out->size;
		struct text key = TEXT("");

		if (is_at(pruner, ",") && !has_items)
			pruner->rest = text_from(pruner->rest, 1);
		take_all(pruner, ", \t\r\n");
		if (is_at(pruner, "}]"))
			break;
		if (is_object)
			key = take_string(pruner);
		take_all(pruner, ": \t\r\n");
		has_telling_key |= is_telling(key);
		if (prune_value(pruner, subject, key))
			has_items = true;
		else
			pruner->out->size = start;
		take_all(pruner, " \t\r\n");
	}
	take(pruner, 1);
	return has_telling_key;
}

/* Copies the next value, and says whether it may stay. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool prune_value(struct pruner *pruner, enum subject subject, struct text key)
{
	const char *start = pruner->rest.data;

	if (is_at(pruner, "\""))
		return !environment_is_value(subject, key, take_string(pruner));
	if (!is_at(pruner, "{[") || pruner->depth == DEPTH_MAX) {
		do
			take(pruner, 1);
		while (pruner->rest.size && !is_at(pruner, ",}]"));
		return pruner->depth < DEPTH_MAX;
	}
	pruner->depth++;

	bool has_telling_key = prune_items(pruner, subject);

	pruner->depth--;
	if (subject == SUBJECT_EVENT)
		return !environment_is_value(subject, key, text_between(start, pruner->rest.data));
	/* The arguments of metadata are judged one by one, as they are when they are visited. */
	return !environment_is_named_by(key) && (!has_telling_key || text_is(key, "args"));
}

int copied_arg(enum subject subject, const struct arg *arg, arg_visitor *visit, void *context,
	       struct error *error)
{
	if (arg->type == ARG_STRING || arg->type == ARG_BYTES)
		return environment_is_value(subject, arg->key, arg->text) ? 0 : visit(context, arg);
	if (arg->type != ARG_JSON)
		return visit(context, arg);
	if (subject == SUBJECT_EVENT && !may_name_environment(arg->key) &&
	    !may_name_environment(arg->text))
		return visit(context, arg);

	struct buffer room = { 0 };
	struct pruner pruner = { arg->text, &room, 0 };
	struct arg pruned = *arg;
	int status = 0;

	/* VizTracer's viewer shows the program's source, which may well speak of variables. */
	if (prune_value(&pruner, text_is(arg->key, "file_info") ? SUBJECT_EVENT : subject,
			arg->key)) {
		buffer_string(&room);
		pruned.text = buffer_text(&room);
		status = room.failed ? fail_memory(error) : visit(context, &pruned);
	}
	buffer_release(&room);
	return status;
}

static enum subject subject_of(const struct event *event)
{
	return event->kind == KIND_METADATA ? SUBJECT_JOB : SUBJECT_EVENT;
}

static bool is_environment_record(const struct event *event)
{
	return event->kind == KIND_METADATA && environment_is_named_by(event->name);
}

static int visit_copied(void *context, const struct arg *arg)
{
	const struct visit *visit = context;

	return copied_arg(visit->subject, arg, visit->visit, visit->context, visit->error);
}

int copied_each_arg(const struct event *event, arg_visitor *visit, void *context)
{
	struct visit state = { subject_of(event), visit, context, event->trace->error };

	return is_environment_record(event) ? 0 : event_each_arg(event, visit_copied, &state);
}

int copied_each_extra(const struct event *event, arg_visitor *visit, void *context)
{
	struct visit state = { subject_of(event), visit, context, event->trace->error };

	return event_each_extra(event, visit_copied, &state);
}

struct text copied_record(const struct event *event, struct text record, struct buffer *room)
{
	struct pruner pruner = { record, room, 0 };

	if (!record.size || (event->kind != KIND_METADATA && !may_name_environment(record)))
		return record;
	room->size = 0;
	if (is_environment_record(event) && event->args.size) {
		buffer_add_text(room, text_between(record.data, event->args.data));
		buffer_add_string(room, "{}");
		buffer_add_text(room, text_between(text_end(event->args), text_end(record)));
	} else {
		prune_items(&pruner, subject_of(event));
	}
	return buffer_text(room);
}
