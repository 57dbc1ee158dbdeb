#include "spans/scopes.h"

#include <string.h>

#include "base/platform.h"

bool scope_next_part(struct text *path, struct text *part)
{
	size_t brackets = 0;
	size_t size = 0;

	if (!path->size)
		return false;
	for (; size < path->size && (path->data[size] != '/' || brackets); size++) {
		brackets += path->data[size] == '(' || path->data[size] == '[';
		brackets -= (path->data[size] == ')' || path->data[size] == ']') && brackets;
	}
	*part = (struct text){ path->data, size };
	*path = text_from(*path, size + 1);
	return true;
}

/* A fusion may list the paths of several ops. */
static struct text first_path(struct text paths)
{
	struct text first = paths;

	text_split(&paths, ';', &first);
	return first;
}

/* "jvp" of "jvp(Block)"; empty for a part of any other form. */
static struct text transformation_of(struct text part)
{
	size_t size = 0;

	while (size < part.size &&
	       ((part.data[size] >= 'a' && part.data[size] <= 'z') || part.data[size] == '_'))
		size++;
	return (struct text){ part.data,
			      size < part.size && part.data[size] == '(' && text_ends(part, ")")
				      ? size
				      : 0 };
}

static bool is_gradient(struct text part)
{
	return text_is_among(part, TEXT("gradient_tape gradients")) ||
	       text_starts(part, "gradients_");
}

static bool is_optimizer(struct text part)
{
	return text_is_among(
		       part,
		       TEXT("optimizer Optimizer optax apply_gradients apply_updates adam Adam adamw AdamW SGD RMSprop Adagrad Adadelta Adamax Nadam Ftrl Lion Lamb")) ||
	       text_find(part, ":ResourceApply") || text_find(part, ":ResourceSparseApply") ||
	       text_find(part, ":Apply");
}

enum scope_pass scope_pass(struct text path)
{
	enum scope_pass pass = SCOPE_SAYS_NOTHING;

	path = first_path(path);
	for (struct text part; scope_next_part(&path, &part);) {
		struct text transformation = transformation_of(part);

		/* The op "transpose" has no parentheses. */
		if ((transformation.size && text_find(part, "transpose(")) || is_gradient(part))
			return SCOPE_BACKWARD;
		if (transformation.size && text_find(part, "jvp("))
			pass = SCOPE_DIFFERENTIATED;
		else if (pass != SCOPE_DIFFERENTIATED && is_optimizer(part))
			pass = SCOPE_OPTIMIZER;
		else if (!pass && part.size && !transformation.size)
			pass = SCOPE_UNMARKED;
	}
	return pass;
}

void scope_add_layer(struct buffer *out, struct text path)
{
	size_t first = out->size;

	path = first_path(path);
	for (struct text part; scope_next_part(&path, &part);) {
		struct text transformation = transformation_of(part);

		if (!path.size && !transformation.size)
			break;
		for (int depth = 0; depth < 32 && transformation.size; depth++) {
			/* These wrap the name of a function, and not a scope. */
			part = text_is_among(transformation,
					     TEXT("jit pjit pmap xla_call xla_pmap"))
				       ? TEXT("")
				       : text_between(text_end(transformation) + 1,
						      text_end(part) - 1);
			transformation = transformation_of(part);
		}
		if (!part.size || is_gradient(part) ||
		    text_is_among(part, TEXT("checkpoint rematted_computation")))
			continue;
		buffer_add_string(out, out->size > first ? "/" : "");
		buffer_add_text(out, part);
	}
}

bool is_typed_op(struct text name)
{
	struct text type = name;
	struct text path;

	return text_split(&type, ':', &path) && path.size && type.size && !text_find(type, ":") &&
	       !text_find(name, " ");
}

struct text program_name(struct text run)
{
	const char *id = text_ends(run, ")") ? find_last_byte(run.data, '(', run.size) : NULL;

	return id ? text_between(run.data, id) : run;
}
