/*
 * One gzip member, deflated in blocks on several threads. Blocks have a fixed size and each sees
 * the end of the one before, so the bytes are the same on any number of threads.
 */
#include <pthread.h>

#include "base/libraries.h"
#include "trace/session.h"
#include "write/compressor.h"

enum {
	BLOCK_SIZE = 512 << 10,
	HISTORY_SIZE = 32 << 10,
	/* Far more than deflate adds to bytes that it cannot shrink. */
	PACKED_MAX = BLOCK_SIZE + BLOCK_SIZE / 2,
	LEVEL = 2,
	WORKERS_MAX = 16,
};

struct block {
	size_t history_size;
	size_t size;
	size_t packed_size;
	bool is_last;
	bool is_packed;
	bool failed;
	struct isal_zstream stream;
	uint8_t scratch[ISAL_DEF_LVL2_DEFAULT];
	uint8_t plain[HISTORY_SIZE + BLOCK_SIZE]; /* the content starts at HISTORY_SIZE */
	uint8_t packed[PACKED_MAX];
};

struct gzip {
	struct destination *destination;
	struct libisal isal;
	uint32_t checksum;
	uint64_t size;
	unsigned workers_wanted;
	unsigned worker_count;
	pthread_t workers[WORKERS_MAX];

	/* A ring. Blocks are filled, claimed by a worker and written, all in order. */
	struct block *blocks;
	size_t block_count;
	size_t filled;
	size_t claimed;
	size_t written;
	bool closing;
	pthread_mutex_t lock;
	pthread_cond_t block_filled;
	pthread_cond_t block_packed;
};

static struct block *block_at(const struct gzip *gzip, size_t number)
{
	return &gzip->blocks[number % gzip->block_count];
}

static void pack_block(const struct libisal *isal, struct block *block)
{
	struct isal_zstream *stream = &block->stream;
	uint8_t *content = block->plain + HISTORY_SIZE;

	isal->isal_deflate_init(stream);
	stream->level = LEVEL;
	stream->level_buf = block->scratch;
	stream->level_buf_size = sizeof(block->scratch);
	stream->flush = block->is_last ? NO_FLUSH : SYNC_FLUSH;
	stream->end_of_stream = block->is_last;
	stream->next_in = content;
	stream->avail_in = (uint32_t)block->size;
	stream->next_out = block->packed;
	stream->avail_out = sizeof(block->packed);
	block->failed = isal->isal_deflate_set_dict(stream, content - block->history_size,
						    (uint32_t)block->history_size) != COMP_OK ||
			isal->isal_deflate(stream) != COMP_OK || stream->avail_in ||
			!stream->avail_out;
	block->packed_size = sizeof(block->packed) - stream->avail_out;
}

static void *pack_blocks(void *context)
{
	struct gzip *gzip = context;

	pthread_mutex_lock(&gzip->lock);
	while (!gzip->closing) {
		if (gzip->claimed == gzip->filled) {
			pthread_cond_wait(&gzip->block_filled, &gzip->lock);
			continue;
		}

		struct block *block = block_at(gzip, gzip->claimed++);

		pthread_mutex_unlock(&gzip->lock);
		pack_block(&gzip->isal, block);
		pthread_mutex_lock(&gzip->lock);
		block->is_packed = true;
		pthread_cond_signal(&gzip->block_packed);
	}
	pthread_mutex_unlock(&gzip->lock);
	return NULL;
}

static void hand_over(struct gzip *gzip, struct block *block)
{
	/* A thread that cannot start only costs speed. */
	while (!gzip->filled && !block->is_last && gzip->worker_count < gzip->workers_wanted &&
	       !pthread_create(&gzip->workers[gzip->worker_count], NULL, pack_blocks, gzip))
		gzip->worker_count++;
	block->is_packed = !gzip->worker_count;
	if (block->is_packed)
		pack_block(&gzip->isal, block);
	pthread_mutex_lock(&gzip->lock);
	gzip->filled++;
	pthread_cond_signal(&gzip->block_filled);
	pthread_mutex_unlock(&gzip->lock);
}

