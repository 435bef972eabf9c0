/* The parts of a DSO's file that the unwinder has wanted to see. Collector only. */
#pragma once

#include "src/base/vector.h"

#define CODE_PAGE_BYTES (128 * KIB)

struct code_page {
	uint64_t offset; /* a multiple of CODE_PAGE_BYTES */
	uint8_t *bytes;  /* with the start of the next page, for an instruction in both; NULL if they cannot be read */
	bool is_loading;
};

typedef VECTOR(struct code_page) code_pages;

/* The page that holds the offset, or NULL. */
struct code_page *code_pages_find(const code_pages *pages, uint64_t offset);

/* As one that is loading. If there are many, the oldest goes. */
void code_pages_add(code_pages *pages, uint64_t offset);

/* Frees all that are not loading. */
void code_pages_clear(code_pages *pages);
