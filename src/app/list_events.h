/* --list-events: prints the events and metrics that this user can measure on this machine. It needs no session. */
#pragma once

#include "src/cli/options.h"

MUST_CHECK bool list_events_run(const struct options *options, struct error *error);
