/* faults: toucher() takes 50,000 page faults, in short turns with spinner(), which takes none. */
#include "spin.h"

#include <sys/mman.h>

enum {
	PAGES = 20,
	TURNS = 2500
};

#ifdef GLOBAL
_Alignas(65536) char pool[PAGES * 65536];
#endif

OPAQUE void toucher(volatile char *arena, size_t page_size)
{
	for (size_t page = 0; page < PAGES; page++)
		arena[page * page_size] = 1;
}

OPAQUE void spinner(void)
{
	SPIN(100000);
}

int main(void)
{
	const size_t page_size = (size_t)getpagesize();
#ifdef GLOBAL
	char *const arena = pool;
#else
	char *const arena = mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
#endif

	madvise(arena, PAGES * page_size, MADV_NOHUGEPAGE);
	for (int turn = 0; turn < TURNS; turn++) {
		toucher(arena, page_size);
		spinner();
		madvise(arena, PAGES * page_size, MADV_DONTNEED);
	}
	return 0;
}
