/* Warns of time in interpreters whose functions are not shown, and of waits for an interpreter's global lock. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

void warn_runtimes(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot);
