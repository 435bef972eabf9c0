/* All DSOs: which one a mapping or a kernel address means, and when each is read and freed. Collector only. */
#pragma once

#include "src/base/workers.h"
#include "symbols/annotate/cache.h"
#include "symbols/code/code_reader.h"
#include "symbols/dso/address_space.h"
#include "symbols/jit/jit.h"
#include "symbols/search.h"

/* Where a sample landed. */
struct dso_offset {
	struct dso *dso;
	uint64_t offset;
};

/* DSOs for samples that lie in no mapping. */
enum pseudo_dso {
	PSEUDO_UNKNOWN,
	PSEUDO_FOLDED, /* rare code whose samples were merged to save memory */
	PSEUDO_GUEST_USER,
	PSEUDO_GUEST_KERNEL,
	PSEUDO_HYPERVISOR,
	PSEUDO_WAIT,      /* a thread was off its CPU, and nothing tells where */
	PSEUDO_UNSAMPLED, /* a counter saw it, and no sample did */
	PSEUDO_COUNT
};

struct dso_cache;

/* Destroy the workers first. */
struct dso_cache *dso_cache_create(struct workers *workers, const struct search_paths *search);
void dso_cache_destroy(struct dso_cache *dsos);

struct annotation_cache *dso_cache_annotations(const struct dso_cache *dsos);

struct dso_offset dso_cache_pseudo(const struct dso_cache *dsos, enum pseudo_dso which);

/* `path` is as the kernel gives it, in a record or in /proc/PID/maps. Nothing is opened yet. */
struct mapping dso_cache_map(struct dso_cache *dsos, const struct mapped_range *range, const char *path,
                             uint64_t since_ns);

/* The same for a mapping of data. Its DSO only has a path to call it by: a file's, [heap], [stack] or [anon]. */
struct mapping dso_cache_map_data(struct dso_cache *dsos, const struct mapped_range *range, const char *path,
                                  uint64_t since_ns);

/* Of a recording: where its kernel or a module lies, and the names that simpleperf has put into it. */
void dso_cache_map_kernel(struct dso_cache *dsos, const struct mapped_range *range, const char *path);
void dso_cache_embed_tables(struct dso_cache *dsos, const void *bytes, size_t size, bool is_file2);
void dso_cache_embed_kallsyms(struct dso_cache *dsos, const char *text, size_t size);

/* These two start to read the DSO if this is its first sample. The task is one that has the mapping. */
struct dso_offset dso_cache_locate_user(struct dso_cache *dsos, struct mapping *mapping, uint64_t address, int32_t pid,
                                        int32_t tid);

/* Starts to read the call frame information of an original that has settled. Returns whether that is done. */
bool dso_cache_prepare_cfi(struct dso_cache *dsos, struct dso *dso);

/* The same for its variables. */
bool dso_cache_prepare_variables(struct dso_cache *dsos, struct dso *dso);

/* As a code_read_function. It starts to read what is not there yet. */
enum code_read dso_cache_read_code(struct dso_cache *dsos, struct dso *dso, uint64_t offset, uint8_t *bytes);

/* Whether it is not known yet if the DSO is a file or generated code. */
bool dso_cache_kind_is_open(const struct dso *dso);

/* A new DSO for the generated code of a process; its mappings only say that they hold such code. */
struct dso *dso_cache_add_jit(struct dso_cache *dsos, const struct mapping_owner *owner, const char *runtime,
                              uint64_t born_ns);

/* A new DSO that has settled, for the caller to give the names that were saved. */
struct dso *dso_cache_add_saved(struct dso_cache *dsos, enum dso_kind kind, const char *path);

/* Makes sure that its names are read after this time. `mappings` may have its jitdump. */
void dso_cache_poll_jit(struct dso_cache *dsos, struct dso *dso, const address_space *mappings, uint64_t after_ns);

/* Gives the text that the looks have found on anonymous memory back to its files. */
void dso_cache_apply_remaps(struct dso_cache *dsos, struct dso *dso, address_space *mappings);

/* For samples taken between the two times. */
struct dso_offset dso_cache_locate_kernel(struct dso_cache *dsos, uint64_t address, uint64_t first_ns,
                                          uint64_t last_ns);

/* Starts to read the kernel's names ahead of its first sample. */
void dso_cache_prepare_kernel(struct dso_cache *dsos);

/* Code that the kernel has generated or freed, from KSYMBOL records. */
void dso_cache_add_ksymbol(struct dso_cache *dsos, uint64_t start, uint64_t end, const char *name, bool is_bpf,
                           uint64_t time_ns);
void dso_cache_remove_ksymbol(struct dso_cache *dsos, uint64_t start, uint64_t end);

/* Whether every DSO that was asked for before this time has settled. */
bool dso_cache_settled(const struct dso_cache *dsos, uint64_t asked_before_ns);

/* Grows whenever an id that dso_resolve_cached has given may have changed. */
uint64_t dso_cache_renamings(const struct dso_cache *dsos);

/*
 * Gives wanted_symbols to each file that is not marked in_use and has had no samples for so long, and returns
 * whether there are any. The caller sets those, and the second call drops the other symbols.
 */
bool dso_cache_begin_pruning(struct dso_cache *dsos, uint64_t now, uint64_t rested_ns);
void dso_cache_finish_pruning(struct dso_cache *dsos);

/* Frees those not marked in_use, and clears the marks. */
void dso_cache_sweep(struct dso_cache *dsos);

size_t dso_cache_count(const struct dso_cache *dsos);

/* Lets go of the files whose latest `use` was by a task that no longer runs them. Call it several times a second. */
void dso_cache_release_files(struct dso_cache *dsos, bool (*is_running)(void *context, const struct dso *dso),
                             void *context);

/* The names of the files that were taken from --symfs on the user's word. */
void dso_cache_list_unproven(const struct dso_cache *dsos, string_vector *names);
