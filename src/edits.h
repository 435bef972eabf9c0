/* What the pickers do to a lineup, and what they can choose from. */
#pragma once

#include "src/lineup.h"
#include "src/profile/choices.h"

/* Makes `edited` the lineup with the edit made. That needs lineup_deinit whether or not this succeeds. */
MUST_CHECK bool lineup_edit(const struct lineup *lineup, const struct edit *edit, struct lineup *edited,
                            struct error *error);

/* Whether the two need the same counters. */
bool lineup_has_same_events(const struct lineup *a, const struct lineup *b);

/* All that could be added to it. */
struct choices *lineup_choices(const struct lineup *lineup);
