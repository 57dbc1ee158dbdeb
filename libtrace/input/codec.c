#include "input/codec.h"

#include "base/array.h"
#include "input/unpacker.h"

struct filter {
	struct source source;
	struct unpacker *unpacker;
};

static ssize_t filter_read(struct source *source, void *bytes, size_t size, struct error *error)
{
	return unpacker_read(((struct filter *)source)->unpacker, bytes, size, &source->ending,
			     error);
}

static void filter_close(struct source *source)
{
	unpacker_close(((struct filter *)source)->unpacker);
	free(source);
}

static struct source *filter_open(const struct codec *codec, struct stream *packed,
				  struct error *error)
{
	struct filter *filter = malloc(sizeof(*filter));
	struct member only;

	if (!filter) {
		fail_memory(error);
		return NULL;
	}
	filter->source = (struct source){ .read = filter_read, .close = filter_close };
	filter->unpacker = unpacker_open(codec->name, packed, error);
	if (filter->unpacker && unpacker_next(filter->unpacker, &only, error) >= 0)
		return &filter->source;
	filter_close(&filter->source);
	return NULL;
}

static const struct codec codecs[] = {
	{ "gzip", TEXT_INIT("\x1F\x8B\x08"), gzip_open },
	{ "xz", TEXT_INIT("\xFD\x37zXZ\0"), filter_open },
	{ "bzip2", TEXT_INIT("BZh"), filter_open },
	{ "lz4", TEXT_INIT("\x04\x22\x4D\x18"), filter_open },
	{ "lz4", TEXT_INIT("\x02\x21\x4C\x18"), filter_open }, /* its first format */
	{ "lzma", TEXT_INIT("\x5D\0\0"), filter_open },
	{ "lzip", TEXT_INIT("LZIP\1"), filter_open },
	{ "compress", TEXT_INIT("\x1F\x9D"), filter_open },
};

const struct codec *codec_find(struct text head)
{
	static const struct codec zstd = { .name = "zstd", .open = zstd_open };

	for (size_t i = 0; i < COUNT_OF(codecs); i++) {
		struct text magic = codecs[i].magic;

		if (head.size >= magic.size && !memcmp(head.data, magic.data, magic.size))
			return &codecs[i];
	}
	return zstd_begins(head) ? &zstd : NULL;
}
