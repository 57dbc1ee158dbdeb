/*
 * A symbol refers back to its own parts, so its full text can be exponentially long. libiberty
 * parses it into a tree, and only the branch that holds the function's name is printed.
 */
#include "analysis/demangle.h"

#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

enum {
	SYMBOL_SIZE_MAX = 128 << 10,
	/* The parser can recurse for each byte, so a longer symbol gets a stack of its own. */
	SMALL_SYMBOL_SIZE = 1000,
	STACK_PER_BYTE = 512,
	NAME_PARTS_MAX = 256,
	AMBIGUITIES_MAX = 6,
};

struct demangling {
	const char *symbol;
	struct buffer *out;
	bool is_done;
};

/* In a conversion operator, "T_I" can begin two things. Each one doubles the parser's work. */
static bool is_too_ambiguous(const char *symbol)
{
	size_t count = 0;

	for (const char *at = strstr(symbol, "cv"); at && (at = strchr(at, 'T'));) {
		do
			at++;
		while (isdigit((unsigned char)*at));
		count += at[0] == '_' && at[1] == 'I';
	}
	return count > AMBIGUITIES_MAX;
}

static bool is_lone_name(const struct demangle_component *arguments)
{
	const struct demangle_component *first = arguments->u.s_binary.left;

	return arguments->type == DEMANGLE_COMPONENT_TEMPLATE_ARGLIST &&
	       !arguments->u.s_binary.right && first && first->type == DEMANGLE_COMPONENT_NAME;
}

/* Cuts the types out of a name. False if it is no function's name, or has too many parts. */
/* NOLINTNEXTLINE(misc-no-recursion): `budget` bounds it. */
static bool prune(struct demangle_component **place, size_t *budget)
{
	struct demangle_component *part = *place;

	if (!part || !*budget)
		return false;
	--*budget;
	switch (part->type) {
	case DEMANGLE_COMPONENT_NAME:
	case DEMANGLE_COMPONENT_SUB_STD:
	case DEMANGLE_COMPONENT_OPERATOR:
	case DEMANGLE_COMPONENT_CTOR:
	case DEMANGLE_COMPONENT_DTOR:
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
		return true;
	case DEMANGLE_COMPONENT_LAMBDA:
		/* An empty list of parameters, in place of the real one. */
		if (part->u.s_unary_num.sub)
			*part->u.s_unary_num.sub =
				(struct demangle_component){ .type = DEMANGLE_COMPONENT_ARGLIST };
		return true;
	case DEMANGLE_COMPONENT_QUAL_NAME:
	case DEMANGLE_COMPONENT_LOCAL_NAME:
	case DEMANGLE_COMPONENT_TAGGED_NAME:
		return prune(&part->u.s_binary.left, budget) &&
		       prune(&part->u.s_binary.right, budget);
	case DEMANGLE_COMPONENT_THUNK:
	case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
	case DEMANGLE_COMPONENT_COVARIANT_THUNK:
	case DEMANGLE_COMPONENT_TRANSACTION_CLONE:
		return prune(&part->u.s_binary.left, budget);
	case DEMANGLE_COMPONENT_TEMPLATE:
		if (is_lone_name(part->u.s_binary.right))
			return prune(&part->u.s_binary.left, budget);
		/* fall through */
	case DEMANGLE_COMPONENT_TYPED_NAME:
	case DEMANGLE_COMPONENT_CONST_THIS:
	case DEMANGLE_COMPONENT_VOLATILE_THIS:
	case DEMANGLE_COMPONENT_REFERENCE_THIS:
	case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
		*place = part->u.s_binary.left;
		return prune(place, budget);
	default:
		return false;
	}
}

static void take_text(const char *text, size_t size, void *out)
{
	buffer_add(out, text, size);
}

static void *demangle(void *context)
{
	struct demangling *job = context;
	size_t budget = NAME_PARTS_MAX;
	void *memory = NULL;

	errno = 0;

	struct demangle_component *tree =
		cplus_demangle_v3_components(job->symbol, DMGL_NO_RECURSE_LIMIT, &memory);

	if (!tree) {
		job->out->failed |= errno == ENOMEM;
		return NULL;
	}
	job->is_done = prune(&tree, &budget) &&
		       cplus_demangle_print_callback(DMGL_NO_OPTS, tree, take_text, job->out);
	free(memory);
	return NULL;
}

static void demangle_on_own_stack(struct demangling *job, size_t stack_size)
{
	pthread_attr_t attributes;
	pthread_t thread;

	if (pthread_attr_init(&attributes)) {
		job->out->failed = true;
		return;
	}
	if (pthread_attr_setstacksize(&attributes, stack_size) ||
	    pthread_create(&thread, &attributes, demangle, job))
		job->out->failed = true;
	else
		pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
}

bool demangle_name(struct buffer *out, struct text symbol)
{
	if (!text_starts(symbol, "_Z") || symbol.size > SYMBOL_SIZE_MAX)
		return false;

	char *string = strndup(symbol.data, symbol.size);
	struct demangling job = { .symbol = string, .out = out };

	out->failed |= !string;
	if (string && !is_too_ambiguous(string)) {
		if (symbol.size <= SMALL_SYMBOL_SIZE)
			demangle(&job);
		else
			demangle_on_own_stack(&job, (1 << 20) + symbol.size * STACK_PER_BYTE);
	}
	free(string);
	return job.is_done;
}
