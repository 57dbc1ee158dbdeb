#include "input/unpacker.h"

#include <errno.h>
#include <locale.h>

#include "base/array.h"
#include "base/libraries.h"

#define BLOCK_SIZE ((size_t)64 << 10)
#define TAR_BLOCK_SIZE 512

struct unpacker {
	struct libarchive call;
	struct archive *archive;
	locale_t utf8; /* libarchive drops a name that the thread's locale cannot spell; may be 0 */

	struct stream *packed;
	bool seeks;
	uint64_t offset; /* in `packed`, if it seeks */
	char *block;
	bool ran_dry; /* libarchive has asked for bytes past the end */
	bool failed;  /* reading `packed` did */
	struct error failure;

	bool is_tar;
	bool broken;
	int first_status;   /* of unpacker_try(), for this member */
	struct text unread; /* of libarchive's last block */
	int64_t position;   /* in the member, of what follows `unread` */
};

static uint64_t bytes_left(const struct unpacker *unpacker)
{
	uint64_t size = stream_size(unpacker->packed);

	return unpacker->offset < size ? size - unpacker->offset : 0;
}

static ssize_t read_at_offset(struct unpacker *unpacker)
{
	size_t size = bytes_left(unpacker) < BLOCK_SIZE ? (size_t)bytes_left(unpacker) : BLOCK_SIZE;

	if (size && stream_read_at(unpacker->packed, unpacker->offset, unpacker->block, size,
				   &unpacker->failure) < 0)
		return -1;
	unpacker->offset += size;
	return (ssize_t)size;
}

static la_ssize_t on_read(struct archive *archive, void *context, const void **block)
{
	struct unpacker *unpacker = context;
	ssize_t size;

	(void)archive;
	if (unpacker->seeks)
		size = read_at_offset(unpacker);
	else
		size = stream_read(unpacker->packed, unpacker->block, BLOCK_SIZE,
				   &unpacker->failure);
	unpacker->ran_dry = !size;
	unpacker->failed |= size < 0;
	*block = unpacker->block;
	return size;
}

static la_int64_t on_skip(struct archive *archive, void *context, la_int64_t request)
{
	struct unpacker *unpacker = context;

	(void)archive;
	if (!unpacker->seeks || (uint64_t)request > bytes_left(unpacker))
		return 0;
	unpacker->offset += (uint64_t)request;
	return request;
}

static la_int64_t on_seek(struct archive *archive, void *context, la_int64_t offset, int whence)
{
	struct unpacker *unpacker = context;
	uint64_t base = whence == SEEK_END ? stream_size(unpacker->packed) : unpacker->offset;
	uint64_t target = (whence == SEEK_SET ? 0 : base) + (uint64_t)offset;

	(void)archive;
	if (target > INT64_MAX)
		return ARCHIVE_FATAL;
	unpacker->offset = target;
	return (la_int64_t)target;
}

/* Anything short of ARCHIVE_OK for a codec means that libarchive would run a program for it. */
static bool enable(struct unpacker *unpacker, const char *kind)
{
	const struct libarchive *call = &unpacker->call;
	const struct {
		const char *name;
		int (*enable)(struct archive *archive);
		bool is_codec;
	} kinds[] = {
		{ "tar", call->archive_read_support_format_tar, false },
		{ "zip", call->archive_read_support_format_zip, false },
		{ "bzip2", call->archive_read_support_filter_bzip2, true },
		{ "lz4", call->archive_read_support_filter_lz4, true },
		{ "xz", call->archive_read_support_filter_xz, true },
		{ "lzma", call->archive_read_support_filter_lzma, true },
		{ "lzip", call->archive_read_support_filter_lzip, true },
		{ "compress", call->archive_read_support_filter_compress, true },
	};

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (strcmp(kinds[i].name, kind) != 0)
			continue;
		unpacker->seeks = !kinds[i].is_codec && stream_is_random(unpacker->packed);
		return kinds[i].enable(unpacker->archive) == ARCHIVE_OK &&
		       (!kinds[i].is_codec ||
			call->archive_read_support_format_raw(unpacker->archive) == ARCHIVE_OK);
	}
	return false;
}

/* After libarchive has complained: -1 if the system is at fault, 0 if the data is. */
static int check_system(const struct unpacker *unpacker, struct error *error)
{
	if (unpacker->failed) {
		*error = unpacker->failure;
		return -1;
	}
	return unpacker->call.archive_errno(unpacker->archive) == ENOMEM ? fail_memory(error) : 0;
}

static int start(struct unpacker *unpacker, const char *kind, struct error *error)
{
	const struct libarchive *call = &unpacker->call;

	if (libarchive_load(&unpacker->call, error) < 0)
		return -1;
	unpacker->archive = call->archive_read_new();
	unpacker->block = malloc(BLOCK_SIZE);
	if (!unpacker->archive || !unpacker->block)
		return fail_memory(error);
	if (!enable(unpacker, kind))
		return fail(error, "the installed libarchive cannot read %s: unpack it first",
			    kind);
	unpacker->is_tar = !strcmp(kind, "tar");
	if (unpacker->is_tar) /* or the second of two joined archives would go unseen */
		call->archive_read_set_options(unpacker->archive, "read_concatenated_archives");
	if (unpacker->seeks)
		call->archive_read_set_seek_callback(unpacker->archive, on_seek);
	unpacker->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	unpacker->broken = call->archive_read_open2(unpacker->archive, unpacker, NULL, on_read,
						    on_skip, NULL) < ARCHIVE_WARN;
	return unpacker->broken ? check_system(unpacker, error) : 0;
}

