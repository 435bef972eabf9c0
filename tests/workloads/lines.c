/* lines SECONDS: in outer(), one line takes 75% and a line of an inlined function 25%. It calls what has no samples. */
#include "spin.h"

static inline __attribute__((always_inline)) void tucked_in(unsigned long length)
{
	SPIN(length * 1500); /* the light line */
}

OPAQUE void cold_callee(void)
{
	__asm__ volatile("nop"); /* the cold line */
}

OPAQUE void outer(unsigned long length, int is_last)
{
	SPIN(length * 4500); /* the heavy line */
	tucked_in(length);
	if (is_last)
		cold_callee();
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	say_ready();
	FOR_CPU_SECONDS(argc > 1 ? strtod(argv[1], NULL) : 1)
		outer(round_length(), 0);
	outer(1, 1);
	return 0;
}
