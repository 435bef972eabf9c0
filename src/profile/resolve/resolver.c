#include "src/profile/resolve/resolver.h"

struct resource_name {
	uint64_t id;
	char *text;
};

void resolver_init(struct resolver *resolver, struct store *store, struct aggregate_cache *aggregates,
                   struct workers *workers)
{
	*resolver = (struct resolver){ .store = store, .aggregates = aggregates, .scanner.workers = workers };
	resolver->commands = (struct command_reads){ .tasks = &resolver->tasks,
		                                     .scanner = &resolver->scanner,
		                                     .within_cgroup = store->config.cgroup };
	tasks_init(&resolver->tasks, store->config.filter, store->dsos, store->cgroups, &store->task_labels);
	for (size_t i = 0; i < ARRAY_SIZE(resolver->resource_names); i++)
		map_init(&resolver->resource_names[i], sizeof(uint64_t), sizeof(struct resource_name));
	if (store->config.is_offline || store->config.pid_0_is_idle)
		tasks_name_idle(&resolver->tasks);
}

static void free_names(struct map *names)
{
	map_for_each(struct resource_name, name, names)
		free(name->text);
	map_deinit(names);
}

void resolver_sweep(struct resolver *resolver)
{
	free_names(&resolver->resource_names[1]);
	resolver->resource_names[1] = resolver->resource_names[0];
	map_init(&resolver->resource_names[0], sizeof(uint64_t), sizeof(struct resource_name));
}

const char *resolver_resource_name(struct resolver *resolver, uint64_t resource)
{
	const struct profile_config *const config = &resolver->store->config;
	struct resource_name *const name = map_insert(&resolver->resource_names[0], &resource, NULL);
	const struct resource_name *const older = name->text ? NULL : map_find(&resolver->resource_names[1], &resource);

	if (!name->text && config->name_resource)
		name->text = config->name_resource(config->resource_names, resource);
	if (!name->text && older && older->text)
		name->text = estrdup(older->text);
	return name->text;
}

uint64_t resolver_add_resource(struct resolver *resolver, const char *name)
{
	const uint64_t id = hash_string(0, name);
	struct resource_name *const known = map_insert(&resolver->resource_names[0], &id, NULL);

	known->text = known->text ? known->text : estrdup(name);
	return id;
}

void resolver_deinit(struct resolver *resolver)
{
	free_names(&resolver->resource_names[0]);
	free_names(&resolver->resource_names[1]);
	command_reads_deinit(&resolver->commands);
	tasks_deinit(&resolver->tasks);
	scanner_deinit(&resolver->scanner);
}

static struct scan_request request_for(const struct resolver *resolver, int32_t pid)
{
	const struct task_filter *const filter = resolver->store->config.filter;
	const struct process *const process = tasks_find_process(&resolver->tasks, pid);

	return (struct scan_request){
		.pid = pid,
		.only_user = filter->kind == FILTER_USER && !(process && process->is_target) ? filter->user : ANY_USER,
		.wants_maps = !process || process->needs_maps,
		.wants_memory = resolver->tasks.memory_since_ns != NEVER && (!process || !process->knows_memory),
		.wants_children = filter->kind == FILTER_TASKS && filter->inherit && process && process->needs_maps,
		.wants_cgroup = !resolver->store->config.samples_have_cgroup,
	};
}

void resolver_ask_for_scan(struct resolver *resolver, struct process *process)
{
	if (resolver->store->config.is_offline || !process_begin_scan(process))
		return;

	const struct scan_request request = request_for(resolver, process->pid);
	scanner_ask(&resolver->scanner, &request);
}

void resolver_ask_for_wanted_scans(struct resolver *resolver)
{
	id_vector pids = tasks_take_wanted_scans(&resolver->tasks);

	vector_for_each(pid, &pids) {
		struct process *const process = tasks_find_process(&resolver->tasks, *pid);

		if (process)
			resolver_ask_for_scan(resolver, process);
	}
	vector_deinit(&pids);
}

void resolver_prescan(struct resolver *resolver, int32_t pid)
{
	const struct scan_request request = request_for(resolver, pid);

	scanner_ask_later(&resolver->scanner, &request);
}

void resolver_scan_blocked(struct resolver *resolver, int32_t pid, const struct blocked_request *blocked)
{
	struct scan_request request = request_for(resolver, pid);

	request.blocked = *blocked;
	(resolver->store->config.filter->kind == FILTER_TASKS ? scanner_ask : scanner_ask_later)(&resolver->scanner,
	                                                                                         &request);
}
