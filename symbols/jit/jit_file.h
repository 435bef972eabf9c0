/* Finds a process's perf map or jitdump, and has a parser read what is new in it. Workers only. */
#pragma once

#include "symbols/find/locate.h"
#include "symbols/jit/jit_format.h"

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
	uint64_t inode;
	struct jit_position position;
	uint64_t read_ns;       /* when the last complete poll began */
	uint64_t written_ns;    /* the file's modification time at the last poll */
	bool is_log;            /* the runtime appends to the file, and did not write it all at once */
	enum dso_error failure; /* of a parser, after which the file is left alone */
};

/*
 * Finds the process's file, and reads what is new in it. `dump_path` is the jitdump that the process has mapped, or
 * empty. A perf map is preferred to a jitdump.
 */
void jit_file_read(struct jit_cursor *cursor, const struct mapping_owner *owner, const char *dump_path,
                   struct jit_update *update);
