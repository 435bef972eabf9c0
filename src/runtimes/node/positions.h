/* Decodes the tables that lead from an offset in machine code or bytecode to a position in a script. */
#pragma once

#include "src/base/cursor.h"
#include "src/base/vector.h"

enum {
	NOT_INLINED = -1,
	NO_POSITION = -1
};

struct source_position {
	int32_t offset;   /* in the script, or NO_POSITION */
	int32_t inlining; /* the index of the inlined call that the code belongs to, or NOT_INLINED */
};

/* The code from `start` to the next entry. */
struct position_entry {
	int32_t start;
	struct source_position position;
};

typedef VECTOR(struct position_entry) position_vector;

/* The size of each bytecode with its operands, for each of their three widths. */
struct bytecode_sizes {
	uint16_t count; /* of bytecodes; 0 if the sizes are not known */
	uint8_t sizes[3 * 256];
};

struct source_position position_unpack(uint64_t packed);

/* Appends the entries of a source position table. Appends none if it is malformed. */
void positions_decode(struct cursor table, bool has_flags, position_vector *positions);

/*
 * Appends an entry for each bytecode that baseline code was compiled from, with its offset in the bytecode in place of
 * that in a script. Where that cannot be told, there is one entry with NO_POSITION. The code before the first entry is
 * the prologue.
 */
void positions_decode_baseline(struct cursor table, struct cursor bytecode, const struct bytecode_sizes *sizes,
                               position_vector *positions);

/* Returns the entry for an offset, or NULL if that is before the first. */
const struct position_entry *positions_find(const position_vector *positions, int32_t offset);
