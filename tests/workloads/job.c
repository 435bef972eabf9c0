/* job: for each line that it reads, does the same fifth of a second of work and prints how long that took. */
#include "spin.h"

OPAQUE void work(int depth)
{
	if (depth)
		work(depth - 1);
	else
		SPIN(100003)
	__asm__ volatile("");
}

static double seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(void)
{
	say_ready();
	for (char line[8]; fgets(line, sizeof(line), stdin); fflush(stdout)) {
		const double began = seconds();

		for (int i = 0; i < 1500; i++)
			work(20);
		printf("%.6f\n", seconds() - began);
	}
}
