/*
 * The annotation cache holds source lines, listings and the debug files from debuginfod. Workers read each when a query
 * first asks for it. Every DSO that is passed here must be canonical. Collector only.
 */
#pragma once

#include "symbols/annotate/listings.h"

struct annotation_cache;

struct line_info {
	struct srcline srcline;
	uint64_t line_id, inlined_id; /* the same for the same file and line, and for the same inlined function */
};

/* Destroy the workers before the cache. */
struct annotation_cache *annotation_cache_create(struct workers *workers, struct dso *kernel);
void annotation_cache_destroy(struct annotation_cache *cache);

/* These two return NULL until the result has been read. A result is valid until the next call into the cache. */
const struct line_info *annotation_cache_line(struct annotation_cache *cache, struct dso *dso,
                                              const struct sym_location *sym);
const struct listing *annotation_cache_listing(struct annotation_cache *cache, const struct function *function,
                                               enum syntax syntax);

/* Sets the source line of one offset of a saved DSO. Such a DSO has no other lines. */
void annotation_cache_restore_srcline(struct annotation_cache *cache, struct dso *dso, uint64_t offset,
                                      const struct srcline *srcline);

/* Finds a function that has been listed, or that a listed one calls. Returns false if there is none with this id. */
bool annotation_cache_find_function(const struct annotation_cache *cache, struct function_id id,
                                    struct function *function);

/* Returns a progress message for the listing of one of the DSO's functions, to free. */
char *annotation_cache_progress(const struct annotation_cache *cache, const struct dso *dso);

/* Returns why the DSO's file could not be opened when its lines were requested. */
enum dso_error annotation_cache_lines_error(const struct annotation_cache *cache, const struct dso *dso);

/* Asks debuginfod for the DSO's debug file, once, if the user has named a server. */
void annotation_cache_download(struct annotation_cache *cache, struct dso *dso);

/* Returns the state of the DSO's download as a sentence to free, or NULL if there is nothing to say. */
char *annotation_cache_describe_download(const struct annotation_cache *cache, const struct dso *dso);

/* Starts jobs for the lines and listings requested. Returns whether there were new requests since the last call. */
bool annotation_cache_submit(struct annotation_cache *cache);

/* Applies the downloads that have ended. Returns whether there were any. */
bool annotation_cache_finish(struct annotation_cache *cache);

/*
 * Whether an answer need not wait: no job is running, and no download has started in the last few seconds and still
 * runs.
 */
bool annotation_cache_is_idle(const struct annotation_cache *cache);

/* Marks the DSOs that have a listing, a job or a download. */
void annotation_cache_mark(struct annotation_cache *cache);

/* Forgets the DSOs that are not marked. Call it before dso_pool_sweep. */
void annotation_cache_sweep(struct annotation_cache *cache);

/* Ends the parsers of lines that have not been used for a while. Call it several times a second. */
void annotation_cache_release_parsers(struct annotation_cache *cache);

/*
 * For a run of months, in which each interval has a few new addresses, and each would have a debug file opened anew.
 * After its first lines, a DSO gets more only when enough of the samples that the second function is told of lack
 * theirs.
 */
void annotation_cache_ration(struct annotation_cache *cache);
void annotation_cache_note_samples(struct annotation_cache *cache, const struct dso *dso, uint64_t offset,
                                   uint64_t samples);
