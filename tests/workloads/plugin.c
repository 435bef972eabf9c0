/* A library whose one function is named by -DNAME. All builds have the same layout. */
#include "spin.h"

OPAQUE static void NAME(double seconds)
{
	BURN(seconds);
}

void run(double seconds)
{
	NAME(seconds);
}
