#include "src/profile/resolve/resource.h"

#include <inttypes.h>

#include "events/bpf/syscall_table.h"
#include "src/profile/resolve/variable.h"

/* No lock of the C library is larger, so a variable up to this size is one lock, or wraps one. */
enum {
	LOCK_BYTES = 64
};

static bool name_futex(const struct resolve_context *context, uint64_t address, char **name)
{
	struct variable variable;

	if (!resolve_variable(context, address, NULL, &variable))
		return false;
	if (!variable.name) {
		*name = easprintf("0x%" PRIx64, address);
	} else if (variable.size <= LOCK_BYTES) {
		*name = variable.name;
	} else {
		*name = easprintf("%s+0x%" PRIx64, variable.name, variable.offset);
		free(variable.name);
	}
	return true;
}

bool resolve_resource(const struct resolve_context *context, struct resource resource, char **name)
{
	const char *const known =
		resource.kind == RESOURCE_NAMED ? resolver_resource_name(context->resolver, resource.id) : NULL;

	if (resource.kind == RESOURCE_ADDRESS)
		return name_futex(context, resource.id, name);
	*name = resource.kind == RESOURCE_DESCRIPTOR ? easprintf("fd %" PRId32, (int32_t)resource.id)
	                                             : estrdup(known           ? known
	                                                       : resource.kind ? "[unnamed]"
	                                                                       : "");
	return true;
}

const char *syscall_label(uint16_t syscall, char buffer[32])
{
	if (syscall_name(syscall))
		return syscall_name(syscall);
	snprintf(buffer, 32, "%s_%d", syscall & SYSCALL_IS_COMPAT ? "compat" : "syscall", syscall & ~SYSCALL_IS_COMPAT);
	return buffer;
}
