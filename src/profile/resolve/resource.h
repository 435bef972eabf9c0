/* Names what a thread waits for, or makes a system call on. */
#pragma once

#include "src/profile/resolve/address.h"

struct resource {
	enum resource_kind kind;
	uint64_t id;
};

/* Sets `name` to text that the caller frees, which is empty for none. Returns false if it must wait for a worker. */
MUST_CHECK bool resolve_resource(const struct resolve_context *context, struct resource resource, char **name);

/* Returns the name of a system call, which is valid until the next call with this buffer. */
const char *syscall_label(uint16_t syscall, char buffer[32]);
