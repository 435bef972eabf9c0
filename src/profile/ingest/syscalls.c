#include "src/profile/ingest/syscalls.h"

#include <errno.h>

#include "events/bpf/syscall_table.h"
#include "src/profile/resolve/caller.h"
#include "src/profile/resolve/resource.h"
#include "src/profile/resolve/sample.h"

#define SITE_LIFE_NS (3 * SECOND)

enum {
	MAX_ERRNO = 4095,
	FIRST_RESTART_ERRNO = 512, /* the kernel's own codes for a call that a signal has interrupted */
	LAST_RESTART_ERRNO = 516
};

struct site_stack {
	struct cell_key key; /* only its code and its stack are used */
	double weight;
	double owed; /* the fraction of a call that rounding has withheld */
};

struct site {
	uint64_t id, sampled_ns;
	VECTOR(struct site_stack) stacks;
	double weight;    /* of all stacks */
	uint32_t pending; /* samples that are not resolved yet */
	bool is_one_call;
	bool is_used; /* calls have been divided by these weights, so later samples replace them */
};

struct entered_call {
	int32_t tid;
	uint64_t time_ns;
	struct traced_syscall traced;
};

void syscalls_init(struct syscalls *syscalls, struct resolver *resolver)
{
	*syscalls = (struct syscalls){ .resolver = resolver };
	map_init(&syscalls->sites, sizeof(uint64_t), sizeof(struct site));
	map_init(&syscalls->entered, sizeof(int32_t), sizeof(struct entered_call));
}

void syscalls_deinit(struct syscalls *syscalls)
{
	map_for_each(struct site, site, &syscalls->sites)
		vector_deinit(&site->stacks);
	map_deinit(&syscalls->sites);
	map_deinit(&syscalls->entered);
	vector_deinit(&syscalls->cells);
}

static void expect_sample(struct syscalls *syscalls, const struct histogram_entry *entry)
{
	const uint64_t ids[] = { entry->syscall_sample.site, entry->syscall_sample.call };

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		struct site *const site = ids[i] ? map_insert(&syscalls->sites, &ids[i], NULL) : NULL;

		if (!site)
			continue;
		site->pending++;
		site->sampled_ns = entry->last_ns;
		site->is_one_call = i;
	}
}

static struct syscall_sums sums_of(const struct entered_call *call, const struct histogram_entry *exit)
{
	const bool is_compat = exit->raw_stack && exit->raw_stack->registers.machine &&
	                       exit->raw_stack->registers.machine != MACHINE_HOST;
	const uint16_t syscall = (uint16_t)((call->traced.number & NO_SYSCALL) | (is_compat ? SYSCALL_IS_COMPAT : 0));
	const enum syscall_argument argument = syscall_argument(syscall);
	const uint64_t length_ns = minus_or_zero(exit->last_ns, call->time_ns);
	const int64_t result = exit->traced.value;
	const int64_t error = result < 0 && result >= -MAX_ERRNO && exit->traced.number >= 0 ? -result : 0;

	return (struct syscall_sums){
		.resource = argument ? (uint64_t)call->traced.value : 0,
		.count = 1,
		.total_ns = length_ns,
		.longest_ns = length_ns,
		.syscall = syscall,
		.error = (uint16_t)(error >= FIRST_RESTART_ERRNO && error <= LAST_RESTART_ERRNO ? EINTR : error),
		.resource_kind = argument == ARGUMENT_FUTEX ? RESOURCE_ADDRESS
		                 : argument                 ? RESOURCE_DESCRIPTOR
		                                            : RESOURCE_NONE,
	};
}

/* A return from a signal handler ends with the number -1. A new program's stack is not that of the call to execve. */
static size_t take_exit(struct syscalls *syscalls, const struct histogram_entry *entry, struct histogram_entry taken[2])
{
	const struct entered_call *const call = map_find(&syscalls->entered, &entry->key.tid);
	const struct process *const process = tasks_find_process(&syscalls->resolver->tasks, entry->key.pid);
	const bool is_paired = call && (call->traced.number == entry->traced.number || entry->traced.number < 0);
	const bool has_caller =
		is_paired && entry->traced.number >= 0 && process && process->program_ns < call->time_ns;

	taken[0] = histogram_entry_bare(entry);
	taken[0].kind = ENTRY_SYSCALL_SAMPLE;
	taken[0].syscall_sample.call = has_caller ? ++syscalls->traced : 0;
	expect_sample(syscalls, taken);
	if (is_paired) {
		taken[1] = (struct histogram_entry){ entry->key, entry->last_ns, entry->last_ns, ENTRY_SYSCALLS,
			                             .syscalls = sums_of(call, entry) };
		taken[1].key.ip = taken[0].syscall_sample.call;
	}
	map_remove(&syscalls->entered, &entry->key.tid);
	return 1U + is_paired;
}

