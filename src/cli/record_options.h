/* The options of the recorder, and those that choose a stretch of what it has written. */
#pragma once

#include "src/cli/options.h"

/* Takes a value of --keep: an age, a size, or both with a comma between. */
MUST_CHECK bool record_options_set_keep(struct record_options *record, const char *value, struct error *error);

/* Call these when all options have been applied. The first sets the recorder's defaults, and the second the range. */
MUST_CHECK bool record_options_finish(struct options *options, struct error *error);
MUST_CHECK bool range_options_finish(struct options *options, struct error *error);
