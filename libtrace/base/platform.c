#include "base/platform.h"

#include <string.h>
#include <sys/mman.h>

void *map_pages(void *old, size_t old_size, size_t size)
{
/* ThreadSanitizer does not see pages move, and would take their next user for a race. */
#if defined(MREMAP_MAYMOVE) && !defined(__SANITIZE_THREAD__)
	if (old)
		return mremap(old, old_size, size, MREMAP_MAYMOVE);
#endif
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (old && pages != MAP_FAILED) {
		memcpy(pages, old, old_size);
		munmap(old, old_size);
	}
	return pages;
}
