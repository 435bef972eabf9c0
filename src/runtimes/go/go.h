/*
 * Go's functions are native code, so this runtime has no frames of its own. Its BPF program only copies the stack of a
 * goroutine that the sampled thread has left.
 */
#pragma once

#include "src/runtimes/core/runtime.h"
#include "symbols/unwind/walk.h"

extern const struct runtime_ops go_ops;

/* Decodes a struct goroutine_record. The result points into the record, and is zeroed if that is too short. */
struct goroutine go_decode_goroutine(struct cursor record);
