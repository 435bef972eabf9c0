/* Reads the files in which a runtime names its code, as they grow: perf maps and jitdumps. Workers only. */
#pragma once

#include "symbols/find/locate.h"
#include "symbols/jit/jit_ranges.h"

#define MAX_JIT_FILE_BYTES (256 * (uint64_t)MIB) /* of a whole map, or of the names in a jitdump */

/* How far one process's file has been read. It is a plain value, and a zeroed cursor has found no file yet. */
struct jit_cursor {
	enum {
		JIT_NO_FILE,
		JIT_MAP,
		JIT_DUMP
	} kind;
	int32_t namespace_pid; /* the pid in the process's own namespace; 0 until it is known */
	uint32_t users[2];     /* real and effective */
	struct access access;
	uint64_t process_start_ns; /* an older file is another process's */
	uint64_t inode, offset;
	uint64_t tail_hash;  /* of the bytes before `offset`, to detect a rewritten file */
	uint64_t read_ns;    /* when the last complete poll began */
	uint64_t written_ns; /* the file's modification time at the last poll */
	bool is_log;         /* the runtime appends to the file, and did not write it all at once */
	bool skips_line;     /* the offset lies in a line whose name was cut */
	bool has_own_clock;  /* the jitdump's times are not from ptop's clock */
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
	jit_ranges ranges; /* where `functions` lie; a later function replaces an earlier one */
	enum dso_error error;
	bool is_rewritten; /* the file is new, or has been written again from its start */
	bool is_first;     /* this is the first poll */
};

void jit_update_deinit(struct jit_update *update);

/*
 * Finds the process's file, and reads what is new in it. `dump_path` is the jitdump that the process has mapped, or
 * empty. A perf map is preferred to a jitdump.
 */
void jit_file_read(struct jit_cursor *cursor, const struct mapping_owner *owner, const char *dump_path,
                   struct jit_update *update);

/*
 * These add the entries after the cursor to the update, except a last entry that is incomplete. Of a map, one call
 * reads a few megabytes at most.
 */
void jit_file_read_map(struct jit_cursor *cursor, FILE *file, struct jit_update *update);
void jit_file_read_dump(struct jit_cursor *cursor, FILE *file, uint64_t size, struct jit_update *update);
