/* host ROUNDS LIBRARY SECONDS...: loads, runs and unloads each library in turn, so that they take the same address. */
#include "spin.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
	for (long rounds = strtol(argv[1], NULL, 10); rounds; rounds--) {
		for (int i = 2; i + 1 < argc; i += 2) {
			void *const library = dlopen(argv[i], RTLD_NOW);

			if (!library)
				return 1;
			((void (*)(double))dlsym(library, "run"))(strtod(argv[i + 1], NULL));
			dlclose(library);
		}
	}
	return 0;
}
