/* Warns of data that the window has lost: to full rings, to throttling, or to folding within the memory budget. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

void warn_data_loss(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot);
