/* Gives DSOs their names, on workers. Only symbols/ uses this. */
#pragma once

#include "src/base/workers.h"
#include "symbols/dso/dso.h"
#include "symbols/find/locate.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/recorded/recorded.h"
#include "symbols/search.h"

struct loader {
	struct workers *workers;
	struct search_paths search;
	size_t most_open_files;
	VECTOR(struct dso *) open; /* that keep their files so */
	size_t copied_bytes;       /* of those that are copies */
	VECTOR(struct dso *) busy; /* opening or loading; they must not be freed */
	struct map canonicals;     /* the DSO that has the names of each dso_id */
	uint64_t renamings;
	struct recorded recorded; /* empty unless the code is a recording's */

	/* Set once the kernel has been read. */
	struct kernel_text kernel_text;
	char *listing;       /* /proc/modules at the last look */
	struct dso *modules; /* has the names of all in that listing; NULL if none has */
};

void loader_init(struct loader *loader, struct workers *workers, const struct search_paths *search);
void loader_deinit(struct loader *loader);

/* Starts to open and read the DSO. It must outlive the job or the workers. */
void loader_start(struct loader *loader, struct dso *dso, const struct mapping_owner *owner);

/* Makes sure of a look at a process's generated code that begins after this time. */
void loader_poll_jit(struct loader *loader, struct dso *dso, uint64_t after_ns);

void loader_read_cfi(struct loader *loader, struct dso *dso);
void loader_read_code(struct loader *loader, struct dso *dso, uint64_t offset);
void loader_read_variables(struct loader *loader, struct dso *dso);

/* Call when the DSO's places, or their lines, get other ids. */
static inline void loader_rename(struct loader *loader, struct dso *dso)
{
	loader->renamings += dso->is_counted;
	dso->is_counted = false;
}

/* Its job is done. */
void loader_release(struct loader *loader, const struct dso *dso);

/* Closes its file, and lends its names to no other DSO. Call it before freeing one. */
void loader_forget(struct loader *loader, struct dso *dso);

/* In held_files.c. The first is for a DSO that is about to get its descriptors. */
void loader_hold_file(struct loader *loader, struct dso *dso);
void loader_close_file(struct loader *loader, const struct dso *dso);
void loader_release_files(struct loader *loader, bool (*is_running)(void *context, const struct dso *dso),
                          void *context);
