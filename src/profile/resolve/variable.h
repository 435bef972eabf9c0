/* Finds the global variable at an address of a process. */
#pragma once

#include "src/profile/resolve/address.h"

struct variable {
	char *name; /* demangled and owned; NULL if there is none, and the other members are then not set */
	struct dso *dso;
	uint64_t offset, size; /* of the address within the variable, and of the variable */
};

/* `memory` is the address's mapping, or NULL if that is not known. Returns false if the entry must wait for a worker.
 */
MUST_CHECK bool resolve_variable(const struct resolve_context *context, uint64_t address, const struct mapping *memory,
                                 struct variable *variable);
