/* Distinguishes the idle loop from the interrupts that an idle CPU serves, which count as work. */
#pragma once

#include <stdbool.h>

/* Returns whether this kernel function is part of the idle loop. */
bool function_is_idle(const char *name);
