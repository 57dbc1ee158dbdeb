#include "read/json/skip.h"

#include "read/json/lex.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

enum {
	BLOCK = 64
};

/* One bit for each byte of a block. */
struct masks {
	uint64_t quotes;
	uint64_t stops; /* braces, backslashes and NULs */
};

static inline bool follows_colon(const char *at)
{
	do
		at--;
	while (json_is_space(*at));
	return *at == ':';
}

static ALWAYS_INLINE bool skip_with(struct masks (*classify)(const char *), const char **at)
{
	/* Only the parity of the quotes so far matters, and exclusive or preserves it. */
	uint64_t quotes = 0;
	size_t depth = 1;

	for (const char *block = *at;; block += BLOCK) {
		struct masks masks = classify(block);

		for (uint64_t stops = masks.stops; stops; stops &= stops - 1) {
			const char *stop = block + __builtin_ctzll(stops);
			bool quoted =
				__builtin_parityll(quotes ^ (masks.quotes & (stops ^ (stops - 1))));

			if (!quoted && *stop == '{' && follows_colon(stop)) {
				depth++;
			} else if (quoted || *stop != '}' || !--depth) {
				*at = stop;
				return !depth;
			}
		}
		quotes ^= masks.quotes;
	}
}

/* The top bit of each byte of `word` that equals `byte`. */
static inline uint64_t bytes_equal(uint64_t word, unsigned char byte)
{
	uint64_t difference = word ^ EACH_BYTE(byte);

	return ~(((difference & EACH_BYTE(0x7F)) + EACH_BYTE(0x7F)) | difference) & EACH_BYTE(0x80);
}

static inline uint64_t gather_top_bits(uint64_t word)
{
	return word * 0x0002040810204081 >> 56;
}

static ALWAYS_INLINE struct masks classify_portable(const char *block)
{
	struct masks masks = { 0 };

	for (int at = 0; at < BLOCK; at += 8) {
		uint64_t word = load_word(block + at);

		masks.quotes |= gather_top_bits(bytes_equal(word, '"')) << at;
		masks.stops |= gather_top_bits(bytes_equal(word, '{') | bytes_equal(word, '}') |
					       bytes_equal(word, '\\') | bytes_equal(word, 0))
			       << at;
	}
	return masks;
}

static bool skip_portable(const char **at)
{
	return skip_with(classify_portable, at);
}

#if defined(__x86_64__) || defined(__aarch64__)
/* The four stops differ in their low four bits, so one table look-up finds them all. */
static const unsigned char stop_by_low_bits[16] = { ['{' & 15] = '{',
						    ['}' & 15] = '}',
						    ['\\' & 15] = '\\' };
#endif

#if defined(__x86_64__)
#define AVX2 __attribute__((target("avx2,bmi,popcnt")))

static ALWAYS_INLINE AVX2 uint64_t equal_avx2(__m256i a, __m256i b)
{
	return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b));
}

static ALWAYS_INLINE AVX2 struct masks classify_avx2(const char *block)
{
	__m256i table =
		_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)stop_by_low_bits));
	__m256i quote = _mm256_set1_epi8('"');
	__m256i low = _mm256_loadu_si256((const void *)block);
	__m256i high = _mm256_loadu_si256((const void *)(block + 32));

	return (struct masks){
		.quotes = equal_avx2(low, quote) | equal_avx2(high, quote) << 32,
		.stops = equal_avx2(low, _mm256_shuffle_epi8(table, low)) |
			 equal_avx2(high, _mm256_shuffle_epi8(table, high)) << 32,
	};
}

static AVX2 bool skip_avx2(const char **at)
{
	return skip_with(classify_avx2, at);
}

static json_skipper *fastest(void)
{
	bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi");

	return has_avx2 ? skip_avx2 : skip_portable;
}

#elif defined(__aarch64__) && defined(__AARCH64EL__)

static ALWAYS_INLINE uint64_t gather_neon(const uint8x16_t hits[4])
{
	const uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
	uint8x16_t sums = vpaddq_u8(vpaddq_u8(vandq_u8(hits[0], bits), vandq_u8(hits[1], bits)),
				    vpaddq_u8(vandq_u8(hits[2], bits), vandq_u8(hits[3], bits)));

	return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

static ALWAYS_INLINE struct masks classify_neon(const char *block)
{
	uint8x16_t table = vld1q_u8(stop_by_low_bits);
	uint8x16_t quotes[4];
	uint8x16_t stops[4];

#pragma GCC unroll 4
	for (size_t i = 0; i < 4; i++) {
		uint8x16_t bytes = vld1q_u8((const uint8_t *)block + 16 * i);

		quotes[i] = vceqq_u8(bytes, vdupq_n_u8('"'));
		stops[i] = vceqq_u8(bytes, vqtbl1q_u8(table, vandq_u8(bytes, vdupq_n_u8(15))));
	}
	return (struct masks){ gather_neon(quotes), gather_neon(stops) };
}

static bool skip_neon(const char **at)
{
	return skip_with(classify_neon, at);
}

static json_skipper *fastest(void)
{
	return skip_neon;
}

#else

static json_skipper *fastest(void)
{
	return skip_portable;
}

#endif

json_skipper *json_skipper_for(bool portable)
{
	return portable ? skip_portable : fastest();
}
