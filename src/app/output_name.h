/* Names the output files of batch mode, so that none overwrites an input or the file of another interval. */
#pragma once

#include <limits.h>

#include "src/cli/options.h"

/* A zeroed output_namer is ready for use. */
struct output_namer {
	char last_name[PATH_MAX];
	uint32_t number; /* the suffix number of the last file with that name; 1 for none */
};

/*
 * Expands -o for a CLOCK_REALTIME time. With -n and a format of one snapshot per file, -o is a strftime pattern for
 * local time.
 */
MUST_CHECK bool output_name_at(const struct options *options, uint64_t calendar_ns, char name[PATH_MAX],
                               struct error *error);

/*
 * Returns the path for the interval that starts at this time, or NULL on failure. A name that repeats the previous one
 * gets _2, _3 and so on before its suffix. The caller frees the path.
 */
char *output_name_next(struct output_namer *namer, const struct options *options, uint64_t calendar_ns,
                       struct error *error);

/*
 * Fails if the path leads to the file of -i or --baseline, or to a file of a perf.data directory that one of them
 * names.
 */
MUST_CHECK bool output_name_check(const struct options *options, const char *path, struct error *error);
