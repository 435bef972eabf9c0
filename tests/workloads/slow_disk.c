/* Preloaded into ptop, this holds up the reading of ELF files until there is a file "go" in its folder. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <libelf.h>
#include <unistd.h>

Elf *elf_begin(int fd, Elf_Cmd command, Elf *parent)
{
	Elf *(*const real)(int, Elf_Cmd, Elf *) = dlsym(RTLD_NEXT, "elf_begin");

	while (access("go", F_OK) != 0)
		usleep(10000);
	return real(fd, command, parent);
}
