/* halves SECONDS: `lead` does half the work itself, and calls `follow` for the other half. */
#include "spin.h"

OPAQUE void follow(unsigned long length)
{
	SPIN(length);
}

OPAQUE void lead(unsigned long length)
{
	follow(length);
	SPIN(length);
}

int main(int argc, char **argv)
{
	FOR_CPU_SECONDS(argc > 1 ? strtod(argv[1], NULL) : 1)
		lead(10007 * round_length());
	return 0;
}
