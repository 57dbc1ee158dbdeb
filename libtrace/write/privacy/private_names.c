#include "write/privacy/private_names.h"

#include "base/platform.h"
#include "trace/sink.h"
#include "write/privacy/words.h"

enum {
	/* Longer names are rare enough to be known in any case, and beside digits. */
	SHORT_NAME_MAX = 4
};

enum privacy {
	PUBLIC,
	PRIVATE_VALUE,
	PRIVATE_NAMES,
};

void private_names_release(struct private_names *names)
{
	names_release(&names->values);
	names_release(&names->names);
}

static enum privacy privacy_of(struct text key)
{
	if (word_is_listed(key, TEXT("host hosts hostname host_name hostnames user username "
				     "user_name logname master_addr")))
		return PRIVATE_NAMES;
	return word_is_listed(key, TEXT("cwd cmdline command_line uuid")) ? PRIVATE_VALUE : PUBLIC;
}

bool key_is_private(struct text key)
{
	return privacy_of(key) != PUBLIC;
}

/* Schedulers have many more spellings, as in tw_user and SLURMD_NODENAME. */
static enum privacy privacy_in_header(struct text key)
{
	struct text rest = key;
	struct text last = TEXT("");
	struct text before = TEXT("");

	for (struct text word; key_next_word(&rest, &word); last = word)
		before = last;
	if (word_is_listed(last, TEXT("host hosts hostname hostnames nodename nodelist fqdn user "
				      "users username login owner")) ||
	    (word_is_listed(last, TEXT("name")) &&
	     word_is_listed(before, TEXT("host user node machine computer"))) ||
	    word_is_listed(key, TEXT("node machine")))
		return PRIVATE_NAMES;
	return privacy_of(key);
}

/* It tells of nobody, and traces use it for other things, which tools must still find. */
static bool is_common_word(struct text word)
{
	return word_is_listed(
		word,
		TEXT("true false none null unknown default local localhost host user node worker "
		     "master main server client job task rank device gpu cpu tpu cuda xla hlo tf jax "
		     "torch aten nccl python kernel stream thread process runtime driver trace "
		     "profiler memory op step train model models data shared work workspace forward "
		     "backward name args cat ph ts dur pid tid id"));
}

static bool is_short(struct text name)
{
	return name.size <= SHORT_NAME_MAX;
}

static struct text as_stored(struct text name, char room[static PRIVATE_NAME_MAX])
{
	if (is_short(name))
		return name;
	for (size_t i = 0; i < name.size; i++)
		room[i] = (char)(byte_is_upper(name.data[i]) ? name.data[i] | 0x20 : name.data[i]);
	return (struct text){ room, name.size };
}

static int learn_name(struct private_names *names, struct text name)
{
	char room[PRIVATE_NAME_MAX];
	uint64_t number;
	uint32_t id;

	if (name.size < 2 || name.size > PRIVATE_NAME_MAX || text_to_u64(name, &number) ||
	    name.data[0] == '<' || text_ends(name, "\\") || is_common_word(name))
		return 0;
	names->has_initial[(unsigned char)name.data[0] | 0x20] = true;
	names->has_size[name.size] = true;
	if (name.size > names->longest)
		names->longest = name.size;
	return names_intern(&names->names, as_stored(name, room), &id, names->error) < 0 ? -1 : 0;
}

static struct text up_to_any(struct text text, const char *ends)
{
	size_t size = 0;

	/* \u and four digits are a letter of the name. */
	while (size < text.size &&
	       (!strchr(ends, text.data[size]) || text_starts(text_from(text, size), "\\u")))
		size++;
	return (struct text){ text.data, size };
}

/* As in "ada@node7.example.org:22,node8". A host also goes by its name without the domain. */
static int learn_parts(struct private_names *names, struct text value)
{
	while (value.size) {
		struct text part = up_to_any(value, "@:,;/\\ []()");

		if (learn_name(names, part) < 0 || learn_name(names, up_to_any(part, ".")) < 0)
			return -1;
		value = text_from(value, part.size + 1);
	}
	return 0;
}

static int learn_after(struct private_names *names, struct text text, const char *sign)
{
	for (const char *at; (at = text_find(text, sign));) {
		text = text_between(at + strlen(sign), text_end(text));

		struct text rest = text;

		if (!text_ends(text_of(sign), "_")) {
			while (text_starts(rest, "\\") || text_starts(rest, "/"))
				rest = text_from(rest, 1);
			if (rest.data == text.data)
				continue;
		}
		if (rest.size > PRIVATE_NAME_MAX)
			rest.size = PRIVATE_NAME_MAX;
		if (learn_name(names, up_to_any(rest, "/\\\"'()[]{}<>,;: \t\n")) < 0)
			return -1;
	}
	return 0;
}

/* Directories that are named after their user. */
static int learn_homes(struct private_names *names, struct text text)
{
	static const char *const signs[] = { "/home", "/Users", "/users", "\\Users",
					     "/torchinductor_" };

	if (!text_find(text, "/") && !text_find(text, "\\"))
		return 0;
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (learn_after(names, text, signs[i]) < 0)
			return -1;
	return 0;
}

static struct text before_last(struct text text, char byte)
{
	const char *at = find_last_byte(text.data, byte, text.size);

	return at ? text_between(text.data, at) : TEXT("");
}

