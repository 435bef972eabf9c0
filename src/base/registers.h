/* Describes the user-mode registers from which stack unwinding starts, for each supported architecture. */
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

/* The architecture that ptop is built for, and the architecture of 32-bit processes on it. */
#if defined(__x86_64__)
#define MACHINE_HOST MACHINE_X86_64
#define MACHINE_COMPAT MACHINE_I386
#elif defined(__aarch64__)
#define MACHINE_HOST MACHINE_ARM64
#define MACHINE_COMPAT MACHINE_OTHER
#else
#define MACHINE_HOST MACHINE_OTHER
#define MACHINE_COMPAT MACHINE_OTHER
#endif

/* Pointer authentication signs a return address in the bits above these. */
#define ARM64_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

enum {
	MAX_REGISTERS = 32
};

struct registers {
	enum machine machine;
	uint64_t pc;
	uint64_t values[MAX_REGISTERS]; /* indexed by DWARF register number; 0 if unknown */
};

struct machine_info {
	uint8_t word_size;
	/* DWARF register numbers. */
	uint8_t sp, fp;
	uint8_t link;     /* the register or CFI column that holds the return address */
	uint8_t argument; /* the first of a system call */
};

static inline struct machine_info machine_info(enum machine machine)
{
	static const struct machine_info infos[MACHINE_COUNT] = {
		[MACHINE_X86_64] = { 8, 7, 6, 16, 5 },
		[MACHINE_I386] = { 4, 4, 5, 8, 3 },
		[MACHINE_ARM64] = { 8, 31, 29, 30, 0 },
	};

	return infos[machine];
}
