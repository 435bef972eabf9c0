/*
 * Code whose names are hard to come by, for a third of a second of CPU time.
 *   packaged twin                      in a function that the linker may fold with another
 *   packaged chroot FOLDER             the same after a chroot, and until it is killed
 *   packaged zip FILE OFFSET ADDRESS   in the function at ADDRESS of a library that lies at OFFSET in FILE
 */
#include "spin.h"

#include <fcntl.h>
#include <sys/mman.h>

/* Once the linker has dropped it, its lines cover the addresses from 0 on. */
void unused(void)
{
	__asm__ volatile(".rept 20000; .loc 1 1; nop; .endr");
}

OPAQUE void never_called(void)
{
	SPIN(1000003);
}

OPAQUE void twin(void)
{
	SPIN(1000003); /* the hot line */
}

int main(int argc, char **argv)
{
	void (*work)(void) = argc > 1 ? twin : never_called;

	if (argc == 3 && (chroot(argv[2]) || chdir("/")))
		return 77;
	if (argc == 5)
		work = (void (*)(void))((char *)mmap(NULL, 1 << 16, PROT_READ | PROT_EXEC, MAP_PRIVATE,
		                                     open(argv[2], O_RDONLY), strtol(argv[3], NULL, 10)) +
		                        strtol(argv[4], NULL, 16));
	say_ready();
	FOR_CPU_SECONDS(argc == 3 ? 60 : 0.3)
		work();
	return 0;
}
