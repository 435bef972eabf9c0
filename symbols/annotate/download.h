/* Gets the debug file of one DSO from debuginfod, and with it the symbols that the DSO lacks. Collector only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "symbols/dso/dso.h"

/* It must not move while it runs. */
struct download {
	enum {
		DOWNLOAD_NONE,
		DOWNLOAD_RUNNING,
		DOWNLOAD_ENDED, /* and download_take_result has yet to tell of it */
		DOWNLOAD_DONE
	} state;
	int fd;    /* of the debug file, or -1 */
	int error; /* an errno, or 0 */
	uint64_t began_ns;
};

/* Whether a server has been named, and the DSO has a build id to ask it by. */
bool download_is_possible(const struct dso *dso);

/* The DSO must not be freed until it has ended. */
void download_start(struct download *download, struct dso *dso, struct workers *workers);

/* True, once, when a debug file has come. */
bool download_take_result(struct download *download);

/* What has become of it, to free; NULL if there is nothing to say. */
char *download_describe(const struct download *download);
