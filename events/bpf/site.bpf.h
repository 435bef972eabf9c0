/*
 * Tells apart the places that make system calls, without unwinding: it hashes those words at the top of the user stack
 * that follow a call instruction. Other words are data, which changes from call to call.
 */
#pragma once

#include "events/bpf/files.bpf.h"
#include "events/bpf/syscall.bpf.h"

enum {
	SITE_WORDS = 48,
	KNOWN_SITES = 64,
	KNOWN_RETURNS = 15,
	SMALLEST_PAGE = 4096,
	VERDICT_SLOTS = 8192,
	VERDICT_PERIOD_SHIFT = 30, /* code is mapped and unmapped, so a verdict holds for about a second */
	LIBRARY_RANGE_SHIFT = 39,  /* libraries and generated code are taken to be this near to mmap_base */
	COMPAT_LIBRARIES = 0x40000000,
	ARM64_LINK_REGISTER = 30,
	ARM32_STACK_REGISTER = 13
};

struct mm_struct___site {
	unsigned long mmap_base;
} RELOCATED;

struct task_struct___site {
	int32_t tgid;
	uint64_t self_exec_id;
} RELOCATED;

struct pt_regs___x86_site {
	unsigned long ip, sp;
} RELOCATED;

struct pt_regs___arm64_site {
	uint64_t regs[31], sp, pc;
} RELOCATED;

struct user_place {
	uint64_t ip, sp;
};

struct range {
	uint64_t start, size;
};

/* Where an earlier scan found its return addresses. If those are the same, so are the callers. */
struct known_site {
	uint64_t key; /* stands for all that is hashed before the stack, and for the period */
	uint64_t hash;
	uint8_t count; /* may exceed the array, and the site is then always scanned */
	uint8_t indexes[KNOWN_RETURNS];
};

/* The state of one CPU's scans. It is too large for a program's stack. */
struct site_scan {
	struct known_site known[KNOWN_SITES], found;
	struct range code;
	uint64_t salt; /* stands for the process, its program and the period */
	uint64_t hash;
	union {
		uint64_t words[SITE_WORDS];
		uint32_t compat_words[SITE_WORDS];
	};
};

/* Salted addresses, whose lowest bit says whether they are return addresses. CPUs share this cache without a lock. */
uint64_t verdicts[VERDICT_SLOTS];

static __always_inline struct user_place current_place(const void *registers, uint16_t syscall)
{
	const volatile struct pt_regs___x86_site *const x86 = registers;
	const volatile struct pt_regs___arm64_site *const arm64 = (const volatile void *)x86;
	struct user_place place = { 0 };

	/* The barriers keep the compiler from merging the loads, which libbpf must relocate one by one. */
	if (is_x86())
		place = (struct user_place){ x86->ip, x86->sp };
	barrier();
	if (is_arm64()) {
		place = (struct user_place){ arm64->pc, arm64->sp };
		barrier();
		if (syscall & SYSCALL_IS_COMPAT)
			place.sp = arm64->regs[ARM32_STACK_REGISTER];
	}
	return place;
}

/* Whether the bytes end with a `call r/m` of this length, whose ModRM byte has these bits under the mask. */
static __always_inline bool x86_is_indirect_call(uint64_t bytes, uint32_t length, uint64_t mask, uint64_t modrm)
{
	return (bytes >> (64 - 8 * length) & (mask << 8 | 0xff)) == (modrm << 8 | 0xff);
}

static __always_inline bool x86_ends_with_call(uint64_t bytes)
{
	/* A direct call that goes further than 256 MiB is far more likely to be data. */
	if ((uint8_t)(bytes >> 24) == 0xe8 && (uint8_t)((bytes >> 56) + 16) < 32)
		return true;
	return x86_is_indirect_call(bytes, 2, 0x38, 0x10) || x86_is_indirect_call(bytes, 3, 0xb8, 0x10) ||
	       x86_is_indirect_call(bytes, 4, 0xff, 0x54) || x86_is_indirect_call(bytes, 6, 0x78, 0x10) ||
	       x86_is_indirect_call(bytes, 7, 0xff, 0x94);
}

/* These are BL, and BLR with or without pointer authentication. */
static __always_inline bool arm64_is_call(uint32_t instruction)
{
	return (instruction & 0xfc000000) == 0x94000000 || (instruction & 0xfefff000) == 0xd63f0000;
}

int follows_call(uint64_t address, uint64_t is_in_executable);

/* The verifier checks a global function once, however often it is called. */
__noinline int follows_call(uint64_t address, uint64_t is_in_executable)
{
	uint64_t bytes = 0;

	/* After a fork, a page of code is absent until the child runs it. */
	if (bpf_probe_read_user(&bytes, sizeof(bytes), (const void *)(address - sizeof(bytes))))
		return is_in_executable != 0;
	return is_arm64() ? address % 4 == 0 && arm64_is_call((uint32_t)(bytes >> 32)) : x86_ends_with_call(bytes);
}

