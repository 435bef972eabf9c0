/*
 * Source lines and listings, which workers read when a query first asks for them, and debug files from debuginfod.
 * DSOs must be canonical. Collector only.
 */
#pragma once

#include "symbols/annotate/listings.h"

struct annotation_cache;

struct line_info {
	struct srcline srcline;
	uint64_t line_id, inlined_id; /* the same for the same file and line, and for the same inlined function */
};

/* Destroy the workers first. */
struct annotation_cache *annotation_cache_create(struct workers *workers, struct dso *kernel);
void annotation_cache_destroy(struct annotation_cache *cache);

/* These two give NULL while it is being read. What they give lasts until the next call of any function here. */
const struct line_info *annotation_cache_line(struct annotation_cache *cache, struct dso *dso,
                                              const struct sym_location *sym);
const struct listing *annotation_cache_listing(struct annotation_cache *cache, const struct function *function,
                                               enum syntax syntax);

/* Gives a saved DSO the line of one of its offsets. It has no other lines than these. */
void annotation_cache_restore_srcline(struct annotation_cache *cache, struct dso *dso, uint64_t offset,
                                      const struct srcline *srcline);

/* As listings_find_function. */
bool annotation_cache_find_function(const struct annotation_cache *cache, struct function_id id,
                                    struct function *function);

/* How far the listing of one of the DSO's functions is, to free. */
char *annotation_cache_progress(const struct annotation_cache *cache, const struct dso *dso);

/* Why the DSO's file could not be had when some lines were wanted. */
enum dso_error annotation_cache_lines_error(const struct annotation_cache *cache, const struct dso *dso);

/* Asks debuginfod for the DSO's debug file, once, if the user has named a server. */
void annotation_cache_download(struct annotation_cache *cache, struct dso *dso);

/* What has become of that, to free; NULL if there is nothing to say. */
char *annotation_cache_describe_download(const struct annotation_cache *cache, const struct dso *dso);

/* Starts on what has been asked for. Returns whether anything new has been asked for since the last call. */
bool annotation_cache_submit(struct annotation_cache *cache);

/* Takes in the downloads that have ended. Returns whether there were any. */
bool annotation_cache_finish(struct annotation_cache *cache);

/* Whether an answer need not wait: no job is running, and no download is so young that it may be about to end. */
bool annotation_cache_is_idle(const struct annotation_cache *cache);

/* Marks the DSOs that it works on, and closes debug information that has not been used for long. */
void annotation_cache_mark(struct annotation_cache *cache);

/* Forgets the DSOs that are not marked. Call it before the pool's sweep. */
void annotation_cache_sweep(struct annotation_cache *cache);

/* A reader of lines holds the root of its DSO's container. This closes those whose DSOs have let go of it. */
void annotation_cache_release_roots(struct annotation_cache *cache);
