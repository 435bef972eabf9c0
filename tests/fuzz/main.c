/* Runs a target on the files that are named, where it is built without libFuzzer. */
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>

int main(int argc, char **argv)
{
	REQUIRE(argc > 1);
	for (int i = 1; i < argc; i++) {
		AUTO_CLOSE int fd = open(argv[i], O_RDONLY | O_CLOEXEC);
		struct stat status;

		fprintf(stderr, "Running: %s\n", argv[i]);
		REQUIRE(fstat(fd, &status) == 0);

		AUTO_FREE uint8_t *data = ecalloc((size_t)status.st_size, 1);
		REQUIRE(read(fd, data, (size_t)status.st_size) == status.st_size);
		LLVMFuzzerTestOneInput(data, (size_t)status.st_size);
	}
	return 0;
}
