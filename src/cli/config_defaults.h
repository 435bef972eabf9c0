/* Applies the configuration file: defaults for options, and the user's own metrics. */
#pragma once

#include "src/cli/options.h"

/* `given` has the settings that the command line makes, which the file's then yield to. */
MUST_CHECK bool config_apply(struct options *options, uint32_t given, struct error *error);

/* Once all options are in: whether the file's metrics name events that could exist. */
MUST_CHECK bool config_check_metrics(const struct options *options, struct error *error);
