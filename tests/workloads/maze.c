/* maze SECONDS: every stack is another, 20 to 100 calls deep, and ends in leaf. */
#include "spin.h"

static unsigned long long state = 88172645463325252;
static void (*steps[4])(unsigned);

OPAQUE void leaf(void){ SPIN(20011) }

#define STEP(name)                                                                                                     \
	OPAQUE void name(unsigned depth)                                                                               \
	{                                                                                                              \
		state ^= state << 13;                                                                                  \
		state ^= state >> 7;                                                                                   \
		state ^= state << 17;                                                                                  \
		if (depth)                                                                                             \
			steps[state & 3](depth - 1);                                                                   \
		else                                                                                                   \
			leaf();                                                                                        \
		__asm__ volatile("");                                                                                  \
	}

STEP(north) STEP(east) STEP(south) STEP(west)

	int main(int argc, char **argv)
{
	steps[0] = north;
	steps[1] = east;
	steps[2] = south;
	steps[3] = west;
	say_ready();
	FOR_CPU_SECONDS(argc > 1 ? strtod(argv[1], NULL) : 1)
		for (int i = 0; i < 100; i++)
			north(20 + (state >> 8) % 81);
}
