/* Hosts the walk of a Go program on made-up memory, for its unit test and its fuzzer. */
#pragma once

#include "src/base/cursor.h"
#include "src/runtimes/go/walk.h"

enum {
	MEMORY_START = 0x10000
};

struct walk_host {
	struct cursor memory; /* from MEMORY_START on */
	uint64_t missing_page;
};

static inline bool host_read(struct walk_host *host, void *to, uint32_t size, uint64_t address)
{
	struct cursor rest = host->memory;

	cursor_split(&rest, address - MEMORY_START);
	cursor_read(&rest, to, size);
	return !rest.failed && (address + size <= host->missing_page || address >= host->missing_page + GO_PAGE_BYTES);
}

/* The walk of Go needs none of these. */
static inline bool host_send(UNUSED struct walk_host *host, UNUSED void *record, UNUSED uint32_t size)
{
	return false;
}

static inline struct walk_cache *host_cache(UNUSED struct walk_host *host)
{
	return NULL;
}

static inline struct code_buffer *host_code_buffer(UNUSED struct walk_host *host)
{
	return NULL;
}
