/*
 * Source lines and listings, read in the background when a query first asks for them, and debug files from debuginfod.
 * Images must be originals. Collector only.
 */
#pragma once

#include "symbols/image.h"
#include "symbols/lines.h"
#include "symbols/listing.h"

struct inspector;
struct loader;

struct line_info {
	struct site site;
	uint64_t line_id, inlined_id; /* the same for the same file and line, and for the same inlined function */
};

/* One that has a symbol. */
struct function {
	struct image *image;
	uint64_t offset; /* of its start */
	struct function_id id;
};

struct inspector *inspector_create(struct loader *loader, struct image *kernel);
void inspector_destroy(struct inspector *inspector);

/* These two give NULL while it is being read. What they give lasts until the next call of any function here. */
const struct line_info *inspector_line(struct inspector *inspector, struct image *image, const struct place *place);
const struct listing *inspector_listing(struct inspector *inspector, const struct function *function,
                                        enum syntax syntax);

/* Gives a saved image the line of one of its places. It has no others. */
void inspector_recall_site(struct inspector *inspector, struct image *image, uint64_t offset, const struct site *site);

/* How far a listing is, to free. */
char *inspector_progress(const struct inspector *inspector, const struct function *function);

/* A function that has been listed or is called by one, so that it can be shown though it has no samples. */
bool inspector_recall(const struct inspector *inspector, struct function_id id, struct function *function);

/* Asks debuginfod for the image's debug file, once, if the user has named a server. */
void inspector_fetch(struct inspector *inspector, struct image *image);

/* What has become of that, to free; NULL if there is nothing to say. */
char *inspector_fetch_news(const struct image *image);

/* Starts on what has been asked for. Returns whether a query has asked for anything new since the last call. */
bool inspector_submit(struct inspector *inspector);

/* Takes in the downloads that have ended. Returns whether there were any. */
bool inspector_finish(struct inspector *inspector);

/* Whether an answer need not wait: no study is under way, and no download is so young that it may be about to end. */
bool inspector_is_idle(const struct inspector *inspector);

/* Before a sweep: marks the images that it works on, and closes debug information that has not been used for long. */
void inspector_mark(struct inspector *inspector);

/* Call before freeing an image. */
void inspector_forget(struct inspector *inspector, struct image *image);

/* A reader of lines holds the root of its image's container. This closes those whose images have let go of it. */
void inspector_release_roots(struct inspector *inspector);
