/* The registers of a thread in user code, as unwinding starts from them. */
#pragma once

#include <stdint.h>

enum machine {
	MACHINE_NONE, /* the task has no user code */
	MACHINE_X86_64,
	MACHINE_I386,
	MACHINE_ARM64,
	MACHINE_OTHER,
	MACHINE_COUNT
};

/* This one, and that of its 32-bit processes. */
#if defined(__x86_64__)
#define MACHINE_HOST MACHINE_X86_64
#define MACHINE_NARROW MACHINE_I386
#elif defined(__aarch64__)
#define MACHINE_HOST MACHINE_ARM64
#define MACHINE_NARROW MACHINE_OTHER
#else
#define MACHINE_HOST MACHINE_OTHER
#define MACHINE_NARROW MACHINE_OTHER
#endif

enum {
	MAX_REGISTERS = 32
};

struct registers {
	enum machine machine;
	uint64_t pc;
	uint64_t values[MAX_REGISTERS]; /* by their numbers in DWARF; 0 where they are not known */
};

struct machine_info {
	uint8_t word_size;
	uint8_t sp, fp;
	uint8_t link; /* the register or the column that has the return address */
};

static inline struct machine_info machine_info(enum machine machine)
{
	static const struct machine_info infos[MACHINE_COUNT] = {
		[MACHINE_X86_64] = { 8, 7, 6, 16 },
		[MACHINE_I386] = { 4, 4, 5, 8 },
		[MACHINE_ARM64] = { 8, 31, 29, 30 },
	};

	return infos[machine];
}
