/* Gives images their names, on workers. Only symbols/ uses this. */
#pragma once

#include "src/base/workers.h"
#include "symbols/image.h"
#include "symbols/kallsyms.h"
#include "symbols/locate.h"
#include "symbols/recorded.h"
#include "symbols/search.h"

struct loader {
	struct workers *workers;
	struct search_paths search;
	size_t most_open_files;
	VECTOR(struct image *) open; /* that keep their files so */
	size_t copied_bytes;         /* of those that are copies */
	VECTOR(struct image *) busy; /* opening or loading; they must not be freed */
	struct map originals;        /* the image that has the names of each dso_id */
	uint64_t renamings;
	struct recorded recorded; /* empty unless the code is a recording's */

	/* Set once the kernel has been read. */
	struct kernel_text kernel_text;
	char *listing;         /* /proc/modules at the last look */
	struct image *modules; /* has the names of all in that listing; NULL if none has */
};

void loader_init(struct loader *loader, struct workers *workers, const struct search_paths *search);
void loader_deinit(struct loader *loader);

/* Starts to open and read the image. It must outlive the job or the workers. */
void loader_start(struct loader *loader, struct image *image, const struct witness *witness);

/* Makes sure of a look at a process's generated code that begins after this time. */
void loader_look_at_jit(struct loader *loader, struct image *image, uint64_t after_ns);

void loader_read_cfi(struct loader *loader, struct image *image);
void loader_read_code(struct loader *loader, struct image *image, uint64_t offset);
void loader_read_variables(struct loader *loader, struct image *image);

/* Call when the image's places, or their lines, get other ids. */
static inline void loader_rename(struct loader *loader, struct image *image)
{
	loader->renamings += image->is_counted;
	image->is_counted = false;
}

/* Its job is done. */
void loader_release(struct loader *loader, const struct image *image);

/* Closes its file, and lends its names to no other image. Call it before freeing one. */
void loader_forget(struct loader *loader, struct image *image);

/* In held_files.c. The first is for an image that is about to get its descriptors. */
void loader_hold_file(struct loader *loader, struct image *image);
void loader_close_file(struct loader *loader, const struct image *image);
void loader_release_files(struct loader *loader, bool (*is_running)(void *context, const struct image *image),
                          void *context);