struct unpacker *unpacker_open(const char *kind, struct stream *packed, struct error *error)
{
	struct unpacker *unpacker = calloc(1, sizeof(*unpacker));

	if (!unpacker) {
		fail_memory(error);
		return NULL;
	}
	unpacker->packed = packed;
	if (start(unpacker, kind, error) == 0)
		return unpacker;
	unpacker_close(unpacker);
	return NULL;
}

void unpacker_close(struct unpacker *unpacker)
{
	if (!unpacker)
		return;
	if (unpacker->archive)
		unpacker->call.archive_read_free(unpacker->archive);
	if (unpacker->utf8)
		freelocale(unpacker->utf8);
	free(unpacker->block);
	free(unpacker);
}

static void describe(const struct libarchive *call, struct archive_entry *entry,
		     struct member *member)
{
	const char *name = call->archive_entry_pathname(entry);
	bool is_symbolic = call->archive_entry_filetype(entry) == AE_IFLNK;

	*member = (struct member){
		.name = name ? name : "?",
		.modified = { call->archive_entry_mtime(entry),
			      call->archive_entry_mtime_nsec(entry) },
		.target = call->archive_entry_hardlink(entry),
		.is_empty =
			call->archive_entry_size_is_set(entry) && !call->archive_entry_size(entry),
		.is_directory = call->archive_entry_filetype(entry) == AE_IFDIR,
	};
	if (is_symbolic) {
		member->target = call->archive_entry_symlink(entry);
		member->target_is_relative = true;
	}
	if (member->target || is_symbolic)
		member->obstacle = "a link to a file that is not in the archive";
	else if (call->archive_entry_is_encrypted(entry))
		member->obstacle = "encrypted: extract it first";
}

/* A tar ends in blocks of zeros, but libarchive is content if it stops after any member. */
static bool lacks_end(const struct unpacker *unpacker)
{
	const struct libarchive *call = &unpacker->call;
	la_int64_t last_member_end = call->archive_read_header_position(unpacker->archive);

	return unpacker->is_tar &&
	       call->archive_filter_bytes(unpacker->archive, 0) - last_member_end < TAR_BLOCK_SIZE;
}

int unpacker_next(struct unpacker *unpacker, struct member *member, struct error *error)
{
	struct archive_entry *entry;

	if (unpacker->broken)
		return 0;

	locale_t callers = uselocale(unpacker->utf8);
	int status = unpacker->call.archive_read_next_header(unpacker->archive, &entry);
	bool found = status == ARCHIVE_OK || status == ARCHIVE_WARN;

	if (found)
		describe(&unpacker->call, entry, member);
	uselocale(callers);
	unpacker->unread.size = 0;
	unpacker->position = 0;
	unpacker->first_status = ARCHIVE_OK;
	unpacker->broken = !found && (status != ARCHIVE_EOF || lacks_end(unpacker));
	return unpacker->broken ? check_system(unpacker, error) : found;
}

bool unpacker_is_broken(const struct unpacker *unpacker)
{
	return unpacker->broken;
}

/* By the block, since archive_read_data() throws away what it has copied when it meets a cut. */
static int next_block(struct unpacker *unpacker)
{
	const void *block;
	size_t size;
	la_int64_t offset;

	if (unpacker->broken)
		return ARCHIVE_FATAL;

	int status =
		unpacker->call.archive_read_data_block(unpacker->archive, &block, &size, &offset);

	if (status != ARCHIVE_OK || !size)
		return status;
	if (offset != unpacker->position) /* a sparse file: no trace has holes */
		return ARCHIVE_FAILED;
	unpacker->unread = (struct text){ block, size };
	unpacker->position += (int64_t)size;
	return ARCHIVE_OK;
}

static bool method_is_unknown(const struct unpacker *unpacker)
{
	const char *complaint = unpacker->call.archive_error_string(unpacker->archive);

	return complaint && strstr(complaint, "Unsupported ZIP compression method");
}

const char *unpacker_try(struct unpacker *unpacker)
{
	unpacker->first_status = next_block(unpacker);
	return unpacker->first_status < ARCHIVE_OK && method_is_unknown(unpacker)
		       ? "packed by a method that libarchive lacks, such as Deflate64: extract it first, with unzip or 7z"
		       : NULL;
}

ssize_t unpacker_read(struct unpacker *unpacker, void *bytes, size_t size,
		      enum stream_ending *ending, struct error *error)
{
	while (!unpacker->unread.size) {
		int status = unpacker->first_status ? unpacker->first_status : next_block(unpacker);

		if (status == ARCHIVE_EOF)
			return 0;
		if (status != ARCHIVE_OK) {
			*ending = unpacker->ran_dry ? STREAM_CUT : STREAM_BAD_CHECKSUM;
			return check_system(unpacker, error);
		}
	}
	if (size > unpacker->unread.size)
		size = unpacker->unread.size;
	memcpy(bytes, unpacker->unread.data, size);
	unpacker->unread = text_from(unpacker->unread, size);
	return (ssize_t)size;
}
