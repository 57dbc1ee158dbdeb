#include "analysis/work_class.h"

#include "analysis/kernel_class.h"

const char *work_class_said(bool is_collective, struct text category)
{
	/* JAX names a TPU's collective after its primitive, as in "psum.7". */
	if (category.size)
		return kernel_class_of_category(category);
	return is_collective ? CLASS_COMM : NULL;
}

const char *work_class(const struct selection *selection, struct text name, const char *said,
		       struct error *error)
{
	int is_named = selection->comm ? pattern_match(selection->comm, name, error) : 0;

	if (is_named)
		return is_named > 0 ? CLASS_COMM : NULL;
	return said ? said : kernel_class(name);
}
