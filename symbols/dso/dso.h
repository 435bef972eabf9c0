/*
 * A DSO is code that samples can land in: a file, the kernel, generated code. A sample is kept as a DSO and an
 * offset, and is named only when a query asks, so names that load late still reach it. The collector owns all DSOs.
 */
#pragma once

#include "src/base/file_identity.h"
#include "src/base/map.h"
#include "symbols/dso/code_pages.h"
#include "symbols/dso_error.h"
#include "symbols/find/locate.h"
#include "symbols/symtab.h"

enum dso_kind {
	DSO_FILE,
	DSO_VDSO,
	DSO_JIT,
	DSO_KERNEL,
	DSO_MODULES, /* kernel code outside the kernel's own text, as it lay at one time */
	DSO_KSYMBOL, /* one BPF program or trampoline */
	DSO_LABEL,   /* named only as a whole: a guest, the hypervisor, waits of unknown place */
	DSO_OTHER,   /* nothing that has names */
};

enum dso_state {
	DSO_UNOPENED, /* no sample has landed in it */
	DSO_OPENING,
	DSO_LOADING,
	DSO_SETTLED, /* it has the names that it will get */
};

struct cfi;
struct jit;
struct dso_annotations;

struct dso {
	enum dso_kind kind;
	enum dso_state state;
	enum dso_error dso_error;
	enum dso_error lines_error; /* why its file could not be had when some lines were wanted */
	char *path;
	const char *name; /* what the DSO column shows */
	struct file_identity identity;
	uint64_t dso_id;       /* the same for DSOs that are one DSO to the user */
	struct dso *canonical; /* the same code, met earlier under another identity; it has the names */
	struct symtab table;   /* empty until settled */
	struct map demangled;
	bool is_saved; /* its names and lines come from a saved profile, and only its code from a file */
	enum dso_state cfi_state;
	struct cfi *cfi; /* NULL until a stack needs it, and if the file cannot be read */
	code_pages code; /* where that does not describe it */
	enum dso_state variables_state;
	struct symtab variables;            /* empty until a data address needs them */
	bool is_runtime;                    /* the C or C++ library, the dynamic loader or the vdso */
	struct jit *jit;                    /* of one process's generated code; else NULL */
	struct dso_annotations *inspection; /* NULL until its lines or its code are asked for */
	struct located_file file;   /* kept open, as it may be deleted before it is annotated; -1 if it is not */
	struct mapping_owner owner; /* to open it again if it is not */
	size_t copied_bytes;        /* if that file is a copy in memory; else 0 */
	bool is_being_copied;
	struct {
		uint64_t address, ns;
		int32_t pid, tid;
		bool is_new;  /* since `ns` */
	} use;                /* its latest sample or frame */
	uint64_t base;        /* of a BPF program: its address */
	uint64_t mapped_ns;   /* of the mapping for which it was opened */
	uint64_t asked_ns;    /* when it was opened */
	uint64_t sampled_ns;  /* the last sweep before which it had samples, by the profile's time */
	bool was_sampled;     /* since that */
	bool is_pruned;       /* it has only the names that history needs, and gets no more samples */
	bool *wanted_symbols; /* one for each, while it is being pruned; else NULL */
	bool is_counted;      /* somebody has relied on its ids since they last changed */
	bool in_use;          /* set by whoever refers to it before dso_cache_sweep */
};

/* Where an offset lies. The ids stay the same when DSOs are freed and loaded again. */
struct sym_location {
	uint64_t dso_id, symbol_id;
	const struct symbol *symbol; /* NULL outside every known function */
	const char *module;          /* of a kernel symbol, or NULL */
	uint64_t offset;             /* in the table, which generated code may not have had when it was sampled */
};

/* Room for a label that has to be put together. */
struct label_buffer {
	char text[320];
};

struct dso *dso_create(enum dso_kind kind, const char *path);
void dso_destroy(struct dso *dso);

/* Takes over a better table than the one that it has. */
void dso_replace_table(struct dso *dso, struct symtab *table);

/* Keeps its wanted symbols alone, and nothing that new samples would need. */
void dso_prune(struct dso *dso);

/* The DSO that has this one's names. The calls below want that one. */
static inline struct dso *dso_canonical(struct dso *dso)
{
	return dso->canonical ? dso->canonical : dso;
}

static inline bool dso_is_kernel(const struct dso *dso)
{
	return dso->kind == DSO_KERNEL || dso->kind == DSO_MODULES || dso->kind == DSO_KSYMBOL;
}

struct sym_location dso_resolve(const struct dso *dso, uint64_t offset);

/* The same of its original, for a caller that keeps the ids: dso_cache_renamings tells when they may have changed. */
static inline struct sym_location dso_resolve_cached(struct dso *dso, uint64_t offset)
{
	struct dso *const canonical = dso_canonical(dso);
	const struct sym_location sym = dso_resolve(canonical, offset);

	canonical->is_counted |= !canonical->jit || !sym.symbol; /* generated code only gains names */
	return sym;
}

static inline bool sym_is_named(const struct sym_location *sym)
{
	return sym->symbol && sym->symbol->name;
}

/* Valid while the DSO and the buffer are. Code without a name gets a label in brackets. */
const char *dso_symbol_label(struct dso *dso, const struct sym_location *sym, struct label_buffer *buffer);
const char *dso_label(const struct dso *dso, const struct sym_location *sym, struct label_buffer *buffer);

/* The other functions that the linker has folded into its code. The second puts them on lines, to free; NULL for none.
 */
void dso_list_aliases(struct dso *dso, const struct sym_location *sym, string_vector *names);
char *dso_join_aliases(struct dso *dso, const struct sym_location *sym);

/* Why code of this DSO has no name, with the remedy, as a string to free; NULL if there is nothing to say. */
char *dso_explain(const struct dso *dso);

/* How to get lines for its code, as a sentence to free. `dso` is its label, which tells a module from the kernel. */
char *dso_lines_remedy(const struct dso *dso, const char *dso_name);
