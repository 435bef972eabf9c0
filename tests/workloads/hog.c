/* hog N COMMAND...: runs the command while N counters of CPU 0 are held for good, as the NMI watchdog holds one. */
#include "spin.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>

int main(int argc, char **argv)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE, .size = sizeof(attr), .config = PERF_COUNT_HW_CPU_CYCLES, .pinned = 1
	};

	if (argc < 3)
		return 2;
	for (long held = strtol(argv[1], NULL, 10); held > 0; held--) {
		if (syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0) < 0) {
			perror("hog");
			return 3;
		}
	}
	execvp(argv[2], argv + 2);
	return 127;
}
