/* Steps out of the frame of a compiled Java method, or of the wrapper of a native one. */
#pragma once

#include "src/runtimes/java/walk.h"

/* Adds the frame's methods, inlined ones first, and goes on to its caller. Returns false if the walk ends. */
bool java_step_compiled(struct java_walk *walk, struct java_blob *blob);
