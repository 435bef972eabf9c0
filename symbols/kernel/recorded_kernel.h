/*
 * Finds the symbols of the kernel that a recording was made under. They come from the recording, from a running kernel
 * of the same build, from that kernel's vmlinux, or from perf's cache. No source is used without proof.
 */
#pragma once

#include "symbols/find/simpleperf.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/search.h"

struct recorded_module {
	char *name; /* as the DSO column shows it */
	char *path;
	uint64_t start, end;
};

struct recorded_kernel {
	struct simpleperf_tables *tables;
	char *kallsyms; /* the copy that the recording has, or NULL */
	struct build_id build_id;
	bool is_running; /* it is the kernel of this boot; known after recorded_kernel_read */
	uint64_t anchor; /* the address of _stext or of _text */
	bool anchor_is_stext;
	VECTOR(struct recorded_module) modules;

	char *kcore_path; /* owned; may be NULL */
	bool has_sought_code;
	struct held_file *code; /* that copy or a vmlinux, or NULL */
	uint64_t load_bias;
};

/* Copies `kallsyms`, whose size may be 0. The tables must outlive `recorded`. */
void recorded_kernel_init(struct recorded_kernel *recorded, struct simpleperf_tables *tables, const char *kallsyms,
                          size_t size);
void recorded_kernel_deinit(struct recorded_kernel *recorded);

/* Takes the record that says where the kernel or a module lay. */
void recorded_kernel_map(struct recorded_kernel *recorded, const struct mapped_range *range, const char *path);

/* Fills `all` with the symbols of the kernel and its modules, at the addresses that they had in the recording. */
enum dso_error recorded_kernel_read(struct recorded_kernel *recorded, const struct search_paths *search,
                                    const struct code_origin *origin, struct symtab *all, struct kernel_text *text);

/* Fills `table` with the symbols of one module, from its embedded table or else from `all`. */
enum dso_error recorded_kernel_read_module(const struct recorded_kernel *recorded, const struct recorded_module *module,
                                           const struct symtab *all, struct symtab *table);

/*
 * Reads code from the recording's copy, from the kernel if that still runs, or from a vmlinux that the user has named.
 * Call it after recorded_kernel_read.
 */
bool recorded_kernel_read_code(struct recorded_kernel *recorded, const struct search_paths *search,
                               const struct kernel_text *text, uint64_t address, uint8_t *bytes, size_t size);
