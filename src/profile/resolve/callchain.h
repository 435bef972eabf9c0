/* Turns the raw stack of one sample into an interned stack. */
#pragma once

#include "src/profile/resolve/address.h"

/* Sets the key's stack. If the key's code is an interpreter's, it becomes the function that the interpreter was
 * running. Returns false if a worker has yet to read something that the stack needs. */
MUST_CHECK bool callchain_resolve(const struct resolve_context *context, struct cell_key *key);
