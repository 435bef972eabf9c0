/* Java, as the HotSpot virtual machine runs it. docs/java.md describes the method. */
#pragma once

#include "src/runtimes/core/runtime.h"

extern const struct runtime_ops java_ops;
