/* The notices that a window's own figures call for. */
#pragma once

#include "src/profile/groups.h"

void findings_add(const struct profile *profile, const struct groups *groups, struct snapshot *snapshot);
