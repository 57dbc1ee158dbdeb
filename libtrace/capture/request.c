#include "capture/request.h"

#include <strings.h>

#include "base/array.h"

#define EVENTS_MAX 1000000

struct setting {
	Profiler__NamedSetting named;
	Profiler__Setting value;
};

static char *copy_text(struct request *request, struct text text)
{
	return (char *)arena_copy(&request->arena, text).data;
}

static bool parse_flag(const char *word, protobuf_c_boolean *flag)
{
	static const char *const words[] = { "false", "true", "f", "t", "no", "yes", "n", "y" };

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (!strcasecmp(word, words[i])) {
			*flag = i % 2 == 1;
			return true;
		}
	}
	return false;
}

static uint32_t *find_level(Profiler__Options *options, struct text key)
{
	if (text_is(key, "host_tracer_level"))
		return &options->host_tracer_level;
	if (text_is(key, "device_tracer_level"))
		return &options->device_tracer_level;
	return text_is(key, "python_tracer_level") ? &options->python_tracer_level : NULL;
}

static protobuf_c_boolean *find_flag(Profiler__Options *options, struct text key)
{
	if (text_is(key, "enable_hlo_proto"))
		return &options->enable_hlo_proto;
	return text_is(key, "include_dataset_ops") ? &options->include_dataset_ops : NULL;
}

/* The server's tracers read these by name, and each expects one type. */
static int add_advanced(struct request *request, struct text key, const char *word,
			struct error *error)
{
	struct setting *setting = arena_alloc(&request->arena, sizeof(*setting));
	char *key_copy = copy_text(request, key);
	char *word_copy = copy_text(request, text_of(word));
	Profiler__Options *options = &request->options;

	if (!setting || !key_copy || !word_copy)
		return fail_memory(error);
	*setting = (struct setting){ PROFILER__NAMED_SETTING__INIT, PROFILER__SETTING__INIT };
	setting->named.key = key_copy;
	setting->named.value = &setting->value;
	if (parse_flag(word, &setting->value.flag)) {
		setting->value.value_case = PROFILER__SETTING__VALUE_FLAG;
	} else if (text_to_i64(text_of(word), &setting->value.number)) {
		setting->value.value_case = PROFILER__SETTING__VALUE_NUMBER;
	} else {
		setting->value.value_case = PROFILER__SETTING__VALUE_TEXT;
		setting->value.text = word_copy;
	}
	options->advanced_configuration[options->n_advanced_configuration++] = &setting->named;
	return 0;
}

static int apply_setting(struct request *request, const char *setting, struct error *error)
{
	const char *equals = strchr(setting, '=');

	if (!equals || equals == setting)
		return fail_usage(error, "the setting '%s' is not KEY=VALUE", setting);

	struct text key = text_between(setting, equals);
	const char *word = equals + 1;
	uint32_t *level = find_level(&request->options, key);
	protobuf_c_boolean *flag = find_flag(&request->options, key);
	uint64_t number;

	if (level) {
		if (!text_to_u64(text_of(word), &number) || number > UINT32_MAX)
			return fail_usage(error, "%.*s takes a level such as 0 or 1, not '%s'",
					  TEXT_ARGS(key), word);
		*level = (uint32_t)number;
		return 0;
	}
	if (flag && !parse_flag(word, flag))
		return fail_usage(error, "%.*s takes true or false, not '%s'", TEXT_ARGS(key),
				  word);
	return flag ? 0 : add_advanced(request, key, word, error);
}

int request_init(struct request *request, const struct mltrace_collect_options *options,
		 struct error *error)
{
	static const char *const tools[] = { "xplane.pb" };

	*request =
		(struct request){ PROFILER__PROFILE_REQUEST__INIT, PROFILER__OPTIONS__INIT, { 0 } };
	request->message.duration_ms = options->duration_ms;
	request->message.max_events = EVENTS_MAX;
	request->message.tools = (char **)tools;
	request->message.n_tools = COUNT_OF(tools);
	request->message.opts = &request->options;

	request->options.version = 1;
	request->options.duration_ms = options->duration_ms;
	request->options.host_tracer_level = 2;
	request->options.device_tracer_level = 1;
	request->options.python_tracer_level = 1;
	request->options.include_dataset_ops = true;
	request->options.enable_hlo_proto = true;
	request->options.advanced_configuration =
		arena_alloc(&request->arena, (options->setting_count + 1) * sizeof(void *));
	if (!request->options.advanced_configuration)
		return fail_memory(error);
	for (size_t i = 0; i < options->setting_count; i++)
		if (apply_setting(request, options->settings[i], error) < 0)
			return -1;
	return 0;
}

void request_release(struct request *request)
{
	arena_release(&request->arena);
}
