/* All DSOs of a profile: which one a mapping or a kernel address means, and when each is read. Collector only. */
#pragma once

#include "symbols/annotate/cache.h"
#include "symbols/kinds/kernel.h"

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

/* The symbols that simpleperf has put into a recording. Any may be empty. */
struct recorded_symbols {
	struct cursor tables, tables2; /* its sections "file" and "file2" */
	struct cursor kallsyms;
};

struct dso_cache;

/* `recorded` is NULL unless the code is that of a recording. Destroy the workers first. */
struct dso_cache *dso_cache_create(struct workers *workers, const struct search_paths *search,
                                   const struct code_origin *origin, const struct recorded_symbols *recorded);
void dso_cache_destroy(struct dso_cache *dsos);

struct dso_pool *dso_cache_pool(const struct dso_cache *dsos);
struct kernel *dso_cache_kernel(struct dso_cache *dsos);
struct annotation_cache *dso_cache_annotations(const struct dso_cache *dsos);
struct dso *dso_cache_pseudo(const struct dso_cache *dsos, enum pseudo_dso which);

/*
 * `path` is as the kernel gives it, in a record or in /proc/PID/maps. Nothing is opened yet. All generated code has one
 * DSO here, which only says that the mapping holds such code; its samples belong in that of their process.
 */
struct mapping dso_cache_map(struct dso_cache *dsos, const struct mapped_range *range, const char *path,
                             uint64_t since_ns);

/* The same for a mapping of data. Its DSO only has a path to call it by: a file's, [heap], [stack] or [anon]. */
struct mapping dso_cache_map_data(struct dso_cache *dsos, const struct mapped_range *range, const char *path,
                                  uint64_t since_ns);

/* From a recording: where its kernel or a module lay. */
void dso_cache_map_kernel(struct dso_cache *dsos, const struct mapped_range *range, const char *path);

/* Gives the text that a process's generated code has been found to be (symbols/jit/hugetext.h) back to its files. */
void dso_cache_apply_remaps(struct dso_cache *dsos, struct dso *jit, address_space *mappings);

/* These start to read the DSO if this is its first sample. The task is one that has the mapping. */
struct dso_offset dso_cache_locate_user(struct dso_cache *dsos, struct mapping *mapping, uint64_t address, int32_t pid,
                                        int32_t tid);
struct dso_offset dso_cache_locate_kernel(struct dso_cache *dsos, uint64_t address, uint64_t first_ns,
                                          uint64_t last_ns);

/* Whether no worker is reading symbols that were asked for before this time, nor any lines or code. */
bool dso_cache_is_idle(const struct dso_cache *dsos, uint64_t requested_before_ns);

/* Lets go of the files of programs that have ended. Call it several times a second. */
void dso_cache_release_files(struct dso_cache *dsos, dso_is_running_function *is_running, void *context);

/* As dso_pool_begin_sweep and dso_pool_sweep, with the DSOs that the cache itself needs. */
void dso_cache_begin_sweep(struct dso_cache *dsos, uint64_t now, uint64_t idle_ns);
void dso_cache_sweep(struct dso_cache *dsos);

/* The names of the files that were taken from --symfs on the user's word. */
void dso_cache_list_unproven(const struct dso_cache *dsos, string_vector *names);
