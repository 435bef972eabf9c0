#include "src/profile/store/stacks.h"

struct stack_slot {
	uint64_t hash;
	struct stack *stack;
};

size_t stack_bytes(const struct stack *stack)
{
	return sizeof(*stack) + stack->depth * sizeof(*stack->frames) + 4 * sizeof(struct stack_slot);
}

void stacks_init(struct stacks *stacks)
{
	*stacks = (struct stacks){ 0 };
	frames_init(&stacks->frames);
	map_init(&stacks->by_hash, sizeof(uint64_t), sizeof(struct stack_slot));
}

void stacks_deinit(struct stacks *stacks)
{
	map_for_each(struct stack_slot, slot, &stacks->by_hash)
		free(slot->stack);
	map_deinit(&stacks->by_hash);
	frames_deinit(&stacks->frames);
}

struct stack *stacks_intern(struct stacks *stacks, const uint32_t *frames, uint32_t depth, uint32_t below,
                            enum stack_end end)
{
	const size_t size = depth * sizeof(*frames);

	/* If two stacks have the same hash, the second one takes the next hash value. */
	for (uint64_t hash = hash_bytes(hash_word(below, (uint64_t)end << 32), frames, size);; hash++) {
		struct stack_slot *const slot = map_insert(&stacks->by_hash, &hash, NULL);

		if (!slot->stack) {
			slot->stack = ereallocarray(NULL, sizeof(struct stack) + size, 1);
			*slot->stack = (struct stack){ .hash = hash,
				                       .common_depth = (uint16_t)depth,
				                       .depth = (uint16_t)depth,
				                       .callee_depth = (uint16_t)below,
				                       .end = (uint8_t)end };
			if (size)
				memcpy(slot->stack->frames, frames, size);
			stacks->bytes += stack_bytes(slot->stack);
			return slot->stack;
		}
		if (slot->stack->depth == depth && slot->stack->callee_depth == below && slot->stack->end == end &&
		    (!size || memcmp(slot->stack->frames, frames, size) == 0))
			return slot->stack;
	}
}

void stacks_mark(struct stacks *stacks, struct stack *stack)
{
	for (uint32_t depth = 0; !stack->is_marked && depth < stack->depth; depth++)
		frames_mark(&stacks->frames, stack->frames[depth]);
	stack->is_marked = true;
}

void stacks_sweep(struct stacks *stacks)
{
	for (size_t i = stacks->by_hash.count; i--;) {
		struct stack *const stack = ((struct stack_slot *)map_at(&stacks->by_hash, i))->stack;

		if (stack->is_marked) {
			stack->is_marked = false;
			continue;
		}
		map_remove(&stacks->by_hash, &stack->hash);
		stacks->bytes -= stack_bytes(stack);
		free(stack);
	}
	frames_sweep(&stacks->frames);
}

size_t stacks_bytes(const struct stacks *stacks)
{
	return stacks->bytes + frames_bytes(&stacks->frames);
}

/* In a saved profile of format 1, a folded stack lacks its outer frames rather than its inner ones. */
bool stack_has_root(const struct stacks *stacks, const struct stack *stack)
{
	if (stack_end_of(stack) != STACK_FOLDED)
		return stack_end_of(stack) == STACK_COMPLETE;
	return stack->depth && strcmp(dso_name(stacks->frames.all.items[stack->frames[0]].dso), "[folded]") == 0;
}
