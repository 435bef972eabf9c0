/*
 * Preloaded into ptop, this holds up the reading of ELF files until the file "go" in its folder starts with a 1. With
 * -DWRITING, it holds up the saving of profiles until there is such a file.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <fcntl.h>
#include <libelf.h>
#include <sys/mman.h>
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
static const volatile char *go;

/* A parser can open no file, but it inherits the mapping. */
static __attribute__((constructor)) void map_go(void)
{
	const int fd = open("go", O_RDONLY);

	go = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
}

Elf *elf_begin(int fd, Elf_Cmd command, Elf *parent)
{
	Elf *(*const real)(int, Elf_Cmd, Elf *) = dlsym(RTLD_NEXT, "elf_begin");

	while (*go != '1')
		continue; /* a parser may not sleep */
	return real(fd, command, parent);
}
#endif
