/* Recognises a build of Node from its file, and finds the layout of its V8. */
#pragma once

#include "src/runtimes/core/runtime.h"
#include "src/runtimes/node/layout.h"

/* Sets the constants that this version of V8 does not publish. Returns false if ptop does not know the version. */
bool v8_constants_of(uint32_t major, uint32_t minor, struct v8_constants *constants);

/* The `probe` and the `check` of struct runtime_ops. */
bool node_probe(Elf *elf, uint64_t bias, struct runtime_instance *instance, struct error *error);
bool node_check(const struct runtime_instance *instance);