/* HOST_PID.TIME.pt.trace.json and plugins/profile/RUN/HOST.xplane.pb */
static int learn_file_name(struct private_names *names, struct text path)
{
	struct text directory = before_last(path, '/');
	struct text name = text_from(path, directory.size + (directory.size > 0));
	const char *end = text_find(name, ".pt.trace.json");
	uint64_t number;

	if (end) {
		struct text worker = before_last(text_between(name.data, end), '.');
		struct text host = before_last(worker, '_');

		return text_to_u64(text_from(worker, host.size + 1), &number)
			       ? learn_parts(names, host)
			       : 0;
	}
	end = text_find(name, ".xplane.pb");
	if (!end)
		end = text_find(name, ".trace.json");
	return end && text_ends(before_last(directory, '/'), "plugins/profile")
		       ? learn_parts(names, text_between(name.data, end))
		       : 0;
}

static int learn_string(struct private_names *names, enum privacy privacy, struct text value)
{
	uint32_t id;

	if (privacy != PUBLIC && names_intern(&names->values, value, &id, names->error) < 0)
		return -1;
	if (privacy == PRIVATE_NAMES && learn_parts(names, value) < 0)
		return -1;
	if (privacy == PRIVATE_VALUE && learn_name(names, value) < 0)
		return -1;
	/* An environment may be one string, or a list of them. */
	for (struct text rest = value; text_find(rest, "=");) {
		struct text key = up_to_any(rest, "=");
		size_t start = key.size;

		while (start && (byte_is_upper(key.data[start - 1]) || key.data[start - 1] == '_'))
			start--;
		rest = text_from(rest, key.size + 1);
		if (privacy_in_header(text_from(key, start)) == PRIVATE_NAMES &&
		    learn_parts(names, up_to_any(rest, "=;\\ \n")) < 0)
			return -1;
	}
	return learn_homes(names, value);
}

/* The strings of a list belong to the key before it. */
static int learn_json(struct private_names *names, struct text key, struct text json,
		      enum privacy (*judge)(struct text key))
{
	for (const char *quote; (quote = text_find(json, "\""));) {
		size_t size = json_string_size(text_between(quote, text_end(json)));
		struct text content = { quote + 1, size > 2 ? size - 2 : 0 };

		if (text_find(text_between(json.data, quote), "}"))
			key = TEXT("");
		json = text_between(quote + size, text_end(json));
		while (json.size && (unsigned char)json.data[0] <= ' ')
			json = text_from(json, 1);
		if (text_starts(json, ":"))
			key = content;
		else if (learn_string(names, judge(key), content) < 0)
			return -1;
	}
	return 0;
}

static int learn_value(struct private_names *names, const struct arg *arg,
		       enum privacy (*judge)(struct text key))
{
	if (arg->type == ARG_JSON)
		return learn_json(names, arg->key, arg->text, judge);
	return arg->type == ARG_STRING ? learn_string(names, judge(arg->key), arg->text) : 0;
}

static int learn_header(void *context, const struct process *process, const struct arg *arg)
{
	(void)process;
	if (arg->type == ARG_JSON && text_is(arg->key, "traceName") &&
	    learn_file_name(context, text_from(arg->text, 1)) < 0)
		return -1;
	return learn_value(context, arg, privacy_in_header);
}

static int learn_arg(void *context, const struct arg *arg)
{
	return learn_value(context, arg, privacy_of);
}

static int learn_event(void *context, const struct event *event)
{
	/* JSON is scrubbed as it is spelt. */
	if (trace_format_is(event->trace, FORMAT_HAS_JSON_RECORDS))
		return learn_json(context, TEXT(""), event->raw,
				  event->kind == KIND_METADATA ? privacy_in_header : privacy_of);
	return learn_homes(context, event->name) < 0 ? -1
						     : event_each_arg(event, learn_arg, context);
}

/* XProf calls a process "myhost /device:GPU:0". */
static int learn_process(struct private_names *names, struct text name)
{
	struct text host = up_to_any(name, " ");
	struct text rest = text_from(name, host.size);

	return text_starts(rest, " /host:") || text_starts(rest, " /device:")
		       ? learn_parts(names, host)
		       : 0;
}

int private_names_learn(struct private_names *names, struct trace *trace)
{
	struct sink sink = { .context = names,
			     .kinds = KINDS_ALL,
			     .reads_args = true,
			     .again = true,
			     .event = learn_event,
			     .header = learn_header };

	if (trace_scan(trace, &sink) < 0)
		return -1;
	for (size_t i = 0; i < trace->processes.count; i++)
		if (learn_process(names, trace->processes.items[i]->name) < 0)
			return -1;
	return learn_file_name(names, text_of(trace->path));
}

static bool is_inside_word(char before, char after)
{
	return (byte_is_letter(before) || byte_is_digit(before)) &&
	       (byte_is_letter(after) || byte_is_digit(after));
}

bool private_name_has_edge(char before, char after)
{
	return !is_inside_word(before, after) || byte_is_digit(before) != byte_is_digit(after);
}

static bool is_only_letters(struct text name)
{
	for (size_t i = 0; i < name.size; i++)
		if (!byte_is_letter(name.data[i]))
			return false;
	return true;
}

size_t private_name_at(const struct private_names *names, struct text text, size_t at, bool is_code)
{
	char room[PRIVATE_NAME_MAX];
	size_t size = text.size - at < names->longest ? text.size - at : names->longest;
	uint32_t id;

	if (!names->has_initial[(unsigned char)text.data[at] | 0x20])
		return 0;
	for (; size; size--) {
		struct text name = { text.data + at, size };
		char after = (char)(at + size < text.size ? text.data[at + size] : ' ');

		if (!names->has_size[size] || !private_name_has_edge(name.data[size - 1], after))
			continue;
		if (is_short(name) && (is_inside_word(name.data[size - 1], after) ||
				       (at && is_inside_word(name.data[-1], name.data[0])) ||
				       (is_code && is_only_letters(name))))
			continue;
		if (names_find(&names->names, as_stored(name, room), &id))
			return size;
	}
	return 0;
}
