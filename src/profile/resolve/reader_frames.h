/* The collector's side of unwinding in the readers (events/reader/rule_cache.h): it gives them rules, and checks their
 * frames. */
#pragma once

#include "events/reader/rule_cache.h"
#include "symbols/unwind/walk.h"

/* Caches the rules of the walk's frames from `first` on, which unwind_copy has found in this stack. */
void reader_frames_share_rules(struct rule_cache *cache, int32_t pid, const struct raw_stack *stack,
                               const struct walk *walk, uint32_t first);

/* As unwind_copy, for a stack that a reader has unwound. It ends at a frame that was unwound by other code's rule. */
enum stack_end reader_frames_add(struct rule_cache *cache, int32_t pid, const struct raw_stack *stack,
                                 struct walk *walk);