static __always_inline void site_add_address(struct site_scan *scan, uint64_t word, uint32_t index)
{
	const uint64_t key = (scan->salt ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	uint64_t *const slot = &verdicts[key >> 48 & (VERDICT_SLOTS - 1)];
	uint64_t verdict = *(volatile uint64_t *)slot;

	if ((verdict ^ key) > 1) {
		verdict = (key & ~UINT64_C(1)) | (follows_call(word, word - scan->code.start < scan->code.size) & 1);
		*slot = verdict;
	}
	if (!(verdict & 1))
		return;
	scan->hash = mix(scan->hash, word);

	uint64_t count = scan->found.count++;
	barrier_var(count);
	if (count < KNOWN_RETURNS)
		scan->found.indexes[count] = (uint8_t)index;
}

/* The ranges are passed by value so that they stay in registers. */
static __always_inline void site_add_word(struct site_scan *scan, struct range code, struct range libraries,
                                          uint64_t word, uint32_t index)
{
	if (__builtin_expect(word - code.start < code.size || word - libraries.start < libraries.size, false))
		site_add_address(scan, word, index);
}

static __always_inline void site_read_stack(struct site_scan *scan, uint64_t sp)
{
	const uint64_t in_page = SMALLEST_PAGE - sp % SMALLEST_PAGE;

	/* A read that fails leaves zeros. */
	if (bpf_probe_read_user(scan->words, sizeof(scan->words), (const void *)sp) && in_page < sizeof(scan->words))
		bpf_probe_read_user(scan->words, (uint32_t)in_page, (const void *)sp);
}

/* On arm64, the upper bits of a return address may be its signature. */
static __always_inline uint64_t without_signature(uint64_t word)
{
	return is_arm64() ? word & ((UINT64_C(1) << 48) - 1) : word;
}

static __always_inline bool site_is_known(const struct site_scan *scan, const struct known_site *known)
{
	const uint32_t count = known->count;
	uint64_t hash = scan->hash;

	if (known->key != scan->found.key || !count || count > KNOWN_RETURNS)
		return false;
	for (uint32_t i = 0; i < KNOWN_RETURNS && i < count; i++) {
		uint64_t index = known->indexes[i];

		barrier_var(index);
		if (index >= SITE_WORDS)
			return false;
		hash = mix(hash, without_signature(scan->words[index]));
	}
	return hash == known->hash;
}

/* Returns the site of the current thread's call, which is never 0. */
static __always_inline uint64_t site_hash(struct site_scan *scan, const struct task_struct *task, const void *registers,
                                          uint64_t seed, struct user_place place, uint64_t now_ns)
{
	const struct mm_struct *const memory = task->mm;
	const struct task_struct___site *const own = (const void *)task;
	const uint64_t program = mix(mix(memory->start_stack, own->self_exec_id), (uint32_t)own->tgid);
	const uint64_t mmap_base = ((const struct mm_struct___site *)memory)->mmap_base;
	const uint64_t range = UINT64_C(1) << LIBRARY_RANGE_SHIFT, low_memory = UINT64_C(1) << 32;
	const struct range code = { memory->start_code, memory->end_code - memory->start_code };

	scan->code = code;
	scan->salt = mix(program, now_ns >> VERDICT_PERIOD_SHIFT);
	scan->hash = mix(mix(mix(program, seed), place.ip), place.sp);
	site_read_stack(scan, place.sp);
	if (memory->start_stack < low_memory) {
		const struct range libraries = { COMPAT_LIBRARIES, low_memory - COMPAT_LIBRARIES };

		for (uint32_t i = 0; i < SITE_WORDS; i++)
			site_add_word(scan, code, libraries, scan->compat_words[i], i);
		return scan->hash | 1;
	}

	const struct range libraries = { mmap_base > range + low_memory ? mmap_base - range : low_memory, 2 * range };
	if (is_arm64())
		site_add_word(
			scan, code, libraries,
			without_signature(((const struct pt_regs___arm64_site *)registers)->regs[ARM64_LINK_REGISTER]),
			0);
	barrier();
	scan->found.key = scan->hash ^ scan->salt;
	scan->found.count = 0;

	const struct known_site *const known = &scan->known[scan->found.key % KNOWN_SITES];
	if (site_is_known(scan, known))
		return known->hash | 1;
	for (uint32_t i = 0; i < SITE_WORDS; i++)
		site_add_word(scan, code, libraries, without_signature(scan->words[i]), i);
	barrier();
	scan->found.hash = scan->hash;
	scan->known[scan->found.key % KNOWN_SITES] = scan->found;
	return scan->hash | 1;
}
