#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_trace("rocprof-json", (struct text){ (const char *)data, size });
	return 0;
}
