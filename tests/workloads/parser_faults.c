/*
 * A library to preload into ptop. Reading a file that has the text FAULT_MARKER crashes, and with NO_SECCOMP the
 * kernel seems to lack seccomp.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef NO_SECCOMP
int seccomp_load(__attribute__((unused)) void *filter)
{
	return -ENOSYS;
}
#else
static void *(*real_begin)(int fd, int command, void *parent);

__attribute__((constructor)) static void find_real_begin(void)
{
	real_begin = dlsym(RTLD_NEXT, "elf_begin");
}

void *elf_begin(int fd, int command, void *parent)
{
	char bytes[1 << 16];
	const ssize_t size = pread(fd, bytes, sizeof(bytes), 0);

	if (size > 0 && memmem(bytes, (size_t)size, "FAULT_MARKER", strlen("FAULT_MARKER")))
		__builtin_trap();
	return real_begin(fd, command, parent);
}
#endif
