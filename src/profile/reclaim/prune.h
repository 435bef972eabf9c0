/*
 * History keeps the programs that it has samples of, and on a build machine there are ever new ones. Of those that
 * nothing has run for a minute, only the names of the sampled functions stay.
 */
#pragma once

#include "src/profile/profile.h"

/* Call when the tasks have marked their DSOs, and nothing else has yet. */
void prune_symbols(struct profile *profile);