size_t syscalls_take(struct syscalls *syscalls, const struct histogram_entry *entry, struct histogram_entry taken[2])
{
	if (entry->kind == ENTRY_SYSCALL_ENTERS) {
		*(struct entered_call *)map_insert(&syscalls->entered, &entry->key.tid, NULL) =
			(struct entered_call){ entry->key.tid, entry->last_ns, entry->traced };
		return 0;
	}
	if (entry->kind == ENTRY_SYSCALL_EXITS)
		return take_exit(syscalls, entry, taken);
	if (entry->kind == ENTRY_SYSCALL_SAMPLE)
		expect_sample(syscalls, entry);
	taken[0] = *entry;
	return 1;
}

static struct site_stack *find_stack(const struct site *site, const struct cell_key *key)
{
	vector_for_each(stack, &site->stacks)
		if (dso_canonical(stack->key.dso) == dso_canonical(key->dso) && stack->key.offset == key->offset &&
		    stack->key.stack == key->stack)
			return stack;
	return NULL;
}

/* A sample that was not drawn at random counts only while its site has no other, or once the site has moved on. */
static void add_stack(struct site *site, const struct cell_key *key, uint64_t weight)
{
	if (weight ? site->is_used || site->weight <= 0
	           : !find_stack(site, key) && (site->is_used || site->weight <= 0)) {
		site->stacks.count = 0;
		site->weight = 0;
		site->is_used = false;
	}
	if (!find_stack(site, key) && (weight || !site->stacks.count))
		vector_push(&site->stacks, (struct site_stack){ .key = *key });
	if (weight)
		find_stack(site, key)->weight += (double)weight;
	site->weight += (double)weight;
}