static int write_oldest(struct gzip *gzip)
{
	struct block *block = block_at(gzip, gzip->written++);

	pthread_mutex_lock(&gzip->lock);
	while (!block->is_packed)
		pthread_cond_wait(&gzip->block_packed, &gzip->lock);
	pthread_mutex_unlock(&gzip->lock);
	if (block->failed)
		return fail(&gzip->destination->session->error, "cannot compress %s",
			    gzip->destination->name);
	return destination_write(gzip->destination,
				 (struct text){ (const char *)block->packed, block->packed_size });
}

static int next_block(struct gzip *gzip)
{
	struct block *full = block_at(gzip, gzip->filled);

	hand_over(gzip, full);
	if (gzip->filled - gzip->written == gzip->block_count && write_oldest(gzip) < 0)
		return -1;

	struct block *next = block_at(gzip, gzip->filled);

	memcpy(next->plain, full->plain + BLOCK_SIZE, HISTORY_SIZE);
	next->history_size = HISTORY_SIZE;
	next->size = 0;
	return 0;
}

static int gzip_open(void **state, struct destination *destination)
{
	unsigned threads = destination->session->input.threads;
	struct gzip *gzip = malloc(sizeof(*gzip));

	if (!gzip)
		return fail_memory(&destination->session->error);
	*state = gzip;
	*gzip = (struct gzip){
		.destination = destination,
		.workers_wanted = threads < WORKERS_MAX ? threads : WORKERS_MAX,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.block_filled = PTHREAD_COND_INITIALIZER,
		.block_packed = PTHREAD_COND_INITIALIZER,
	};
	if (libisal_load(&gzip->isal, &destination->session->error) < 0)
		return -1;
	if (threads < 2)
		gzip->workers_wanted = 0;
	gzip->block_count = 2 * gzip->workers_wanted + 1;
	gzip->blocks = calloc(gzip->block_count, sizeof(*gzip->blocks));
	if (!gzip->blocks)
		return fail_memory(&destination->session->error);
	/* Deflate; no name and no time; Unix. */
	return destination_write(destination, TEXT("\x1F\x8B\x08\0\0\0\0\0\0\x03"));
}

static int gzip_write(void *state, struct text bytes)
{
	struct gzip *gzip = state;

	gzip->checksum =
		gzip->isal.crc32_gzip_refl(gzip->checksum, (const uint8_t *)bytes.data, bytes.size);
	gzip->size += bytes.size;
	while (bytes.size) {
		struct block *block = block_at(gzip, gzip->filled);
		size_t room = BLOCK_SIZE - block->size;
		size_t size = bytes.size < room ? bytes.size : room;

		memcpy(block->plain + HISTORY_SIZE + block->size, bytes.data, size);
		block->size += size;
		bytes = text_from(bytes, size);
		if (size == room && next_block(gzip) < 0)
			return -1;
	}
	return 0;
}

static int gzip_finish(void *state)
{
	struct gzip *gzip = state;
	struct block *last = block_at(gzip, gzip->filled);
	uint64_t numbers = gzip->size << 32 | gzip->checksum;
	char trailer[sizeof(numbers)];

	last->is_last = true;
	hand_over(gzip, last);
	while (gzip->written < gzip->filled)
		if (write_oldest(gzip) < 0)
			return -1;
	for (size_t i = 0; i < sizeof(trailer); i++)
		trailer[i] = (char)(numbers >> 8 * i);
	return destination_write(gzip->destination, (struct text){ trailer, sizeof(trailer) });
}

static void gzip_free(void *state)
{
	struct gzip *gzip = state;

	pthread_mutex_lock(&gzip->lock);
	gzip->closing = true;
	pthread_cond_broadcast(&gzip->block_filled);
	pthread_mutex_unlock(&gzip->lock);
	while (gzip->worker_count)
		pthread_join(gzip->workers[--gzip->worker_count], NULL);
	free(gzip->blocks);
	free(gzip);
}

const struct compressor compressor_gzip = { ".gz", gzip_open, gzip_write, gzip_finish, gzip_free };
