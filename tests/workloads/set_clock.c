/*
 * A library to preload. It moves the clocks by what the file "clock" says: the seconds by which the time of day has
 * been set, and then those for which the machine has slept.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	int (*const next)(clockid_t, struct timespec *) = dlsym(RTLD_NEXT, "clock_gettime");
	const int result = next(clock_id, tp);
	const int fd =
		clock_id == CLOCK_REALTIME || clock_id == CLOCK_BOOTTIME ? open("clock", O_RDONLY | O_CLOEXEC) : -1;
	char text[64] = "", *rest;

	if (fd < 0)
		return result;
	if (read(fd, text, sizeof(text) - 1) > 0) {
		const long set = strtol(text, &rest, 10);

		tp->tv_sec += strtol(rest, NULL, 10) + (clock_id == CLOCK_REALTIME ? set : 0);
	}
	close(fd);
	return result;
}
