/* lines SECONDS: in outer(), one line takes 75% and a line of an inlined function 25%. It calls what has no samples. */
#include "spin.h"

static inline __attribute__((always_inline)) void tucked_in(void)
{
	SPIN(25013); /* the light line */
}

OPAQUE void cold_callee(void)
{
	__asm__ volatile("nop"); /* the cold line */
}

OPAQUE void outer(int is_last)
{
	SPIN(75039); /* the heavy line */
	tucked_in();
	if (is_last)
		cold_callee();
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	say_ready();
	FOR_CPU_SECONDS(argc > 1 ? strtod(argv[1], NULL) : 1)
		outer(0);
	outer(1);
	return 0;
}
