/* Node's operations as a runtime. */
#pragma once

#include "src/runtimes/core/runtime.h"

extern const struct runtime_ops node_ops;
