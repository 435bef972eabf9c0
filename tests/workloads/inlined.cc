/* inlined SECONDS: all time is spent in main, into which scramble is inlined, and into that a function of std. */
#include "spin.h"

namespace std
{
inline __attribute__((always_inline)) void stir()
{
	__asm__ volatile(".rept 2000; nop; .endr");
}
} // namespace std

static inline __attribute__((always_inline)) void scramble()
{
	for (int i = 0; i < 1000; i++)
		std::stir();
}

int main(int argc, char **argv)
{
	const double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;

	FOR_CPU_SECONDS(seconds)
		scramble();
	return 0;
}
