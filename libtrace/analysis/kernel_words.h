/* A kernel's name as words, the same whether it is mangled, in camel case or in snake case. */
#ifndef ANALYSIS_KERNEL_WORDS_H
#define ANALYSIS_KERNEL_WORDS_H

#include "base/text.h"

/* The start of each part says what the kernel is; what follows only repeats or misleads. */
#define WORDS_MAX 400

/* In lower case, with '_' before and after each word or number: "_mat_mul_v_2_". */
struct words {
	char letters[WORDS_MAX];
	size_t size;
	/* For each letter, those that follow it. They rule most phrases out at once. */
	uint32_t pairs[32];
};

struct kernel_words {
	/* Without the number and the stage that compilers append, as in "all-reduce-start.1". */
	struct words function;
	struct words namespaces;
	/* Of the template, then of the function. */
	struct words arguments;
};

void kernel_words_split(struct kernel_words *words, struct text name);

/*
 * Whether one of the phrases, which spaces separate, spells whole words in a row: "matmul" is in
 * "mat_mul" and "MatMulV2". At either end of a phrase, '*' allows the rest of a word. '^' and '$'
 * tie it to the first and the last word.
 */
bool words_have(const struct words *words, const char *phrases);
/* Whether the phrases together spell all the words. */
bool words_are_all(const struct words *words, const char *phrases);

#endif
