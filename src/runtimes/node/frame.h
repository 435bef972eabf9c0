/* Turns one of V8's frames into the functions and lines that it stands for. */
#pragma once

#include "src/runtimes/node/frame_walk.h"

/* Adds what the frame at the frame pointer stands for, if anything. Returns false if it is not one of V8's. */
bool frame_add(struct frame_walk *walk);

/* Adds the function of baseline or optimised code that has the walk's address, after those that are inlined there. */
void frame_add_code(struct frame_walk *walk, const struct v8_code *code, const struct frame_slots *slots);
