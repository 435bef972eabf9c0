/* mapper COUNT SECONDS: maps so many different files as code, and then runs in each of them in turn. */
#include "spin.h"

#include <stdint.h>
#include <sys/mman.h>

int main(int argc, char **argv)
{
	static const uint8_t code[] = {
		0xb9, 0x00, 0x00, 0x01, 0x00, 0xff, 0xc9, 0x75, 0xfc, 0xc3
	}; /* x86: a short loop */
	const size_t count = argc == 3 ? strtoul(argv[1], NULL, 10) : 1;
	void (**const functions)(void) = calloc(count, sizeof(*functions));
	char path[32];

	for (size_t i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "code-%zu", i);

		FILE *const file = fopen(path, "w+");
		if (!file || !fwrite(code, sizeof(code), 1, file) || fflush(file))
			return 1;
		functions[i] =
			(void (*)(void))mmap(NULL, sizeof(code), PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0);
		fclose(file);
		unlink(path);
	}
	for (const time_t end = time(NULL) + (argc == 3 ? strtol(argv[2], NULL, 10) : 0); time(NULL) < end;)
		for (size_t i = 0; i < count; i++)
			functions[i]();
	return 0;
}
