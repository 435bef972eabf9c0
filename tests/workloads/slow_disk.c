/*
 * Preloaded into ptop, this holds up the reading of ELF files, or with -DWRITING the saving of profiles, until there is
 * a file "go" in its folder.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <fcntl.h>
#include <libelf.h>
#include <unistd.h>

#ifdef WRITING
int fsync(int fd)
{
	int (*const real)(int) = dlsym(RTLD_NEXT, "fsync");

	close(creat("waiting", 0600));
	while (access("go", F_OK) != 0)
		usleep(10000);
	return real(fd);
}
#else
Elf *elf_begin(int fd, Elf_Cmd command, Elf *parent)
{
	Elf *(*const real)(int, Elf_Cmd, Elf *) = dlsym(RTLD_NEXT, "elf_begin");

	while (access("go", F_OK) != 0)
		usleep(10000);
	return real(fd, command, parent);
}
#endif
