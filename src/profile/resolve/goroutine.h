/* Gives the unwinder the goroutine that BPF has copied for a sample, and has Go programs probed so that it will. */
#pragma once

#include "src/profile/resolve/address.h"
#include "symbols/unwind/walk.h"

/* The sample must have a raw stack, into which the result points. It is zeroed if the sample has no goroutine. */
struct goroutine goroutine_of_sample(const struct resolve_context *context);

/* Call this for a sample whose stack has a frame in the mapping of Go code at this address. */
void goroutine_expect(const struct resolve_context *context, uint64_t address);
