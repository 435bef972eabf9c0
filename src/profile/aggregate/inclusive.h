/* Gives each row what it has with all that it calls, and makes rows of code that only calls. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

/* Counts the cell once in each row that is on its stack. `place` is its own, or NULL if that is in no row. */
void inclusive_add(struct aggregate *aggregate, const struct cell *cell, const struct sym_location *sym);
