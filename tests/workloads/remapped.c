/* remapped SECONDS [other]: puts the pages of moved() on anonymous memory, as is done for huge pages, and runs it. */
#include "spin.h"

#include <sys/mman.h>

enum {
	SIZE = 65536,
	CANNOT = 77
};

/* Alone on its pages. */
OPAQUE __attribute__((section("far_text"), aligned(SIZE))) void moved(void)
{
	SPIN(200003);
}

__asm__(".section far_text, \"ax\"\n.subsection 9\n.balign 65536\n.text");

int main(int argc, char **argv)
{
	static char copy[SIZE];
	char *const text = (char *)moved;

	memcpy(copy, text, SIZE);
	if (mmap(text, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		return CANNOT;
	memcpy(text, copy, SIZE);
	if (argc > 2) /* then it is other code than the file's, though it does the same */
		memset(text + 128, 0x5a, SIZE - 128);
	mprotect(text, SIZE, PROT_READ | PROT_EXEC);
	__builtin___clear_cache(text, text + SIZE);
	say_ready();
	FOR_CPU_SECONDS(argc > 1 ? strtod(argv[1], NULL) : 1)
		moved();
	return 0;
}
