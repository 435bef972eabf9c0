/* Warns of the parts of a hardware trace that are in no count. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

void warn_incomplete_trace(const struct aggregate *aggregate, struct snapshot *snapshot);
