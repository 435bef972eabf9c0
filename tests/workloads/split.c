/* split SECONDS [PROGRAM ARG...]: three functions take 60%, 30% and 10% of the time. Then it executes the program. */
#include "spin.h"

#ifdef FAR /* for the linker to put into a text segment of its own */
__attribute__((section("far_text")))
#endif
OPAQUE void
sixty(unsigned long length)
{
	SPIN(length * 36000);
}

OPAQUE void thirty(unsigned long length)
{
	SPIN(length * 18000);
}

OPAQUE static void ten(unsigned long length)
{
	SPIN(length * 6000);
}

int main(int argc, char **argv)
{
	say_ready();
	FOR_CPU_SECONDS(strtod(argv[1], NULL)) {
		const unsigned long length = round_length();

		sixty(length);
		thirty(length);
		ten(length);
	}
	return argc > 2 ? execv(argv[2], argv + 2) : 0;
}
