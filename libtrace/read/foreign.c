#include "read/foreign.h"

#include <sys/stat.h>

#include "base/array.h"
#include "base/utf8.h"
#include "input/listing.h"
#include "read/format.h"

#define MANGLED "a binary trace that was changed as if it were text: copy it again, in binary mode"
#define UTF16 "UTF-16 text: convert it with 'iconv -f UTF-16 -t UTF-8'"
#define UTF32 "UTF-32 text: convert it with 'iconv -f UTF-32 -t UTF-8'"
#define PROTON                                                                                     \
	"a profile of Triton's Proton, a hatchet tree of totals and not a trace: read it with proton-viewer"
#define EXECUTION_TRACE                                                                            \
	"a PyTorch execution trace (Chakra), which has no times, not a trace of events: name the file of export_chrome_trace()"
#define MEMORY_TIMELINE                                                                            \
	"lists of numbers, such as PyTorch's memory timeline, not a trace: name the file of export_chrome_trace()"

static const struct {
	struct text magic;
	const char *what;
} signatures[] = {
	{ TEXT_INIT("version https://git-lfs"),
	  "a Git LFS pointer, not a trace: run 'git lfs pull'" },
	{ TEXT_INIT("/annex/objects/"), "a git-annex pointer, not a trace: run 'git annex get'" },
	{ TEXT_INIT("NVR\0"),
	  "an Nsight Compute report, which only Nsight Compute reads: record a timeline with nsys instead" },
	{ TEXT_INIT("\x83\xAF\x70\xD1\x0D\x88\x4A\x3F"),
	  "a Riegeli file, which is not supported: record a plain .xplane.pb, without continuous profiling" },
	{ TEXT_INIT("\xFF\xFE\0\0"), UTF32 },
	{ TEXT_INIT("\0\0\xFE\xFF"), UTF32 },
	{ TEXT_INIT("\xFF\xFE"), UTF16 },
	{ TEXT_INIT("\xFE\xFF"), UTF16 },
	{ TEXT_INIT("7z\xBC\xAF\x27\x1C"), "a 7-Zip archive: extract it first" },
	{ TEXT_INIT("\x80\x04\x95"), "a Python pickle, such as a memory snapshot, not a trace" },
	{ TEXT_INIT("PERFILE2"), "a recording of Linux perf, not a trace: use 'perf report'" },
	{ TEXT_INIT("PK\7\x08"), "a part of a split zip: join the parts with 'zip -s 0'" },
	{ TEXT_INIT("Rar!\x1A\x07"), "a RAR archive: extract it first" },
};

/* ASCII in UTF-16 with no byte order mark. */
static const char *identify_wide_text(struct text head)
{
	if (head.size < 4)
		return NULL;
	if (head.data[0] && strchr("{[", head.data[0]) && !head.data[1] && head.data[2] &&
	    !head.data[3])
		return "UTF-16 text: convert it with 'iconv -f UTF-16LE -t UTF-8'";
	if (!head.data[0] && head.data[1] && strchr("{[", head.data[1]) && !head.data[2] &&
	    head.data[3])
		return "UTF-16 text: convert it with 'iconv -f UTF-16BE -t UTF-8'";
	return NULL;
}

static bool is_markup(struct text head)
{
	while (head.size && head.data[0] && strchr(" \t\r\n" UTF8_BYTE_ORDER_MARK, head.data[0]))
		head = text_from(head, 1);
	return text_starts(head, "<!DOCTYPE") || text_starts(head, "<!doctype") ||
	       text_starts(head, "<html") || text_starts(head, "<HTML") ||
	       text_starts(head, "<?xml");
}

static bool opens_with_plane_name(struct text head)
{
	struct text start = { head.data, head.size < 64 ? head.size : 64 };

	return (text_starts(head, "\n") || text_starts(head, "\r\n")) &&
	       (text_find(start, "/host:") || text_find(start, "/device:"));
}

/* The numbers in an XPlane are not UTF-8, until a tool for text has replaced or recoded them. */
static bool is_mangled(struct text head)
{
	size_t recoded = 0;

	if (text_starts(head, "\x1F" UTF8_REPLACEMENT "\x08") ||
	    text_starts(head, "\x1F\xC2\x8B\x08"))
		return true;
	if (!opens_with_plane_name(head) || head.data[0] == '\r' || (signed char)head.data[1] >= 0)
		return false;
	while (head.size > 4) { /* the head may end within a character */
		uint32_t character = utf8_next(&head);

		if (character == UTF8_INVALID)
			return false;
		recoded += character >= 0x80;
	}
	return recoded >= 16;
}

