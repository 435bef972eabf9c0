/* Fuzzes the perf.data reader, in both the file and the pipe format. */
#include "tests/fuzz/fuzz.h"

#include "events/perf_data/header.h"

void fuzz_one(const struct fuzz *fuzz, const uint8_t *data, size_t size)
{
	if (perf_header_matches(data, size))
		fuzz_open(fuzz, data, size);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	return fuzz_mutate_fields(data, size, room, seed);
}
