/* Gets the debug file of one DSO from debuginfod, and with it the symbols that the DSO lacks. Collector only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "symbols/dso/dso.h"

/* A download must not move in memory while it runs. */
struct download {
	enum {
		DOWNLOAD_NONE,
		DOWNLOAD_RUNNING,
		DOWNLOAD_ENDED, /* until download_take_result has been called */
		DOWNLOAD_DONE
	} state;
	struct held_file *file; /* the debug file, or NULL */
	int error;              /* an errno, or 0 */
	uint64_t began_ns;
};

/* Whether a server has been named, and the DSO is a file with a build id. */
bool download_is_possible(const struct dso *dso);

/* The DSO must not be freed until the download has ended. */
void download_start(struct download *download, struct dso *dso, struct workers *workers);

/* Returns true, once, after a debug file has arrived. */
bool download_take_result(struct download *download);

/* Returns the state of the download as a sentence to free, or NULL if there is nothing to say. */
char *download_describe(const struct download *download);
