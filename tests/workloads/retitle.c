/*
 * retitle SECONDS TITLE...: like a server, forks a worker that overwrites its arguments with each title in turn, and
 * spins for that CPU time under each.
 */
#include "spin.h"

#include <sys/wait.h>

int main(int argc, char **argv)
{
	const double seconds = strtod(argv[1], NULL);
	const size_t room = (size_t)(strchr(argv[argc - 1], '\0') - argv[0]);
	char titles[8][64];

	if (fork())
		return wait(NULL) < 0;
	for (int i = 2; i < argc && i < 8; i++)
		snprintf(titles[i], sizeof(titles[i]), "%s", argv[i]);
	for (int i = 2; i < argc && i < 8; i++) {
		strncpy(argv[0], titles[i], room);
		if (i == 2)
			say_ready();
		BURN(seconds);
	}
	return 0;
}
