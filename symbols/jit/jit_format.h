/* Parses the files in which a runtime names its code, as they grow: perf maps and jitdumps. Parsers only. */
#pragma once

#include "symbols/dso_error.h"
#include "symbols/jit/jit_ranges.h"

#define MAX_JIT_FILE_BYTES (256 * (uint64_t)MIB) /* of a whole map, or of the names in a jitdump */

/* An update takes several times the size of its lines in memory until it has been applied. */
#define MAP_BYTES_PER_POLL (8 * MIB)

/* How far a file has been read. */
struct jit_position {
	uint64_t offset;
	uint64_t tail_hash; /* of the bytes before `offset`, to detect a rewritten file */
	bool skips_line;    /* the offset lies in a line whose name was cut */
	bool has_own_clock; /* the jitdump's times are not from ptop's clock */
};

struct jit_function {
	uint64_t address, size;
	uint64_t dump_offset; /* of its code in the jitdump; 0 for none */
	size_t name;          /* an index into the update's `names` */
};

/* What one poll has found in the file. */
struct jit_update {
	VECTOR(struct jit_function) functions;
	char_vector names;
	jit_ranges ranges;     /* where `functions` lie; a later function replaces an earlier one */
	uint64_t first_offset; /* where the poll began to read */
	enum dso_error error;
	bool is_rewritten; /* the file is new, or has been written again from its start */
	bool is_first;     /* this is the first poll */
};

void jit_update_deinit(struct jit_update *update);

/*
 * These add the entries after the position to the update, except a last entry that is incomplete. Of a map, one call
 * reads a few megabytes at most.
 */
void jit_format_read_map(struct jit_position *position, FILE *file, struct jit_update *update);
void jit_format_read_dump(struct jit_position *position, FILE *file, uint64_t size, struct jit_update *update);

/* Calls one of those, from the start if the file has been rewritten. */
void jit_format_read(struct jit_position *position, FILE *file, bool is_dump, uint64_t size, struct jit_update *update);
