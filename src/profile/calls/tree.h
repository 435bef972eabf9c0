/* Makes the nodes of a call tree from paths. */
#pragma once

#include "src/profile/query/calls.h"
#include "src/profile/query/query.h"

/* It uses up the steps and the paths. */
void tree_build(struct calls *calls, const struct calls_request *request);
