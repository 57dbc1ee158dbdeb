#include "cli/script.h"

#include <string.h>

static bool starts(const char *word, const char *prefix)
{
	return !strncmp(word, prefix, strlen(prefix));
}

/* In what comes before any '='. */
static void replace_in_name(char *name, char from, char to)
{
	for (; *name && *name != '='; name++)
		if (*name == from)
			*name = to;
}

static bool is_device_setting(const char *word)
{
	return (starts(word, "--tpu") || starts(word, "--gpu")) &&
	       (word[5] == '_' || word[5] == '-');
}

void script_respell(struct words *line, int argc, char **argv)
{
	for (int i = 0; i < argc; i++) {
		const char *word = argv[i];

		if (!is_device_setting(word)) {
			char *copy = words_add(line, "%s", word);

			if (starts(copy, "--"))
				replace_in_name(copy, '_', '-');
			continue;
		}

		const char *joint = strchr(word, '=') ? "" : "=";
		const char *value = "";

		if (*joint)
			value = i + 1 < argc && argv[i + 1][0] != '-' ? argv[++i] : "true";
		replace_in_name(words_add(line, "--set=%s%s%s", word + 2, joint, value) +
					strlen("--set="),
				'-', '_');
	}
}

static const char *without_scheme(const char *address)
{
	return starts(address, "grpc://") ? address + strlen("grpc://") : address;
}

static void add_on_host(struct words *targets, const char *host, const char *port)
{
	const char *first_colon = strchr(host, ':');

	if (*host != '[' && first_colon != strrchr(host, ':'))
		words_add(targets, "[%s]:%s", host, port);
	else if (*host == '[' ? strstr(host, "]:") : first_colon)
		words_add(targets, "%s", host);
	else
		words_add(targets, "%s:%s", host, port);
}

void script_add_targets(struct words *targets, const char *operands, const char *hosts)
{
	struct words given = { 0 };
	struct words names = { 0 };

	words_add_list(&given, operands);
	words_add_list(&names, hosts);
	for (size_t i = 0; i < given.count; i++) {
		const char *word = given.items[i];
		bool is_port = *word && !word[strspn(word, "0123456789")];

		if (!is_port)
			words_add(targets, "%s", without_scheme(word));
		for (size_t j = 0; is_port && j < names.count; j++)
			add_on_host(targets, without_scheme(names.items[j]), word);
	}
	words_release(&given);
	words_release(&names);
}
