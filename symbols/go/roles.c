#include "symbols/go/roles.h"

#include <string.h>

#include "src/base/util.h"

static const struct {
	const char *name;
	enum go_role role;
} roles[] = {
	{ "runtime.goexit", GO_ROLE_OUTERMOST },
	{ "runtime.mstart", GO_ROLE_OUTERMOST },
	{ "runtime.rt0_go", GO_ROLE_OUTERMOST },
	{ "runtime.clone", GO_ROLE_LEAVES },
	{ "runtime.mcall", GO_ROLE_LEAVES },
	{ "runtime.systemstack", GO_ROLE_SYSTEMSTACK },
	{ "runtime.asmcgocall", GO_ROLE_CALLS_C },
	{ "runtime.cgocallback", GO_ROLE_CALLBACK },
	{ "runtime.cgocallback_gofunc", GO_ROLE_CALLBACK },
	{ "runtime.systemstack_switch", GO_ROLE_SWITCHED },
	{ "runtime.morestack", GO_ROLE_MORESTACK },
	{ "runtime.gopreempt_m", GO_ROLE_SCHEDULES },
	{ "runtime.goschedImpl", GO_ROLE_SCHEDULES },
	{ "runtime.preemptPark", GO_ROLE_SCHEDULES },
	{ "runtime.asyncPreempt", GO_ROLE_INJECTED },
	{ "runtime.sigpanic", GO_ROLE_INJECTED },
	{ "runtime.sigreturn", GO_ROLE_SIGRETURN },
	{ "runtime.sigreturn__sigaction", GO_ROLE_SIGRETURN },

	/* Its frame is laid out as in C. */
	{ "crosscall2", GO_ROLE_SWITCHES },

	/* From Go 1.17 on, the table has a flag for these. */
	{ "_rt0_amd64_lib", GO_ROLE_SWITCHES },
	{ "racecall", GO_ROLE_SWITCHES },
	{ "runtime.callCgoMmap", GO_ROLE_SWITCHES },
	{ "runtime.callCgoMunmap", GO_ROLE_SWITCHES },
	{ "runtime.callCgoSigaction", GO_ROLE_SWITCHES },
	{ "runtime.gogo", GO_ROLE_SWITCHES },
	{ "runtime.jmpdefer", GO_ROLE_SWITCHES },
	{ "runtime.nanotime", GO_ROLE_SWITCHES },
	{ "runtime.nanotime1", GO_ROLE_SWITCHES },
	{ "runtime.sigfwd", GO_ROLE_SWITCHES },
	{ "runtime.walltime", GO_ROLE_SWITCHES },
	{ "runtime.walltime1", GO_ROLE_SWITCHES },
};

enum go_role go_role_of(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(roles); i++)
		if (strcmp(name, roles[i].name) == 0)
			return roles[i].role;
	return GO_ROLE_NONE;
}
