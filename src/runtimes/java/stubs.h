/* Steps out of the code that HotSpot generates for its own use. It adds no frames. */
#pragma once

#include "src/runtimes/java/walk.h"

/* These go on to the caller, and return false if the walk ends. With UNWIND_LEFT, the frame is then a native one. */
bool java_step_stub(struct java_walk *walk, const struct java_blob *blob);
bool java_step_to_native(struct java_walk *walk);
