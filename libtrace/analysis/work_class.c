#include "analysis/work_class.h"

#include "analysis/kernel_class.h"

int work_class_said(const struct event *event, struct details *details, const char **said)
{
	*said = event->flags & EVENT_COLLECTIVE ? CLASS_COMM : NULL;
	if (!(event->flags & EVENT_NESTS))
		return 0;
	/* JAX names a TPU's collective after its primitive, as in "psum.7". */
	if (details_read(details, event, DETAIL_BIT(DETAIL_CATEGORY)) < 0)
		return -1;
	if (details_have(details, DETAIL_CATEGORY))
		*said = kernel_class_of_category(buffer_text(&details->category));
	return 0;
}

const char *work_class(const struct selection *selection, struct text name, const char *said,
		       struct error *error)
{
	int is_named = selection->comm ? pattern_match(selection->comm, name, error) : 0;

	if (is_named)
		return is_named > 0 ? CLASS_COMM : NULL;
	return said ? said : kernel_class(name);
}
