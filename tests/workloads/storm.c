/* storm SECONDS: starts itself again and again for that long. Each child spends about a millisecond in brief. */
#include "spin.h"

#include <sys/wait.h>

OPAQUE void brief(void)
{
	SPIN(1000003)
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		brief();
		return 0;
	}
	say_ready();
	for (const time_t end = time(NULL) + strtol(argv[1], NULL, 10); time(NULL) < end; wait(NULL)) {
		if (fork() == 0) {
			execl(argv[0], argv[0], NULL);
			_exit(1);
		}
	}
}
