/* Keeps the file name and the lines of each script that a sampled function is in. */
#pragma once

#include "src/base/map.h"
#include "src/runtimes/node/heap.h"

struct line_start {
	uint32_t offset;
};

struct v8_script {
	char *file; /* empty if it has no name */
	int32_t line_offset;
	VECTOR(struct line_start) lines; /* empty if its source cannot be had */
};

struct v8_scripts {
	struct map known;
};

void scripts_init(struct v8_scripts *scripts);
void scripts_deinit(struct v8_scripts *scripts);

/* Returns what a Script object says, which lasts as long as `scripts`; or NULL. */
const struct v8_script *scripts_find(struct v8_scripts *scripts, struct v8_heap *heap, uint64_t object);

/* Returns the line of a position, or 0. */
uint32_t script_line(const struct v8_script *script, int32_t position);
