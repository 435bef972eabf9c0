/* Steps out of a frame of HotSpot's interpreter. */
#pragma once

#include "src/runtimes/java/walk.h"

/* Adds the frame's method and goes on to its caller. Returns false if the walk ends. */
bool java_step_interpreted(struct java_walk *walk);
