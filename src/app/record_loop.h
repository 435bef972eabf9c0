/* The main loop of --record: it asks the collector for each interval, and gives that to the recorder. */
#pragma once

#include "src/app/session.h"

/* Runs a session until a signal comes or the target ends. `status` is as for batch mode. */
MUST_CHECK bool record_loop_run(const struct options *options, int *status, struct error *error);
