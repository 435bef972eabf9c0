/*
 * bound ROUNDS [add]: does a fixed amount of work in three functions. `chase` is bound by memory, `guess` by
 * mispredicted branches and `add` by arithmetic. With "add" only that runs, and each round is one turn of its loop.
 */
#include <stdint.h>
#include <stdlib.h>

#define KEEP(value) __asm__ volatile("" : "+r"(value))

enum {
	LINES = 1 << 23, /* 512 MiB, which is more than any cache that one core uses */
	LOADS = 1 << 16,
	GUESSES = 1 << 20,
	TURNS = 1 << 22
};

static struct line {
	uint32_t next, rest[15];
} table[LINES];

/* A congruential generator with a full period visits each line once, in an order that no prefetcher follows. */
static __attribute__((noinline)) void link_lines(void)
{
	for (uint32_t i = 0; i < LINES; i++)
		table[i].next = (i * 1664525 + 1013904223) % LINES;
}

__attribute__((noinline)) uint32_t chase(uint32_t at)
{
	for (uint32_t i = 0; i < LOADS; i++)
		at = table[at].next;
	return at;
}

__attribute__((noinline)) uint64_t guess(uint64_t state)
{
	for (uint64_t i = 0, sum = 0; i < GUESSES; i++) {
		state = state * 6364136223846793005 + 1442695040888963407;
		if (state >> 63) {
			sum += i;
			KEEP(sum);
		}
	}
	return state;
}

__attribute__((noinline)) void add(uint64_t turns)
{
	uint64_t a = 1, b = 2, c = 3, d = 4, e = 5, f = 6;

#pragma GCC unroll 1
	for (uint64_t i = 0; i < turns; i++) {
		a += i, b ^= i, c -= i, d |= i, e += i, f ^= i;
		__asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
	}
}

int main(int argc, char **argv)
{
	const uint64_t rounds = strtoull(argv[1], NULL, 10);
	uint64_t state = 1;
	uint32_t at = 0;

	if (argc > 2) {
		add(rounds);
		return 0;
	}
	link_lines();
	for (uint64_t round = 0; round < rounds; round++) {
		at = chase(at);
		state = guess(state);
		add(TURNS);
		KEEP(at);
		KEEP(state);
	}
	return 0;
}
