/*
 * exact [TURNS [by-lot]], for arm64: in each of 1,000 turns, major() completes 150,000 instructions and minor() 50,000.
 * With by-lot, each is left out of half the turns, so that no rate of sampling can fall in step with them.
 */
#include "spin.h"

/* Two instructions for each round. */
#define LOOP(rounds)                                                                                                   \
	do {                                                                                                           \
		long left = (rounds);                                                                                  \
		__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(left) : : "cc");                                 \
	} while (0)

OPAQUE void major(void)
{
	LOOP(75000);
}

OPAQUE void minor(void)
{
	LOOP(25000);
}

int main(int argc, char **argv)
{
	for (long turns = argc > 1 ? strtol(argv[1], NULL, 10) : 1000; turns > 0; turns--) {
		if (argc < 3 || random() % 2)
			major();
		if (argc < 3 || random() % 2)
			minor();
	}
	return 0;
}
