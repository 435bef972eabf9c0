/*
 * The kinds of code that a DSO can hold, and a table of the properties of each kind. The table also holds for the DSOs
 * of a saved profile. How a kind gets its symbols and its bytes is in symbols/kinds/.
 */
#pragma once

#include <stdbool.h>

enum dso_kind {
	DSO_FILE,
	DSO_VDSO,
	DSO_JIT,
	DSO_KERNEL,
	DSO_MODULES,     /* kernel code outside the kernel's own text, as it lay at one time */
	DSO_KSYMBOL,     /* one BPF program or trampoline */
	DSO_LABEL,       /* has one label for all its code: a guest, the hypervisor, off-CPU time in unknown code */
	DSO_OTHER,       /* code that has no names, and mappings of data */
	DSO_INTERPRETED, /* the functions that an interpreter runs (symbols/kinds/interpreted.h) */
	DSO_KIND_COUNT
};

/* The class of code that decides the colour of a row or a frame. */
enum code_kind {
	CODE_MIXED,
	CODE_USER,
	CODE_KERNEL,
	CODE_GENERATED,
	CODE_INTERPRETED,
	CODE_OTHER
};

struct dso_kind_info {
	enum code_kind code;
	const char *unnamed; /* the label of code that no symbol covers; NULL for the DSO's own name */
	bool has_lines;
	bool lacks_names_by_nature; /* code without a name is normal here, and gets no notice */
	const char *unnamed_reason; /* why code has no name, after the DSO's; NULL if that depends on the DSO */
	const char *lines_remedy;   /* how to get source lines; NULL if that depends on the file */
};

extern const struct dso_kind_info dso_kinds[DSO_KIND_COUNT];
