/*
 * Compiled code says which methods it is in only at its points: calls, and polls for a safepoint. This picks the point
 * that stands for any other instruction.
 */
#pragma once

#include "src/runtimes/java/blobs.h"

/*
 * Returns the point that the code at `pc` runs into, or NULL if it returns first. `code` has the blob's bytes from its
 * `code` on. Without them, or without Zydis, the result is the next point by address.
 */
const struct java_point *java_point_ahead(const struct java_blob *blob, struct cursor code, uint64_t pc);
