#include "src/profile/resolve/reader_frames.h"

#include "symbols/unwind/unwind.h"

/* Returns 0 for a rule that only the collector can follow. */
static uint64_t pack(const struct rule *rule)
{
	const struct machine_info machine = machine_info(MACHINE_HOST);
	const int32_t word_size = (int32_t)sizeof(uint64_t);
	struct short_rule result = { .is_from_fp = rule->cfa_register == machine.fp,
		                     .frame_words = rule->cfa_offset / word_size };

	if (rule->kind == RULE_OUTERMOST)
		return short_rule_pack((struct short_rule){ .is_outermost = true });
	if (rule->kind != RULE_PLAIN || rule->cfa_offset % word_size ||
	    !(result.is_from_fp || rule->cfa_register == machine.sp))
		return 0;
	for (size_t i = 0; i < rule->save_count; i++) {
		const int32_t words = rule->saves[i].slot ? -rule->saves[i].slot : -1;

		result.fp_words = rule->saves[i].number == machine.fp ? words : result.fp_words;
		result.link_words = rule->saves[i].number == machine.link ? words : result.link_words;
	}
	return short_rule_pack(result);
}

/* The frame must have its rule. The note is never 0 once it is set. */
static inline uint64_t packed_rule_of(const struct frames *frames, const struct frame *frame)
{
	struct interned_rule *const interned = frames_known_rule(frames, frame);

	if (!interned->note)
		interned->note = pack(&interned->rule) + 1;
	return interned->note - 1;
}

/* Generated code is replaced without a sideband record, so it is left to the collector. */
void reader_frames_share_rules(struct rule_cache *cache, int32_t pid, const struct raw_stack *stack,
                               const struct walk *walk, uint32_t first)
{
	struct raw_frame frames[MAX_RAW_FRAMES];
	const size_t count = walk->depth - first;

	for (size_t i = 0; i < count; i++) {
		const struct frame *const frame = &walk->frames->all.items[walk->numbers[first + i]];
		const uint64_t rule = i < MAX_RAW_FRAMES && frame->rule && !dso_is_generated(frame->dso)
		                              ? packed_rule_of(walk->frames, frame)
		                              : 0;

		if (!rule)
			return;
		frames[i].rule = rule & ((UINT64_C(1) << SHORT_RULE_BITS) - 1);
	}
	rule_cache_add(cache, pid, stack, frames, count);
}

enum stack_end reader_frames_add(struct rule_cache *cache, int32_t pid, const struct raw_stack *stack,
                                 struct walk *walk)
{
	const struct raw_frame *const frames = (const void *)raw_stack_memory(stack);
	const uint64_t top = stack->registers.values[machine_info(MACHINE_HOST).sp];

	for (size_t i = 0; i < stack->copied / sizeof(*frames); i++) {
		const enum stack_end end = walk_add_frame(walk, frames[i].address);

		if (end == STACK_UNMAPPED)
			rule_cache_remove(cache, pid, frames[i].address, !i);
		if (end != STACK_COMPLETE)
			return end;

		struct frame *const frame = walk_last_frame(walk);
		walk->stack_pointers[walk->depth - 1] = top + frames[i].offset;
		if (!frame->rule && walk->traits.cfi) {
			struct code_reader reader = { dso_read_code, walk->code.dso, MACHINE_HOST, false };

			if (!frames_rule(walk->frames, frame, &reader, i))
				return STACK_DROPPED;
		}
		if (!frame->rule || packed_rule_of(walk->frames, frame) != frames[i].rule) {
			rule_cache_remove(cache, pid, frames[i].address, !i);
			return STACK_NO_RULES;
		}
	}
	return STACK_COMPLETE;
}
