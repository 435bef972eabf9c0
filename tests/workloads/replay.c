/*
 * replay PROGRAM ADDRESS ROUNDS PAUSE_US SIZE...: maps a program, and has the simulated PMU write pieces of its trace
 * as if this process had run it. The pieces have these sizes, and follow one another in the file SIMULATED_TRACE.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdio.h>

#include "simulated_pmu/steps.h"

int main(int argc, char **argv)
{
	struct steps *const steps = steps_map();
	const int fd = open(argv[1], O_RDONLY);

	if (mmap((void *)strtoul(argv[2], NULL, 0), lseek(fd, 0, SEEK_END), PROT_READ | PROT_EXEC,
	         MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED)
		return 1;
	if (getenv("SAYS_READY"))
		dprintf(STDOUT_FILENO, "ready\n");
	for (long round = strtol(argv[3], NULL, 0); round > 0; round--) {
		for (uint64_t i = 5, offset = 0; i < (uint64_t)argc; offset += strtoul(argv[i++], NULL, 0))
			steps_add(steps, STEP_OF_TRACE, 0, offset, strtoul(argv[i], NULL, 0));
		usleep(strtoul(argv[4], NULL, 0));
	}
	steps_await(steps);
	return 0;
}
