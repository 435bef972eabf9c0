/* Reads V8's strings, in all their representations. */
#pragma once

#include "src/runtimes/node/heap.h"

typedef VECTOR(uint16_t) utf16_vector;

bool string_is(struct v8_heap *heap, uint64_t object);

/* The length is in UTF-16 code units, as are all positions in a script. */
uint32_t string_length(struct v8_heap *heap, uint64_t string);

/* Appends `count` code units, from `start` on. */
MUST_CHECK bool string_read(struct v8_heap *heap, uint64_t string, uint32_t start, uint32_t count, utf16_vector *units);

/* Returns the string in UTF-8, cut if it is very long, to free; or NULL if it cannot be read. */
char *string_text(struct v8_heap *heap, uint64_t string);
