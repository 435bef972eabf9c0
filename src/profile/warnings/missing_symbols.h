/* Warns of hot code that has no symbols or no source lines, and says how to get them. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

void warn_missing_symbols(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot);
