/*
 * Recognizes the module data of a Go program, from which its runtime finds .gopclntab and the start of its code. It is
 * there in every build mode, whereas the section is not, and only it tells the program's own table from that of another
 * program which is embedded as data.
 */
#pragma once

#include "src/base/cursor.h"

enum {
	GO_MODULE_WORDS = 41 /* those that ptop reads */
};

struct go_module {
	uint8_t word_size;
	uint64_t table, table_size;
	uint64_t text;       /* the address that the offsets of functions count from */
	uint64_t start, end; /* of the code that the table describes */
	uint64_t words[GO_MODULE_WORDS];
};

static inline uint64_t go_read_word(struct cursor *cursor, uint8_t word_size)
{
	return word_size == sizeof(uint64_t) ? cursor_u64(cursor) : cursor_u32(cursor);
}

/* Advances `data`, which must have been relocated, past the next words that look like module data. */
MUST_CHECK bool go_module_find(struct cursor *data, uint8_t word_size, struct go_module *module);
