/* Reads the files in which a runtime names its code, as they grow: perf maps and jitdumps. Workers only. */
#pragma once

#include "symbols/find/locate.h"
#include "symbols/jit/jit_ranges.h"

#define MAX_JIT_FILE_BYTES (256 * (uint64_t)MIB) /* of a map; of a jitdump, of its names */

/* How far one process's file has been read. A plain value; a zeroed one has found none yet. */
struct jit_cursor {
	enum {
		JIT_NO_FILE,
		JIT_MAP,
		JIT_DUMP
	} kind;
	int32_t own_pid;   /* as the process sees it; 0 until that is known */
	uint32_t users[2]; /* real and effective */
	struct access access;
	uint64_t born_ns; /* a file that is older is another process's */
	uint64_t inode, offset;
	uint64_t
		tail_hash; /* of the bytes before the offset, to tell a file that grew from one that was written anew */
	uint64_t read_ns;  /* when it was last looked for */
	uint64_t written_ns; /* when it had last been written to, at that look */
	bool is_log;         /* it has grown by a later addition, and so is no list of one moment */
	bool skips_line;     /* the offset lies in a line whose name was cut */
	bool has_own_clock;  /* a jitdump whose times are not ours */
};

struct jit_function {
	uint64_t address, size;
	uint64_t dump_offset; /* of its code in the jitdump; 0 for none */
	size_t name;          /* into the names */
};

/* What is new in the file. */
struct jit_news {
	VECTOR(struct jit_function) functions;
	char_vector names;
	jit_ranges ranges; /* of those functions, the later winning */
	enum dso_error dso_error;
	bool is_rewritten; /* it is a new file, or has been written anew */
	bool is_first;     /* it was there at the first look */
};

void jit_news_deinit(struct jit_news *news);

/* `dump_path` is that of the jitdump that the process has mapped, or empty. A map goes before it. */
void jit_file_read(struct jit_cursor *cursor, const struct mapping_owner *owner, const char *dump_path,
                   struct jit_news *news);

/* Each adds what lies after the cursor, but for a last entry that is not whole yet. Of a map, it takes a few megabytes.
 */
void jit_file_read_map(struct jit_cursor *cursor, FILE *file, struct jit_news *news);
void jit_file_read_dump(struct jit_cursor *cursor, FILE *file, uint64_t size, struct jit_news *news);