/* Whether JSON begins with these tokens, whatever white space lies among them. */
static bool opens_with(struct text *json, const char *tokens)
{
	struct text rest = *json;

	for (;; rest = text_from(rest, 1), tokens++) {
		while (rest.size && rest.data[0] &&
		       strchr(" \t\r\n" UTF8_BYTE_ORDER_MARK, rest.data[0]))
			rest = text_from(rest, 1);
		if (!*tokens)
			break;
		if (!rest.size || rest.data[0] != *tokens)
			return false;
	}
	*json = rest;
	return true;
}

/* What profilers write beside their traces, or in place of one. */
static const char *identify_json(struct text head)
{
	uint64_t number;

	if (text_find(head, "\"traceEvents\"") || text_find(head, "\"ph\""))
		return NULL;
	if (opens_with(&head, "{\"schema\":\""))
		return text_find(head, "\"nodes\"") ? EXECUTION_TRACE : NULL;
	if (opens_with(&head, "[{"))
		return text_find(head, "\"frame\"") && text_find(head, "\"metrics\"") ? PROTON
										      : NULL;
	if (opens_with(&head, "[[") && (text_leading_u64(head, &number) ||
					opens_with(&head, "-1,") || opens_with(&head, "],[]")))
		return MEMORY_TIMELINE;
	return NULL;
}

static const char *identify(struct text head)
{
	for (size_t i = 0; i < COUNT_OF(signatures); i++) {
		struct text magic = signatures[i].magic;

		if (head.size >= magic.size && !memcmp(head.data, magic.data, magic.size))
			return signatures[i].what;
	}
	if (is_markup(head))
		return "an HTML or XML page, not a trace: if it was downloaded, fetch the raw file";

	const char *json = identify_json(head);

	if (json)
		return json;
	return is_mangled(head) ? MANGLED : identify_wide_text(head);
}

bool foreign_is_known(struct text head)
{
	return identify(head);
}

bool foreign_is_companion(struct text head)
{
	return identify_json(head);
}

/* For a file that no format took. */
static const char *guess(struct text head)
{
	struct text start = { head.data, head.size < 64 ? head.size : 64 };

	if (text_starts(head, SQLITE_MAGIC))
		return "an SQLite database, but not one of Nsight Systems, rocprofv3 or rpd; of rocprof v1, name results.json";
	if (text_starts(head, "\"Name\",\"Calls\"") || text_find(start, "\"KernelName\""))
		return "a table that rocprof derived, not a trace: name its results file, or its kernel_trace.csv";
	if (text_find(start, "brain.Event"))
		return "a TensorBoard event file, not a trace: name the log directory instead";
	if (opens_with_plane_name(head))
		return MANGLED;
	if ((text_find(head, "\"traceEvents\"") || text_find(head, "\"ph\":")) &&
	    !opens_with(&start, "{") && !opens_with(&start, "["))
		return "not a trace as it stands: remove the text, such as log lines, that comes before its JSON";
	return "not a trace: neither Chrome JSON with traceEvents, nor any other format in mltrace-formats(7)";
}

/* Where the user named the XPlane itself, so that no listing has looked beside it. */
static void find_json_beside(const struct found *file, struct buffer *path)
{
	struct stat status;
	const char *suffix = strstr(file->name, "xplane.pb");

	buffer_add_text(path, text_between(file->path, suffix));
	buffer_add_string(path, "trace.json.gz");
	if (stat(buffer_string(path), &status))
		path->size = 0;
}

static void describe_empty_xplane(const struct found *file, struct buffer *out)
{
	struct buffer json = { 0 };

	buffer_add_string(
		out,
		"it is empty, which is what the profiler leaves when an XPlane passes protobuf's limit of 2 GiB: record fewer steps");
	if (file->json_beside)
		buffer_printf(out, "; %s is read instead, and may lack events", file->json_beside);
	else if (!file->is_listed)
		find_json_beside(file, &json);
	if (json.size)
		buffer_printf(out, ", or read %s", buffer_string(&json));
	buffer_release(&json);
}

void foreign_describe(const struct found *file, struct buffer *out)
{
	struct text head = stream_head(file->stream);
	const char *compression = stream_compression(file->stream);
	const char *known = identify(head);

	if (known)
		buffer_add_string(out, known);
	else if (stream_ending(file->stream) == STREAM_BAD_CHECKSUM)
		buffer_add_string(out,
				  "the compressed data is corrupt, and no trace came out of it");
	else if (stream_ending(file->stream) == STREAM_CUT)
		buffer_add_string(out, "it is cut short before any of a trace could be unpacked");
	else if (head.size)
		buffer_add_string(out, guess(head));
	else if (name_is_xplane(file->name))
		describe_empty_xplane(file, out);
	else if (compression)
		buffer_printf(out, "it is empty once %s is undone: the profiler wrote nothing",
			      compression);
	else
		buffer_add_string(out, "it is empty");
}
