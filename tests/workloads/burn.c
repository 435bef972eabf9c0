/* burn SECONDS [WORD...]: spins for that CPU time. The words only tell one run from another. */
#include "spin.h"

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	say_ready();
	BURN(strtod(argv[1], NULL));
	return 0;
}
