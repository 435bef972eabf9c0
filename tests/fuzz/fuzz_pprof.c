/*
 * Fuzzes the pprof reader, on ptop's own files and those of other programs. The seeds are not gzipped, so no checksum
 * stops a mutation.
 */
#include "tests/fuzz/fuzz.h"

#include "events/perf_data/header.h"

enum {
	WIRE_BYTES = 2,
	LENGTH_BYTES = 3 /* a length may be written with more bytes than it needs */
};

void fuzz_one(const struct fuzz *fuzz, const uint8_t *data, size_t size)
{
	if (!perf_header_matches(data, size))
		fuzz_open(fuzz, data, size);
}

/* Mostly mutates one field and corrects its length, as a wrong length would corrupt all that follows. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	const size_t wanted = hash_word(0, seed) % (size + size / 4 + 1);

	for (struct cursor rest = cursor_over(data, size); rest.left;) {
		const bool has_bytes = (cursor_leb128(&rest, false) & 7) == WIRE_BYTES;
		const size_t start = size - rest.left, length = (size_t)cursor_leb128(&rest, false);
		const uint8_t *const field = has_bytes ? cursor_take(&rest, length) : NULL;
		const size_t others = start + LENGTH_BYTES + rest.left;

		if (!field || rest.failed || size - rest.left <= wanted || others + length >= room)
			continue;

		AUTO_FREE uint8_t *copy = memcpy(ecalloc(room, 1), field, length);
		const size_t changed = LLVMFuzzerMutate(copy, length, MIN(room - others, 2 * length + 32));

		memmove(data + start + LENGTH_BYTES + changed, rest.next, rest.left);
		memcpy(data + start + LENGTH_BYTES, copy, changed);
		for (size_t i = 0; i < LENGTH_BYTES; i++)
			data[start + i] = (uint8_t)((changed >> 7 * i & 0x7f) | (i + 1 < LENGTH_BYTES ? 0x80 : 0));
		return others + changed;
	}
	return LLVMFuzzerMutate(data, size, room);
}
