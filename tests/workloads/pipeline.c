/*
 * pipeline SECONDS FUNCTIONS [SEED]: runs the functions whose numbers are listed, as in 0123, and reports each step to
 * the simulated PMU. They take turns, or with a seed run in bursts of random lengths. The PMU's rates for the number
 * say what a function is bound by. The last line of `halves` has the rates of 0, and the one before those of 4.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdio.h>
#include <string.h>

#include "simulated_pmu/steps.h"

enum {
	STEP_NS = 100000
};

static struct steps *steps;
volatile uint64_t table[8];

static __attribute__((noinline)) void report(int kind)
{
	static uint64_t last_ns;
	const uint64_t now_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	steps_add(steps, kind, last_ns ? now_ns - last_ns : STEP_NS, (uintptr_t)__builtin_return_address(0) - 1,
	          (uintptr_t)table);
	last_ns = now_ns;
}

#define STEP(kind)                                                                                                     \
	for (const uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + STEP_NS; clock_ns(CLOCK_MONOTONIC) < end_ns;)         \
		for (int i = 0; i < 5000; i++)                                                                         \
			table[kind] += i;                                                                              \
	report(kind);                                                                                                  \
	table[kind]++

#define FUNCTION(name, kind)                                                                                           \
	__attribute__((noinline)) void name(void)                                                                      \
	{                                                                                                              \
		STEP(kind);                                                                                            \
	}

FUNCTION(chase, 0)
FUNCTION(guess, 1)
FUNCTION(sprawl, 2)
FUNCTION(divide, 3)
FUNCTION(add, 4)
FUNCTION(balanced, 5)

__attribute__((noinline)) void halves(void)
{
	STEP(4); /* adds */
	STEP(0); /* chases */
}

int main(int argc, char **argv)
{
	static void (*const functions[])(void) = { chase, guess, sprawl, divide, add, balanced, halves };
	const uint64_t end_ns = (uint64_t)(strtod(argv[1], NULL) * 1e9);
	unsigned seed = argc > 3 ? (unsigned)strtoul(argv[3], NULL, 10) : 0;

	steps = steps_map();
	if (end_ns > UINT64_C(10000000000)) /* it is to be attached to */
		puts("ready");
	fflush(stdout);
	for (size_t turn = 0; clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns; turn++) {
		const int function = argv[2][(argc > 3 ? (size_t)rand_r(&seed) : turn) % strlen(argv[2])] - '0';

		for (int burst = argc > 3 ? 1 + rand_r(&seed) % 80 : 1; burst; burst--)
			functions[function]();
	}
	steps_await(steps);
	return 0;
}
