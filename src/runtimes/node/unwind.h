/* Unwinds V8's frames in a copy of a stack. They all have frame pointers, except at times the innermost. */
#pragma once

#include "src/runtimes/core/unwinder.h"

extern const struct unwinder_ops node_unwinder;
