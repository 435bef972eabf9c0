/* split SECONDS [PROGRAM ARG...]: three functions take 60%, 30% and 10% of the time. Then it executes the program. */
#include "spin.h"

#ifdef FAR /* for the linker to put into a text segment of its own */
__attribute__((section("far_text")))
#endif
OPAQUE void
sixty(void)
{
	SPIN(600042);
}

OPAQUE void thirty(void)
{
	SPIN(300021);
}

OPAQUE static void ten(void)
{
	SPIN(100007);
}

int main(int argc, char **argv)
{
	say_ready();
	FOR_CPU_SECONDS(strtod(argv[1], NULL)) {
		sixty();
		thirty();
		ten();
	}
	return argc > 2 ? execv(argv[2], argv + 2) : 0;
}
