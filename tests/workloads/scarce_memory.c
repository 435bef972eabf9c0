/* Preloaded into ptop, this makes calloc fail once there is a file "scarce" in its folder. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *calloc(size_t count, size_t size)
{
	void *(*volatile const allocate)(size_t) = malloc; /* which the compiler would make a calloc again */
	void *const memory = access("scarce", F_OK) == 0 ? NULL : allocate(count * size);

	return memory ? memset(memory, 0, count * size) : NULL;
}
