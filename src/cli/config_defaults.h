/* Applies the lines of the configuration file to the options: defaults for options, and the user's own metrics. */
#pragma once

#include "src/cli/options.h"

/* Applies options->config. `given` is the mask of the settings on the command line, which override the file's. */
MUST_CHECK bool config_apply(struct options *options, uint32_t given, struct error *error);

/* Checks that the metrics defined in the file name events that could exist. Call it after all options are applied. */
MUST_CHECK bool config_check_metrics(const struct options *options, struct error *error);