static bool resolve_sample(struct syscalls *syscalls, const struct histogram_entry *entry)
{
	const uint64_t ids[] = { entry->syscall_sample.site, entry->syscall_sample.call };
	const struct histogram_entry bare = histogram_entry_bare(entry);
	struct resolve_context context;
	struct cell_key key;
	const enum resolve_result result = entry->raw_stack && (ids[0] || ids[1])
	                                           ? resolve_task(syscalls->resolver, &bare, &context, &key)
	                                           : RESOLVE_NOT_TARGET;

	if (result == RESOLVE_LATER || (result == RESOLVED && !caller_resolve(&context, &key, NULL)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		struct site *const site = map_find(&syscalls->sites, &ids[i]);

		if (!site)
			continue;
		site->pending--;
		if (result == RESOLVED)
			add_stack(site, &key, entry->syscall_sample.weight);
	}
	return true;
}

static bool resolve_sums(struct syscalls *syscalls, const struct histogram_entry *entry)
{
	const id_vector *const cpus = syscalls->resolver->store->config.cpus;
	const struct syscall_sums *const sums = &entry->syscalls;
	const struct histogram_entry bare = histogram_entry_bare(entry);
	struct syscall_cell cell = { entry->key.ip, entry->last_ns,
		                     .durations = { sums->count, sums->total_ns, sums->longest_ns } };
	struct resolve_context context;
	const enum resolve_result result = !cpus || id_vector_has(cpus, entry->key.cpu)
	                                           ? resolve_task(syscalls->resolver, &bare, &context, &cell.key)
	                                           : RESOLVE_NOT_TARGET;
	AUTO_FREE char *resource = NULL;
	char name[32], number[16] = "";

	if (result != RESOLVED)
		return result != RESOLVE_LATER;
	if (!resolve_resource(&context, (struct resource){ sums->resource_kind, sums->resource }, &resource))
		return false;

	const char *const error = sums->error ? strerrorname_np(sums->error) : "";
	if (!error)
		snprintf(number, sizeof(number), "E%u", sums->error);
	cell.key.attr = sample_attrs_intern(
		&syscalls->resolver->store->attrs,
		(struct sample_attr){ .texts = { [TEXT_SYSCALL] = syscall_label(sums->syscall, name),
	                                         [TEXT_ERROR] = error ? error : number,
	                                         [TEXT_RESOURCE] = resource } });
	vector_push(&syscalls->cells, cell);
	return true;
}

bool syscalls_resolve(struct syscalls *syscalls, const struct histogram_entry *entry)
{
	return entry->kind == ENTRY_SYSCALL_SAMPLE ? resolve_sample(syscalls, entry) : resolve_sums(syscalls, entry);
}

/* `caller` is NULL if it is not known. */
static void add_cells(struct resolver *resolver, const struct syscall_cell *calls, const struct cell_key *caller,
                      struct durations durations)
{
	struct slice *const slice = store_slice(resolver->store, calls->time_ns);
	struct cell_key key = calls->key;

	key.dso = caller ? caller->dso : dso_cache_pseudo(resolver->store->dsos, PSEUDO_UNSAMPLED);
	key.offset = caller ? caller->offset : 0;
	key.is_coarse = caller && caller->is_coarse;
	key.stack = caller ? caller->stack : NULL;
	resolver_add_cell(
		resolver, slice,
		(struct cell){ key, .weight = { durations.count, durations.count, (double)durations.count } });
	key.stack = NULL;
	key.role = CELL_OF_TIMING;
	resolver_add_cell(resolver, slice, (struct cell){ key, .durations = durations });
}

/* Each stack gets the whole calls that it is owed, and the rest go one by one to the stack that is owed most. */
static void divide(struct resolver *resolver, const struct syscall_cell *calls, struct site *site)
{
	struct durations left = calls->durations;

	vector_for_each(stack, &site->stacks)
		stack->owed += (double)left.count * stack->weight / site->weight;
	while (left.count) {
		struct site_stack *most = site->stacks.items;

		vector_for_each(stack, &site->stacks)
			most = stack->owed > most->owed ? stack : most;

		const uint64_t count = (uint64_t)CLAMP(most->owed, 1, (double)left.count);
		const uint64_t total_ns = count == left.count ? left.total_ns : left.total_ns / left.count * count;

		add_cells(resolver, calls, &most->key,
		          (struct durations){ count, total_ns, MIN(left.longest_ns, total_ns) });
		most->owed -= (double)count;
		left.count -= count;
		left.total_ns -= total_ns;
	}
}

static void remove_site(struct syscalls *syscalls, struct site *site)
{
	vector_deinit(&site->stacks);
	map_remove(&syscalls->sites, &(uint64_t){ site->id });
}

void syscalls_flush(struct syscalls *syscalls)
{
	size_t kept = 0;

	vector_for_each(calls, &syscalls->cells) {
		struct site *const site = map_find(&syscalls->sites, &calls->site);

		if (site && site->pending) {
			syscalls->cells.items[kept++] = *calls;
			continue;
		}
		if (site && site->stacks.count > 1)
			divide(syscalls->resolver, calls, site);
		else
			add_cells(syscalls->resolver, calls,
			          site && site->stacks.count ? &site->stacks.items->key : NULL, calls->durations);
		if (site && site->is_one_call)
			remove_site(syscalls, site);
		else if (site)
			site->is_used = true;
	}
	syscalls->cells.count = kept;
}

void syscalls_forget_entered(struct syscalls *syscalls)
{
	map_deinit(&syscalls->entered);
	map_init(&syscalls->entered, sizeof(int32_t), sizeof(struct entered_call));
}

void syscalls_mark(struct syscalls *syscalls)
{
	struct store *const store = syscalls->resolver->store;

	for (size_t i = syscalls->sites.count; i--;) {
		struct site *const site = map_at(&syscalls->sites, i);

		if (!site->pending && site->sampled_ns + SITE_LIFE_NS < store->time_ns) {
			remove_site(syscalls, site);
			continue;
		}
		vector_for_each(stack, &site->stacks)
			store_mark_cell(store, &stack->key);
	}
	vector_for_each(calls, &syscalls->cells) {
		task_label_mark(calls->key.task);
		sample_attrs_mark(&store->attrs, calls->key.attr);
	}
	for (size_t i = syscalls->entered.count; i--;) {
		const int32_t tid = ((const struct entered_call *)map_at(&syscalls->entered, i))->tid;

		if (!tasks_find_thread(&syscalls->resolver->tasks, tid))
			map_remove(&syscalls->entered, &tid);
	}
}
