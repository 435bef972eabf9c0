/*
 * The names that a recording brings or vouches for: the tables that simpleperf embeds, and the kernel's. Its code ran
 * on another machine or at another time, so nothing here is taken for it without proof. Only symbols/ uses this.
 */
#pragma once

#include "src/base/cursor.h"
#include "symbols/dso/dso.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/search.h"

struct recorded_module {
	char *name, *path; /* the first as the DSO column has it */
	uint64_t start, end;
};

struct recorded {
	struct map tables; /* by path */
	char *kallsyms;    /* a copy, or NULL */

	/* Where one of the kernel's symbols lay. */
	uint64_t anchor;
	bool anchor_is_stext;
	VECTOR(struct recorded_module) modules;
};

void recorded_init(struct recorded *recorded);
void recorded_deinit(struct recorded *recorded);

/* From simpleperf's section "file", or "file2", which has protocol buffers. */
void recorded_add_tables(struct recorded *recorded, struct cursor bytes, bool is_file2);

/* Tells where a file is mapped, which the oldest tables depend on. */
void recorded_see_mapping(struct recorded *recorded, const char *path, struct mapped_range *range);

/* Replaces `table` with the embedded one, if there is one. */
bool recorded_copy_table(const struct recorded *recorded, const char *path, struct symtab *table);

/* Takes the record of where the kernel or a module lies. */
void recorded_map_kernel(struct recorded *recorded, struct recording_origin *origin, const struct mapped_range *range,
                         const char *path);

/* These fill a table with the addresses of that time. `all` is for the second, and has the symbols of modules too. */
enum dso_error recorded_read_kernel(const struct recorded *recorded, struct search_paths *search, struct symtab *all,
                                    struct kernel_text *text);
enum dso_error recorded_read_module(const struct recorded *recorded, const struct recorded_module *module,
                                    const struct symtab *all, struct symtab *table);
