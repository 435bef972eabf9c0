/*
 * A DSO is code that samples can land in: a file, the kernel, or the generated code of one process. A sample is kept
 * as a DSO and an offset, and is named only when a query asks, so symbols that load late still reach it.
 *
 * A pool owns all DSOs of a profile, and a DSO never moves. The collector makes every call.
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

/* The same code may be mapped under several identities. Only the canonical DSO has its symbols. */
struct dso *dso_canonical(struct dso *dso);

enum dso_kind dso_kind(const struct dso *dso);
enum dso_state dso_state(const struct dso *dso);
enum dso_error dso_error(const struct dso *dso);
uint64_t dso_id(const struct dso *dso);
const char *dso_path(const struct dso *dso);
const char *dso_name(const struct dso *dso);
const struct symtab *dso_symtab(const struct dso *dso);

/* Its file as it was found. The descriptors are -1 if it is not open. */
const struct located_file *dso_located(const struct dso *dso);

/* That of its file or else of its mapping. The size is 0 if it has none. */
struct build_id dso_build_id(const struct dso *dso);

/* Whether it is the C or C++ library, the dynamic loader or the vdso. */
bool dso_is_c_runtime(const struct dso *dso);

/* Whether symbols are added as it runs. Its names then move in memory, and a function may be there several times. */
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

/* Starts to read its symbols. `owner` is a task that has had it mapped since `mapped_ns`. */
void dso_load(struct dso *dso, const struct mapping_owner *owner, uint64_t mapped_ns);

/* Call for each sample or frame in user code. */
void dso_note_use(struct dso *dso, struct dso_use use);

/* The calls from here to the next heading want a canonical DSO. */

struct sym_location dso_resolve(const struct dso *dso, uint64_t offset);

/* The offset at which the function that holds this offset starts; the offset itself outside every function. */
uint64_t dso_function_offset(const struct dso *dso, uint64_t offset);

/* Between offsets in the symbol table and the addresses of the code. The second gives UINT64_MAX for none. */
uint64_t dso_address_of(const struct dso *dso, uint64_t offset);
uint64_t dso_offset_of(const struct dso *dso, uint64_t address);

/* The demangled name of a symbol that has one. It is valid until the DSO's symbols change. */
const char *dso_symbol_name(struct dso *dso, const struct symbol *symbol);

/* A copy for a worker to reach its file by, or the code of `function` if that is not NULL. The caller destroys it. */
struct dso_file *dso_copy_file(const struct dso *dso, const struct sym_location *function);

/* Starts to read its call frame information or its variables, once it has loaded. False while that is under way. */
bool dso_prepare(struct dso *dso, enum section which);

/* NULL, and empty, until they have been prepared. */
const struct cfi *dso_cfi(const struct dso *dso);
const struct symtab *dso_variables(const struct dso *dso);

/* The `read` of a code_reader whose `code` is a DSO. It starts to read what is not there yet. */
enum code_read dso_read_code(void *dso, uint64_t offset, uint8_t *bytes);

/* The pool, and caching. */

/* Resolves an offset of any DSO for a caller that keeps the ids. dso_pool_renamings tells when they are outdated. */
struct sym_location dso_resolve_cached(struct dso *dso, uint64_t offset);

/* Keeps the canonical DSO, and its symbol at this offset, through the next sweep. Hold on to the one that it returns.
 */
struct dso *dso_mark(struct dso *dso, uint64_t offset);

/* Keeps a DSO with all its symbols, as more samples may land in it. */
void dso_mark_whole(struct dso *dso);

/* Between marking and the sweep: whether it will be kept at all, and whether it will be fit for new samples. */
bool dso_is_marked(const struct dso *dso);
bool dso_stays_whole(struct dso *dso);

/* Destroy the workers first. */
struct dso_pool *dso_pool_create(struct workers *workers, const struct search_paths *search,
                                 const struct code_origin *origin);
void dso_pool_destroy(struct dso_pool *pool);

const struct loader *dso_pool_loader(const struct dso_pool *pool);
size_t dso_pool_count(const struct dso_pool *pool);
struct dso *dso_pool_at(const struct dso_pool *pool, size_t index);

/* Of the DSOs themselves, without their symbols. */
size_t dso_pool_bytes(const struct dso_pool *pool);

/* Grows whenever an id that dso_resolve_cached has given may have changed. */
uint64_t dso_pool_renamings(const struct dso_pool *pool);

/* Lets go of the files of programs that have ended (symbols/dso/open_files.h). Call it several times a second. */
void dso_pool_release_files(struct dso_pool *pool, dso_is_running_function *is_running, void *context);

/*
 * Call after all dso_mark_whole and before any dso_mark. A file that is not marked by then, and has had no samples for
 * `idle_ns`, keeps only the symbols that are marked afterwards. With NEVER, none loses any.
 */
void dso_pool_begin_sweep(struct dso_pool *pool, uint64_t now, uint64_t idle_ns);

/* Frees the DSOs that are not marked, prunes those files, and clears the marks. */
void dso_pool_sweep(struct dso_pool *pool);
