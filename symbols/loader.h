/* Gives images their names, on workers. Only images.c uses this. */
#pragma once

#include "src/base/workers.h"
#include "symbols/image.h"
#include "symbols/kallsyms.h"
#include "symbols/locate.h"

struct loader {
	struct workers *workers;
	VECTOR(struct image *) busy; /* opening or loading; they must not be freed */
	struct map originals;        /* the image that has the names of each dso_id */

	/* Set once the kernel has been read. */
	struct kernel_text kernel_text;
	char *listing;         /* /proc/modules at the last look */
	struct image *modules; /* has the names of all in that listing; NULL if none has */
};

void loader_init(struct loader *loader, struct workers *workers);
void loader_deinit(struct loader *loader);

/* Starts to open and read the image. It must outlive the job or the workers. */
void loader_start(struct loader *loader, struct image *image, const struct witness *witness);

/* Call before freeing an image. */
void loader_forget(struct loader *loader, const struct image *image);
