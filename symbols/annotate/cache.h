/*
 * Source lines and listings, read in the background when a query first asks for them, and debug files from debuginfod.
 * DSOs must be originals. Collector only.
 */
#pragma once

#include "symbols/annotate/listing.h"
#include "symbols/dso/dso.h"
#include "symbols/dwarf/lines.h"

struct annotation_cache;
struct loader;

struct line_info {
	struct srcline srcline;
	uint64_t line_id, inlined_id; /* the same for the same file and line, and for the same inlined function */
};

/* One that has a symbol. */
struct function {
	struct dso *dso;
	uint64_t offset; /* of its start */
	struct function_id id;
};

struct annotation_cache *annotation_cache_create(struct loader *loader, struct dso *kernel);
void annotation_cache_destroy(struct annotation_cache *annotations);

/* These two give NULL while it is being read. What they give lasts until the next call of any function here. */
const struct line_info *annotation_cache_line(struct annotation_cache *annotations, struct dso *dso,
                                              const struct sym_location *sym);
const struct listing *annotation_cache_listing(struct annotation_cache *annotations, const struct function *function,
                                               enum syntax syntax);

/* Gives a saved DSO the line of one of its places. It has no others. */
void annotation_cache_restore_srcline(struct annotation_cache *annotations, struct dso *dso, uint64_t offset,
                                      const struct srcline *srcline);

/* How far a listing is, to free. */
char *annotation_cache_progress(const struct annotation_cache *annotations, const struct function *function);

/* A function that has been listed or is called by one, so that it can be shown though it has no samples. */
bool annotation_cache_recall(const struct annotation_cache *annotations, struct function_id id,
                             struct function *function);

/* Asks debuginfod for the DSO's debug file, once, if the user has named a server. */
void annotation_cache_fetch(struct annotation_cache *annotations, struct dso *dso);

/* What has become of that, to free; NULL if there is nothing to say. */
char *annotation_cache_fetch_news(const struct dso *dso);

/* Starts on what has been asked for. Returns whether a query has asked for anything new since the last call. */
bool annotation_cache_submit(struct annotation_cache *annotations);

/* Takes in the downloads that have ended. Returns whether there were any. */
bool annotation_cache_finish(struct annotation_cache *annotations);

/* Whether an answer need not wait: no study is under way, and no download is so young that it may be about to end. */
bool annotation_cache_is_idle(const struct annotation_cache *annotations);

/* Before a sweep: marks the DSOs that it works on, and closes debug information that has not been used for long. */
void annotation_cache_mark(struct annotation_cache *annotations);

/* Call before freeing a DSO. */
void annotation_cache_forget(struct annotation_cache *annotations, struct dso *dso);

/* A reader of lines holds the root of its DSO's container. This closes those whose DSOs have let go of it. */
void annotation_cache_release_roots(struct annotation_cache *annotations);
