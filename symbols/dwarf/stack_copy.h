/* The copy of a thread's stack that came with a sample, and a bounds-checked read of one word from it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct stack_copy {
	const uint8_t *bytes;
	uint64_t address, size;
	uint8_t word_size;
	uint64_t missed; /* the last address that was wanted and lies outside the copy; 0 for none */
};

static inline bool stack_read(struct stack_copy *copy, uint64_t address, uint64_t *word)
{
	const uint64_t offset = address - copy->address;
	uint32_t narrow;

	if (offset >= copy->size || copy->size - offset < copy->word_size) {
		copy->missed = address;
		return false;
	}
	if (copy->word_size == sizeof(*word)) {
		memcpy(word, copy->bytes + offset, sizeof(*word));
		return true;
	}
	memcpy(&narrow, copy->bytes + offset, sizeof(narrow));
	*word = narrow;
	return true;
}
