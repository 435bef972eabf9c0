/* Names the files of batch mode, so that none takes the place of an input or of another interval. */
#pragma once

#include <limits.h>

#include "src/cli/options.h"

/* A zeroed one is ready. */
struct output_namer {
	char last_name[PATH_MAX];
	uint32_t number; /* that the last file of that name had; 1 for none */
};

/* What -o says for this time of the calendar. With -n it is a pattern for the local time. */
MUST_CHECK bool output_name_at(const struct options *options, uint64_t calendar_ns, char name[PATH_MAX],
                               struct error *error);

/* The file for the interval that begins then, to free; NULL on failure. */
char *output_name_next(struct output_namer *namer, const struct options *options, uint64_t calendar_ns,
                       struct error *error);

/* Refuses a path that leads to the file of -i or --baseline, or to a part of one. */
MUST_CHECK bool output_name_check(const struct options *options, const char *path, struct error *error);
