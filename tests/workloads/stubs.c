/* stubs SECONDS: caller() calls through each kind of stub: to a library, to an IFUNC there, and to an IFUNC of its own.
 */
#include "spin.h"

static int chosen(void)
{
	return 1;
}

static __attribute__((used)) int (*choose(void))(void)
{
	return chosen;
}

int own_ifunc(void) __attribute__((ifunc("choose")));

/* A function whose address is taken too goes through .plt.got. */
int (*volatile taken)(int);
const char *volatile text = "";

OPAQUE size_t caller(void)
{
	size_t sum = 0;

	taken = ffs;
	for (int turn = 0; turn < 100000; turn++)
		sum += strlen(text) + (size_t)own_ifunc() + (size_t)(ffs)(turn) + (size_t)getpagesize();
	return sum;
}

int main(int argc, char **argv)
{
	FOR_CPU_SECONDS(argc > 1 ? strtod(argv[1], NULL) : 1)
		caller();
	return 0;
}
