/* Unpacks an XPlane with protobuf-c and does nothing more: the least that a tool built on it pays.
 */
#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "proto/xplane.pb-c.h"

int main(int argc, char **argv)
{
	struct stat status;

	if (argc != 2)
		errx(2, "usage: protobuf_unpack XPLANE");

	int file = open(argv[1], O_RDONLY);

	if (file < 0 || fstat(file, &status))
		err(1, "%s", argv[1]);

	size_t size = (size_t)status.st_size;
	const uint8_t *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);

	if (bytes == MAP_FAILED)
		err(1, "%s", argv[1]);
	if (!xplane__xspace__unpack(NULL, size, bytes))
		errx(1, "%s: not an XPlane", argv[1]);
	return 0;
}
