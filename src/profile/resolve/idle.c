#include "src/profile/resolve/idle.h"

#include <string.h>

#include "src/base/util.h"

static bool has_any(const char *name, const char *const *substrings, size_t count)
{
	while (count--)
		if (strstr(name, substrings[count]))
			return true;
	return false;
}

/* Matches substrings, because every architecture, hypervisor and driver has its own idle functions. */
bool function_is_idle(const char *name)
{
	static const char *const idle[] = {
		"idle",         "halt",       "mwait",     "cstate_enter", "cpu_startup_entry",
		"sched_op",     "tdx_hyperc", "psci_",     "snooze_loop",  "cede_",
		"hcall_norets", "nap_loop",   "stop_loop", "enabled_wait", "r4k_wait",
	};
	/* The scheduler looks for an idle CPU on behalf of interrupts too. */
	static const char *const busy[] = { "select_idle", "idle_cpu", "idle_balance", "newidle" };

	return has_any(name, idle, ARRAY_SIZE(idle)) && !has_any(name, busy, ARRAY_SIZE(busy));
}
