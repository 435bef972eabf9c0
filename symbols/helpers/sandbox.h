/* Takes away from a parser process all that it does not need to read descriptors and write tables. */
#pragma once

#include <stdint.h>

enum sandbox_step {
	SANDBOX_COMPLETE,
	SANDBOX_MEMORY,
	SANDBOX_USER,
	SANDBOX_CAPABILITIES,
	SANDBOX_SECCOMP,
	SANDBOX_NO_LIBRARY
};

/* The most important step that could not be taken, with its errno. The other steps are taken all the same. */
struct sandbox_result {
	enum sandbox_step failed;
	int32_t code;
};

/* The calling process must have only one thread. */
struct sandbox_result sandbox_enter(void);

/* Returns the text of a notice, to free, or NULL if the sandbox is complete. */
char *sandbox_explain(struct sandbox_result result);
