/* Builds a call tree from paths: top-down, bottom-up, for a flame graph, or around one function. */
#pragma once

#include "src/profile/query/calls.h"
#include "src/profile/query/query.h"

/* Fills in calls->nodes, and frees the steps and the paths. */
void tree_build(struct calls *calls, const struct calls_request *request);
