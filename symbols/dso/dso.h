/*
 * A DSO is code that samples can land in: a file, the kernel, or the generated code of one process. A sample is kept
 * as a DSO and an offset, and is resolved only when a query asks, so symbols that load late still reach it.
 *
 * This header has four parts:
 *   1. Properties and loading, for any DSO.
 *   2. Symbols and code, for a canonical DSO.
 *   3. The pool, which owns all DSOs of a profile.
 *   4. Mark and sweep, by which the pool frees DSOs and symbols that nothing refers to.
 *
 * A DSO never moves in memory. Collector only. To implement a kind of DSO, see symbols/dso/dso_ops.h.
 */
#pragma once

#include "symbols/dso/open_files.h"
#include "symbols/dso/sections.h"
#include "symbols/sym_location.h"

struct dso;
struct dso_pool;

/* Where a sample or a frame lies. */
struct dso_offset {
	struct dso *dso;
	uint64_t offset;
};

enum dso_state {
	DSO_UNLOADED, /* no sample has landed in it */
	DSO_LOADING,
	DSO_LOADED /* it has the symbols that it will get, which may be none */
};

/* ---- 1. Properties and loading, for any DSO ---- */

/* The same code may be mapped under several identities, each with a DSO. Only the canonical one has the symbols. */
struct dso *dso_canonical(struct dso *dso);

enum dso_kind dso_kind(const struct dso *dso);
enum dso_state dso_state(const struct dso *dso);
enum dso_error dso_error(const struct dso *dso);
uint64_t dso_id(const struct dso *dso);
const char *dso_path(const struct dso *dso);
const char *dso_name(const struct dso *dso);
const struct symtab *dso_symtab(const struct dso *dso);

/* Returns the DSO's file as it was found. Its `file` is NULL while it is not open. */
const struct located_file *dso_located(const struct dso *dso);

/* Returns the build id of the DSO's file, or else that of its mapping. The size is 0 if there is none. */
struct build_id dso_build_id(const struct dso *dso);

/* Whether the DSO is the C or C++ library, the dynamic loader or the vdso. */
bool dso_is_c_runtime(const struct dso *dso);

/* Whether symbols are added during sampling. The names then move in memory, and a function may appear several times. */
bool dso_is_growing(const struct dso *dso);

static inline enum code_kind dso_code_kind(const struct dso *dso)
{
	return dso_kinds[dso_kind(dso)].code;
}

static inline bool dso_is_kernel(const struct dso *dso)
{
	return dso_code_kind(dso) == CODE_KERNEL;
}

static inline bool dso_is_generated(const struct dso *dso)
{
	return dso_code_kind(dso) == CODE_GENERATED;
}

static inline bool dso_is_interpreted(const struct dso *dso)
{
	return dso_kind(dso) == DSO_INTERPRETED;
}

/* A value that a higher layer may cache in a DSO. It starts as 0. */
uint8_t dso_note(const struct dso *dso);
void dso_set_note(struct dso *dso, uint8_t note);

/* Starts to read the DSO's symbols. `owner` is a task that has had it mapped since `mapped_ns`. */
void dso_load(struct dso *dso, const struct mapping_owner *owner, uint64_t mapped_ns);

/*
 * Keeps the DSO's file open and its symbols unpruned. Call it for each sample or frame in user code. Returns whether
 * the file has been read, so that nothing more has to be done for the sample.
 */
bool dso_note_use(struct dso *dso, struct dso_use use);

/* Resolves an offset for a caller that caches the ids. dso_pool_renamings tells when cached ids are out of date. */
struct sym_location dso_resolve_cached(struct dso *dso, uint64_t offset);

/* Makes a later dso_resolve_cached faster, as symtab_prefetch does. */
void dso_prefetch(const struct dso *dso, uint64_t offset, enum prefetch_stage stage);

/* ---- 2. Symbols and code, for a canonical DSO ---- */

struct sym_location dso_resolve(const struct dso *dso, uint64_t offset);

/* Returns the offset at which the function that contains `offset` starts, or `offset` itself if there is none. */
uint64_t dso_function_offset(const struct dso *dso, uint64_t offset);

/* These translate between symbol table offsets and code addresses. dso_offset_of returns UINT64_MAX for none. */
uint64_t dso_address_of(const struct dso *dso, uint64_t offset);
uint64_t dso_offset_of(const struct dso *dso, uint64_t address);

/* Returns the demangled name of a symbol, which must have a name. It is valid until the DSO's symbols change. */
const char *dso_symbol_name(struct dso *dso, const struct symbol *symbol);

/* Returns false if annotation is sure to have nothing to show for this code. */
bool dso_may_have_code(const struct dso *dso, const struct sym_location *sym);

/* Returns what a worker needs to read the file, or the code of `function` if not NULL. The caller destroys it. */
struct dso_file *dso_copy_file(const struct dso *dso, const struct sym_location *function);

/* Starts to read the call frame information or the variables of a loaded DSO. Returns false while that is under way. */
bool dso_prepare(struct dso *dso, enum section which);

/* Until dso_prepare has finished, dso_cfi returns NULL and dso_variables an empty table. */
const struct cfi *dso_cfi(const struct dso *dso);
const struct symtab *dso_variables(const struct dso *dso);

/* The `read` of a code_reader whose `code` is a DSO. It starts to read code that is not in memory yet. */
enum code_read dso_read_code(void *dso, uint64_t offset, uint8_t *bytes);

/* ---- 3. The pool ---- */

/* Destroy the workers before the pool. */
struct dso_pool *dso_pool_create(struct workers *workers, const struct search_paths *search,
                                 const struct code_origin *origin);
void dso_pool_destroy(struct dso_pool *pool);

const struct loader *dso_pool_loader(const struct dso_pool *pool);
size_t dso_pool_count(const struct dso_pool *pool);
struct dso *dso_pool_at(const struct dso_pool *pool, size_t index);

/* Returns the memory of the DSOs that only samples and stacks kept through the last sweep. */
size_t dso_pool_bytes(const struct dso_pool *pool);

/* Returns a counter that grows whenever an id from dso_resolve_cached may have changed. */
uint64_t dso_pool_renamings(const struct dso_pool *pool);

/* Releases the files of programs that have ended (symbols/dso/open_files.h). Call it several times a second. */
void dso_pool_release_files(struct dso_pool *pool, dso_is_running_function *is_running, void *context);

/* ---- 4. Mark and sweep, in the order of the calls ---- */

/* Keeps a DSO and its canonical DSO. Before dso_pool_begin_sweep it also keeps all their symbols, for new samples. */
void dso_mark_whole(struct dso *dso);

/*
 * Chooses the files to prune: those that are not marked yet and have had no samples for `idle_ns`. A pruned file keeps
 * only the symbols that dso_mark marks, and gets no more samples. An `idle_ns` of NEVER prunes none.
 */
void dso_pool_begin_sweep(struct dso_pool *pool, uint64_t now, uint64_t idle_ns);

/* Keeps the canonical DSO and its symbol at this offset. Returns that DSO, to store in place of `dso`, which may go. */
struct dso *dso_mark(struct dso *dso, uint64_t offset);

/* After marking, these tell whether the sweep will keep the DSO at all, and whether it will keep it unpruned. */
bool dso_is_marked(const struct dso *dso);
bool dso_stays_whole(struct dso *dso);

/* Frees the DSOs that are not marked, prunes the chosen files, and clears the marks. */
void dso_pool_sweep(struct dso_pool *pool);
