/* Finds the callers and callees of one function, for CALLS_AROUND. */
#pragma once

#include "src/profile/query/calls.h"
#include "src/profile/query/query.h"

/* Fills in calls->nodes from the paths, and frees the steps and the paths. */
void neighbours_find(struct calls *calls, const struct calls_request *request);
