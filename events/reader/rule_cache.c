#include "events/reader/rule_cache.h"

#include "src/base/hash.h"

enum {
	WAYS = 4,
	ENTRIES_PER_CPU = 16384,
	MAX_ENTRIES = 1 << 22
};

/* A packed rule has these flags, and above them its three numbers. An entry has the top of a hash above that. */
enum {
	IS_RULE = 1,
	IS_OUTERMOST = 2,
	IS_FROM_FP = 4,
	FLAG_BITS = 3,
	NUMBER_BITS = 12,
	MAX_NUMBER = (1 << NUMBER_BITS) - 1
};

_Static_assert(FLAG_BITS + 3 * NUMBER_BITS <= SHORT_RULE_BITS, "a packed rule fits");

#define RULE_MASK ((UINT64_C(1) << SHORT_RULE_BITS) - 1)

uint64_t short_rule_pack(struct short_rule rule)
{
	const uint64_t frame = (uint32_t)rule.frame_words, fp = (uint32_t)rule.fp_words,
		       link = (uint32_t)rule.link_words;

	if ((frame | fp | link) > MAX_NUMBER)
		return 0;
	return IS_RULE | (rule.is_outermost ? IS_OUTERMOST : 0U) | (rule.is_from_fp ? IS_FROM_FP : 0U) |
	       (frame | fp << NUMBER_BITS | link << 2 * NUMBER_BITS) << FLAG_BITS;
}

static uint64_t bytes_of(uint64_t rule, uint32_t index)
{
	return (rule >> (FLAG_BITS + index * NUMBER_BITS) & MAX_NUMBER) * sizeof(uint64_t);
}

/* The pages are not touched, and so take no memory, until stacks are copied. */
void rule_cache_init(struct rule_cache *cache, size_t cpus)
{
	for (cache->size = ENTRIES_PER_CPU; cache->size < MIN(cpus * ENTRIES_PER_CPU, (size_t)MAX_ENTRIES);)
		cache->size *= 2;
	cache->entries = ecalloc(cache->size, sizeof(*cache->entries));
}

void rule_cache_deinit(struct rule_cache *cache)
{
	free(cache->entries);
}

/* A function's last byte can also be what a fiber returns to, so the innermost frame has keys of its own. */
static uint64_t hash_of(int32_t pid, uint64_t address, bool is_innermost)
{
	return hash_word((uint64_t)(uint32_t)pid << 1 | is_innermost, address);
}

static _Atomic uint64_t *set_of(const struct rule_cache *cache, uint64_t hash)
{
	return &cache->entries[hash * WAYS & (cache->size - 1)];
}

/* Relaxed, here and below: an entry is one word, and is the whole message. */
static uint64_t find(const struct rule_cache *cache, uint64_t hash)
{
	const _Atomic uint64_t *const set = set_of(cache, hash);
	uint64_t rule = 0;

	for (size_t way = 0; way < WAYS; way++) {
		const uint64_t entry = atomic_load_explicit(&set[way], memory_order_relaxed) ^ (hash & ~RULE_MASK);

		rule = entry <= RULE_MASK ? entry : rule;
	}
	return rule;
}

/* Replaces the key's own entry, or else an empty one, or else one that `random` chooses. */
static void put(struct rule_cache *cache, uint64_t hash, uint64_t rule, uint64_t random)
{
	_Atomic uint64_t *const set = set_of(cache, hash);
	const uint64_t wanted = rule ? (hash & ~RULE_MASK) | rule : 0;
	size_t chosen = random % WAYS;

	for (size_t way = 0; way < WAYS; way++) {
		const uint64_t entry = atomic_load_explicit(&set[way], memory_order_relaxed);

		if (entry == wanted && rule)
			return;
		chosen = !entry || (entry ^ hash) <= RULE_MASK ? way : chosen;
		if ((entry ^ hash) <= RULE_MASK)
			break;
	}
	atomic_store_explicit(&set[chosen], wanted, memory_order_relaxed);
}

static inline bool read_word(struct cursor memory, uint64_t offset, uint64_t *word)
{
	if (memory.left < sizeof(*word) || offset > memory.left - sizeof(*word))
		return false;
	memcpy(word, memory.next + offset, sizeof(*word));
	return true;
}

/* Without a cache, the frames have their rules already. The steps are those of symbols/unwind/unwind.c. */
static inline size_t unwind(const struct rule_cache *cache, int32_t pid, const struct registers *registers,
                            struct cursor memory, struct raw_frame *frames, size_t max_count)
{
	const struct machine_info machine = machine_info(MACHINE_HOST);
	const uint64_t top = registers->values[machine.sp];
	uint64_t address = registers->pc, offset = 0, fp = registers->values[machine.fp],
		 link = registers->values[machine.link];

	for (size_t depth = 0; registers->machine == MACHINE_HOST && depth < max_count; depth++) {
		const uint64_t rule = cache ? find(cache, hash_of(pid, address, !depth)) : frames[depth].rule;
		const uint64_t end = (rule & IS_FROM_FP ? fp - top : offset) + bytes_of(rule, 0);

		frames[depth] = (struct raw_frame){ address, rule & RULE_MASK, offset & UINT16_MAX };
		if (rule & IS_OUTERMOST)
			return depth + 1;
		if (!rule || end > memory.left || end + !depth <= offset ||
		    (bytes_of(rule, 2) && !read_word(memory, end - bytes_of(rule, 2), &link)))
			break;
		/* Below the stack pointer is what an epilogue has restored already. */
		if (bytes_of(rule, 1) && end >= bytes_of(rule, 1) && !read_word(memory, end - bytes_of(rule, 1), &fp))
			break;
		address = (MACHINE_HOST == MACHINE_ARM64 ? link & ARM64_ADDRESS_MASK : link) - 1;
		offset = end;
	}
	return 0;
}

size_t rule_cache_unwind(const struct rule_cache *cache, int32_t pid, const struct registers *registers,
                         struct cursor memory, struct raw_frame frames[MAX_RAW_FRAMES])
{
	return cache->size ? unwind(cache, pid, registers, memory, frames, MAX_RAW_FRAMES) : 0;
}

void rule_cache_add(struct rule_cache *cache, int32_t pid, const struct raw_stack *stack, struct raw_frame *frames,
                    size_t count)
{
	if (!cache->size || unwind(NULL, pid, &stack->registers, cursor_over(raw_stack_memory(stack), stack->copied),
	                           frames, count) != count)
		return;
	for (size_t depth = 0; depth < count; depth++)
		put(cache, hash_of(pid, frames[depth].address, !depth), frames[depth].rule,
		    hash_word(depth, stack->registers.pc));
}

void rule_cache_remove(struct rule_cache *cache, int32_t pid, uint64_t address, bool is_innermost)
{
	if (cache->size)
		put(cache, hash_of(pid, address, is_innermost), 0, 0);
}
