#include "read/foreign.h"

#include "base/array.h"

#define NSIGHT_HINT "which only Nsight reads; record with torch.profiler or jax.profiler instead"
#define UTF16 "UTF-16 text: convert it with 'iconv -f UTF-16 -t UTF-8'"
#define UTF32 "UTF-32 text: convert it with 'iconv -f UTF-32 -t UTF-8'"
#define WEB_PAGE "an HTML page, not a trace: download the raw file"

static const struct {
	struct text magic;
	const char *what;
} signatures[] = {
	{ TEXT_INIT("version https://git-lfs"),
	  "a Git LFS pointer, not a trace: run 'git lfs pull'" },
	{ TEXT_INIT("/annex/objects/"), "a git-annex pointer, not a trace: run 'git annex get'" },
	{ TEXT_INIT("NVIDIA Tegra Profiler Report"), "an Nsight Systems report, " NSIGHT_HINT },
	{ TEXT_INIT("NVR\0"), "an Nsight Compute report, " NSIGHT_HINT },
	{ TEXT_INIT("SQLite format 3\0"),
	  "an SQLite database, such as an Nsight Systems or rocprof export, not a trace: query it with sqlite3" },
	{ TEXT_INIT("\x83\xAF\x70\xD1\x0D\x88\x4A\x3F"),
	  "a Riegeli file, which is not supported: record a plain .xplane.pb, without continuous profiling" },
	{ TEXT_INIT("\xFF\xFE\0\0"), UTF32 },
	{ TEXT_INIT("\0\0\xFE\xFF"), UTF32 },
	{ TEXT_INIT("\xFF\xFE"), UTF16 },
	{ TEXT_INIT("\xFE\xFF"), UTF16 },
	{ TEXT_INIT("7z\xBC\xAF\x27\x1C"), "a 7-Zip archive: extract it first" },
	{ TEXT_INIT("Rar!\x1A\x07"), "a RAR archive: extract it first" },
};

static const char *identify(struct text head)
{
	for (size_t i = 0; i < COUNT_OF(signatures); i++) {
		struct text magic = signatures[i].magic;

		if (head.size >= magic.size && !memcmp(head.data, magic.data, magic.size))
			return signatures[i].what;
	}
	return NULL;
}

bool foreign_is_known(struct text head)
{
	return identify(head);
}

void foreign_describe(const struct found *file, struct buffer *out)
{
	struct text head = stream_head(file->stream);
	const char *what = identify(head);

	if (!head.size)
		what = "it is empty";
	buffer_add_string(out, what ? what : "not a trace");
}
