/*
 * The DSO cache finds or creates the DSO for a mapping or a kernel address, and starts to load it at its first sample.
 * It owns the profile's DSO pool, kernel and annotation cache. Collector only.
 */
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
	PSEUDO_SKID,      /* an event of user code was sampled only after the thread had entered the kernel */
	PSEUDO_WAIT,      /* a thread was off its CPU in unknown code */
	PSEUDO_UNSAMPLED, /* counted events that no sample accounts for */
	PSEUDO_COUNT
};

/* The symbols and code that a recording has with it. Any may be empty. */
struct recorded_symbols {
	struct cursor tables, tables2; /* the feature sections "file" and "file2" */
	struct cursor kallsyms;
	const char *kcore_path; /* where perf record --kcore has copied the kernel's code, if it has; may be NULL */
};

struct dso_cache;

/* `recorded` is NULL unless the samples come from a perf.data file. Destroy the workers before the cache. */
struct dso_cache *dso_cache_create(struct workers *workers, const struct search_paths *search,
                                   const struct code_origin *origin, const struct recorded_symbols *recorded);
void dso_cache_destroy(struct dso_cache *dsos);

struct dso_pool *dso_cache_pool(const struct dso_cache *dsos);
struct kernel *dso_cache_kernel(struct dso_cache *dsos);
struct annotation_cache *dso_cache_annotations(const struct dso_cache *dsos);
struct dso *dso_cache_pseudo(const struct dso_cache *dsos, enum pseudo_dso which);

/*
 * Returns the mapping for a range of code, with its DSO. Nothing is opened yet. `path` is as the kernel gives it, in a
 * record or in /proc/PID/maps.
 *
 * All mappings of generated code get one placeholder DSO. Their samples belong in the DSO of their process
 * (symbols/kinds/jit.h).
 */
struct mapping dso_cache_map(struct dso_cache *dsos, const struct mapped_range *range, const char *path,
                             uint64_t since_ns);

/* Returns the mapping for a range of data. Its DSO has only a path: a file's, [heap], [stack] or [anon]. */
struct mapping dso_cache_map_data(struct dso_cache *dsos, const struct mapped_range *range, const char *path,
                                  uint64_t since_ns);

/* Takes a recording's record of where its kernel or a module was mapped. */
void dso_cache_map_kernel(struct dso_cache *dsos, const struct mapped_range *range, const char *path);

/* Maps a file again wherever polls of `jit` have found its text on anonymous memory (symbols/jit/hugetext.h). */
void dso_cache_apply_remaps(struct dso_cache *dsos, struct dso *jit, address_space *mappings);

/*
 * These return the DSO and offset of an address, and start to load the DSO at its first sample. `pid` and `tid` are a
 * task that has the mapping. `first_ns` and `last_ns` bound the times of the samples.
 */
struct dso_offset dso_cache_locate_user(struct dso_cache *dsos, struct mapping *mapping, uint64_t address, int32_t pid,
                                        int32_t tid);
struct dso_offset dso_cache_locate_kernel(struct dso_cache *dsos, uint64_t address, uint64_t first_ns,
                                          uint64_t last_ns);

/* Whether no worker is reading symbols that were asked for before this time, nor any lines or code. */
bool dso_cache_is_idle(const struct dso_cache *dsos, uint64_t requested_before_ns);

/* Releases the files and root directories of programs that have ended. Call it several times a second. */
void dso_cache_release_files(struct dso_cache *dsos, dso_is_running_function *is_running, void *context);

/* These wrap dso_pool_begin_sweep and dso_pool_sweep. They keep the DSOs that the cache itself needs. */
void dso_cache_begin_sweep(struct dso_cache *dsos, uint64_t now, uint64_t idle_ns);
void dso_cache_sweep(struct dso_cache *dsos);

/* Appends the names of the files that were taken from --symfs with no proof that they are the ones that ran. */
void dso_cache_list_unproven(const struct dso_cache *dsos, string_vector *names);
