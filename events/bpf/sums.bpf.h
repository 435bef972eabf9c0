/*
 * Adds up system calls for ptop to collect. Each CPU keeps its latest sums in a small cache, from which a sum goes into
 * the hash map only when another needs its place.
 */
#pragma once

#include "events/bpf/syscalls_shared.h"
#include "events/bpf/target.bpf.h"

/* The sites of sampled calls have this bit, and no others. */
#define SITE_IS_CALL (UINT64_C(1) << 63)

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct syscall_control));
} controls SEC(".maps");

/* The loader sets the sizes of this map and of the maps of sums. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct syscall_cpu));
} cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(struct sum_key));
	__uint(value_size, sizeof(struct sum));
} even_sums SEC(".maps"), odd_sums SEC(".maps");

static __always_inline struct syscall_cpu *own_cpu(void)
{
	return bpf_map_lookup_elem(&cpus, &(uint32_t){ bpf_get_smp_processor_id() });
}

static __always_inline void note_lost(bool is_unpaired)
{
	struct syscall_cpu *const cpu = own_cpu();

	if (cpu)
		__sync_fetch_and_add(is_unpaired ? &cpu->unpaired : &cpu->lost, 1);
}

static __always_inline void add_to_sum(struct sum *sum, const struct sum *more)
{
	sum->count += more->count;
	sum->total_ns += more->total_ns;
	if (sum->longest_ns < more->longest_ns)
		sum->longest_ns = more->longest_ns;
	if (sum->last_ns < more->last_ns)
		sum->last_ns = more->last_ns;
}

static __always_inline bool add_if_present(void *sums, const struct cached_sum *cached)
{
	struct sum *const sum = bpf_map_lookup_elem(sums, &cached->key);

	if (sum)
		add_to_sum(sum, &cached->sum);
	return sum;
}

static __always_inline bool add_to_map(void *sums, uint64_t *filled, uint64_t nearly_full, struct cached_sum *cached)
{
	struct sum_key *const key = &cached->key;

	if (add_if_present(sums, cached))
		return true;
	if (*filled >= nearly_full) {
		/* A call that has been sampled keeps its site, or its sample would belong to no call. */
		key->site = key->site & SITE_IS_CALL ? key->site : 0;
		key->resource = 0;
		key->resource_kind = key->resource_kind == RESOURCE_NONE ? RESOURCE_NONE : RESOURCE_UNNAMED;
		if (add_if_present(sums, cached))
			return true;
	}
	if (bpf_map_update_elem(sums, key, &cached->sum, BPF_NOEXIST))
		return false;
	__sync_fetch_and_add(filled, 1);
	return true;
}

/* A key has no padding, so these two take it as words. */
typedef uint64_t __attribute__((may_alias)) key_word;
_Static_assert(sizeof(struct sum_key) == 5 * sizeof(key_word), "a key has five words");

static __always_inline uint64_t cache_index(const struct sum_key *key)
{
	const key_word *const words = (const void *)key;

	return ((words[0] ^ words[1]) + words[3]) * UINT64_C(0x9e3779b97f4a7c15) / (UINT64_MAX / CACHED_SUMS + 1);
}

static __always_inline bool is_same_key(const struct sum_key *one, const struct sum_key *other)
{
	const key_word *const a = (const void *)one, *const b = (const void *)other;

	return a[0] == b[0] && a[1] == b[1] && a[2] == b[2] && a[3] == b[3] && a[4] == b[4];
}

static __always_inline void add_to_cache(struct syscall_control *control, struct syscall_cpu *cpu, uint32_t current,
                                         const struct sum_key *key, const struct sum *call)
{
	struct cached_sum *const cached = &cpu->cached[current][cache_index(key)];

	if (cached->sum.count) {
		if (is_same_key(&cached->key, key)) {
			add_to_sum(&cached->sum, call);
			return;
		}
		if (!add_to_map(current ? (void *)&odd_sums : (void *)&even_sums, &control->filled[current],
		                control->nearly_full, cached))
			__sync_fetch_and_add(&cpu->lost, cached->sum.count);
	}
	*cached = (struct cached_sum){ *key, *call };
	cached->sum.cgroup = bpf_get_current_cgroup_id();
	cpu->has_cached[current] = true;
}

/* Sets the key's slice. */
static __always_inline void add_call(struct syscall_control *control, struct sum_key *key, uint64_t duration_ns,
                                     uint64_t end_ns)
{
	const uint64_t step_ns = *(volatile uint64_t *)&control->step_ns;
	const struct sum call = { 1, duration_ns, duration_ns, end_ns, 0 };
	struct syscall_cpu *const cpu = own_cpu();

	if (!cpu || !step_ns)
		return;
	key->slice_end_ns = end_ns - (end_ns + control->phase_ns) % step_ns + step_ns;

	/* The exchanges are also memory barriers. */
	const uint64_t sequence = cpu->sequence;
	__sync_lock_test_and_set(&cpu->sequence, sequence + 1);
	if (*(volatile uint32_t *)&control->current)
		add_to_cache(control, cpu, 1, key, &call);
	else
		add_to_cache(control, cpu, 0, key, &call);
	__sync_lock_test_and_set(&cpu->sequence, sequence + 2);
}
