/* setuid UID SECONDS: becomes that user without an exec, and then works for so long. */
#include "spin.h"

int main(int argc, char **argv)
{
	if (argc != 3 || setuid((uid_t)strtoul(argv[1], NULL, 10)))
		return 1;
	BURN(strtod(argv[2], NULL));
	return 0;
}
