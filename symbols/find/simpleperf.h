/* The symbol tables that simpleperf embeds in its recordings. They have only the functions that were sampled. */
#pragma once

#include "src/base/cursor.h"
#include "src/base/file_identity.h"
#include "src/base/map.h"
#include "symbols/symtab.h"

struct simpleperf_tables {
	struct map by_path;
};

void simpleperf_tables_init(struct simpleperf_tables *tables);
void simpleperf_tables_deinit(struct simpleperf_tables *tables);

/* Reads simpleperf's section "file", or "file2", which has protocol buffers. */
void simpleperf_tables_add(struct simpleperf_tables *tables, struct cursor bytes, bool is_file2);

/* Call for each mapping. The oldest tables depend on where their file is mapped, and may correct its offset. */
void simpleperf_tables_see_mapping(struct simpleperf_tables *tables, const char *path, struct mapped_range *range);

/* Replaces `table` with a copy of the one embedded for this path. Returns false if there is none. */
bool simpleperf_tables_copy(const struct simpleperf_tables *tables, const char *path, struct symtab *table);
