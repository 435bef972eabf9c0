/* Warns if the target hardly ran, as a profile of CPU time says little of a program that is slow because it waits. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

void warn_idle_target(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot);
