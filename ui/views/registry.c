#include "ui/views/registry.h"

#include "ui/core/row_keys.h"

extern const struct view_ops table_view, top_down_view, bottom_up_view, flame_view, event_picker_view,
	metric_picker_view, details_view, notices_view, output_view, help_view, go_to_time_view;

const struct registry_entry registry[] = {
	{ &table_view, ACTION_SYMBOLS, KEYS_SYMBOL, CALLS_NONE, "1", "Symbols", "Syms" },
	{ &table_view, ACTION_THREADS, BIT(KEY_THREAD), CALLS_NONE, "2", "Threads", "Thrds" },
	{ &table_view, ACTION_DSOS, BIT(KEY_DSO), CALLS_NONE, "3", "DSOs", "DSOs" },
	{ &table_view, ACTION_PROCESSES, BIT(KEY_PROCESS), CALLS_NONE, "4", "Processes", "Procs" },
	{ &table_view, ACTION_CPUS, BIT(KEY_CPU), CALLS_NONE, "5", "CPUs", "CPUs" },
	{ &table_view, ACTION_CGROUPS, BIT(KEY_CGROUP), CALLS_NONE, "6", "Cgroups", "Cgrps" },
	{ &table_view, ACTION_HOSTS, BIT(KEY_HOST), CALLS_NONE, "O", "Hosts", "Hosts" },
	{ &top_down_view, ACTION_CALL_TREE, KEYS_SYMBOL, CALLS_DOWN, "7", "Calls", "Calls" },
	{ &flame_view, ACTION_FLAME, KEYS_SYMBOL, CALLS_FLAME, "8", "Flame", "Flame" },
	{ &table_view, ACTION_WAITS, KEYS_SYMBOL | BIT(KEY_REASON) | BIT(KEY_RESOURCE) | BIT(KEY_WAKER_NAME),
	  CALLS_NONE, "9", "Waits", "Waits" },
	{ &table_view, ACTION_SYSCALLS, KEYS_SYMBOL | BIT(KEY_SYSCALL) | BIT(KEY_RESOURCE), CALLS_NONE, "S", "Syscalls",
	  "Sys" },
	{ &table_view, ACTION_DATA, BIT(KEY_DATA), CALLS_NONE, "0", "Data", "Data" },
	{ &table_view, ACTION_BRANCHES, BIT(KEY_BRANCH) | BIT(KEY_DSO), CALLS_NONE, "J", "Branches", "Jumps" },
	{ &bottom_up_view, .keys = KEYS_SYMBOL, .shape = CALLS_UP },
	{ &event_picker_view, .action = ACTION_EVENTS },
	{ &metric_picker_view, .action = ACTION_METRICS },
	{ &details_view, .action = ACTION_DETAILS },
	{ &notices_view, .action = ACTION_NOTICES },
	{ &output_view, .action = ACTION_OUTPUT },
	{ &go_to_time_view, .action = ACTION_GO_TO_TIME },
	{ &help_view, .action = ACTION_HELP },
	{ 0 },
};

const struct registry_entry *registry_find_shape(enum calls_shape shape)
{
	for (const struct registry_entry *entry = registry; entry->ops; entry++)
		if (entry->shape == shape)
			return entry;
	return registry;
}

bool registry_matches(const struct registry_entry *entry, const struct query *query)
{
	const struct registry_entry *const shown = registry_find_shape(query->calls.shape);

	if (query->calls.shape)
		return entry->shape == (shown->shape && shown->title ? shown->shape : CALLS_DOWN);
	return !entry->shape && entry->keys == (query->keys == KEYS_INLINED ? KEYS_SYMBOL : query->keys);
}
