/* phases SECONDS SECONDS SECONDS: runs calm, then spike, then calm again, each for so much CPU time. */
#include "spin.h"

OPAQUE void calm(double seconds)
{
	BURN(seconds);
}

OPAQUE void spike(double seconds)
{
	BURN(seconds);
}

int main(int argc, char **argv)
{
	say_ready();
	for (int i = 1; i < argc; i++)
		(i % 2 ? calm : spike)(strtod(argv[i], NULL));
	return 0;
}
