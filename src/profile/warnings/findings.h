/* The notices that a window's own figures call for. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

void findings_add(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot);
