#include "src/runtimes/interpreters.h"

#include <signal.h>

#include "src/base/clock.h"
#include "src/runtimes/registry.h"

#define REPROBE_NS (5 * SECOND)

/* Samples of a program that has ended may still be in a ring, or parked. */
#define LINGER_NS (5 * SECOND)

#define MEMORY_DENIED                                                                                                  \
	"is in a process whose memory this user may not read. Run ptop with sudo, or let it start the program"

enum {
	MAX_UNREADABLE_FILES = 64
};

struct probe_job {
	struct job job;
	struct interpreters *table; /* only `finish` may use this */
	struct probe_filter filter;
	uint64_t since_ns;
	struct probe probe;
};

void interpreters_init(struct interpreters *table, struct workers *workers, struct probe_filter filter)
{
	*table = (struct interpreters){ .workers = workers, .filter = filter };
	map_init(&table->processes, sizeof(int32_t), sizeof(struct probed_process));
	map_init(&table->all, sizeof(uint32_t), sizeof(struct known_interpreter));
}

static void free_unreadable(struct unreadable_file *file)
{
	free(file->path);
	free(file->reason);
}

void interpreters_deinit(struct interpreters *table)
{
	map_for_each(struct known_interpreter, known, &table->all)
		free(known->path);
	vector_for_each(file, &table->unreadable)
		free_unreadable(file);
	vector_deinit(&table->unreadable);
	map_deinit(&table->all);
	map_deinit(&table->processes);
}

static bool is_go(const struct known_interpreter *known)
{
	return known && known->interpreter.runtime->ops->copies_goroutines;
}

bool interpreters_is_go(const struct interpreters *table, uint32_t number)
{
	return is_go(map_find(&table->all, &number));
}

static bool has_interpreter(const struct interpreters *table, const struct probed_process *process)
{
	return process->number && !interpreters_is_go(table, process->number);
}

static bool is_readable(const struct interpreters *table, const struct known_interpreter *known)
{
	return known && !is_go(known) && !known->is_rejected &&
	       (known->interpreter.may_read_memory || !table->needs_ptrace);
}

const char *interpreters_failure(const struct interpreters *table, const char *path)
{
	vector_for_each(file, &table->unreadable)
		if (strcmp(file->path, path) == 0)
			return file->reason;
	return NULL;
}

static void note_failure(struct interpreters *table, const char *path, const char *reason)
{
	if (interpreters_failure(table, path))
		return;
	if (table->unreadable.count == MAX_UNREADABLE_FILES) {
		free_unreadable(table->unreadable.items);
		vector_splice(&table->unreadable, 0, 1, NULL, 0);
	}
	vector_push(&table->unreadable, (struct unreadable_file){ estrdup(path), estrdup(reason) });
}

void interpreters_reject(struct interpreters *table, uint32_t number, const char *reason)
{
	struct known_interpreter *const known = map_find(&table->all, &number);

	if (!known)
		return;
	known->is_rejected = true;
	note_failure(table, known->path, reason);
	table->changes++;
}

/* Returns the number of the probed interpreter. Without address randomization, a key can return with another layout. */
static uint32_t add_interpreter(struct interpreters *table, const struct probe *probe)
{
	const struct interpreter *const found = &probe->interpreter;

	map_for_each(struct known_interpreter, known, &table->all) {
		struct interpreter *const same = &known->interpreter;

		if (memcmp(&same->key, &found->key, sizeof(found->key)) != 0)
			continue;
		if (memcmp(same->instance.layout, found->instance.layout, sizeof(found->instance.layout)) == 0 &&
		    same->runtime == found->runtime) {
			same->owner.pid = found->owner.pid;
			return known->number;
		}
		same->key = (struct program_key){ 0 };
	}

	const uint32_t number = ++table->last_number;
	struct known_interpreter *const added = map_insert(&table->all, &number, NULL);
	*added = (struct known_interpreter){ number, now_ns(), estrdup(probe->found_path), false, *found };
	added->interpreter.instance.number = number;
	added->interpreter.path = added->path;
	return number;
}

static void run_probe(struct job *base)
{
	struct probe_job *const job = (struct probe_job *)base;

	if (!job->filter.admits || job->filter.admits(&job->filter, job->probe.pid))
		probe_run(&job->probe);
}

static void destroy_probe(struct job *base)
{
	probe_deinit(&((struct probe_job *)base)->probe);
	free(base);
}

static void start_probe(struct interpreters *table, struct probed_process *process, const char *path,
                        const struct runtime *runtime);

static void finish_probe(struct job *base)
{
	struct probe_job *const job = (struct probe_job *)base;
	struct interpreters *const table = job->table;
	const struct probe *const probe = &job->probe;
	const uint32_t number = probe->found_path && !probe->failure ? add_interpreter(table, probe) : 0;
	struct probed_process *const process = map_find(&table->processes, &probe->pid);

	if (probe->failure)
		note_failure(table, probe->found_path, probe->failure);
	if (number && probe->interpreter.runtime->ops->unwinder && !probe->interpreter.may_read_memory)
		interpreters_reject(table, number, MEMORY_DENIED);
	table->changes += number != 0;
	if (!process || process->since_ns != job->since_ns)
		return;
	process->number = number ? number : process->number;
	process->is_probing = false;
	if (probe->found_path && !probe->interpreter.runtime->ops->copies_goroutines)
		process->found_in = probe->interpreter.key;
	if (process->needs_another_probe && (!probe->found_path || interpreters_is_go(table, number)))
		start_probe(table, process, NULL, NULL);
}

static void start_probe(struct interpreters *table, struct probed_process *process, const char *path,
                        const struct runtime *runtime)
{
	static const struct job_type type = { run_probe, finish_probe, destroy_probe, JOB_URGENT };
	struct probe_job *const job = emalloc(sizeof(*job));

	*process = (struct probed_process){ .pid = process->pid,
		                            .number = process->number,
		                            .since_ns = now_ns(),
		                            .found_in = process->found_in,
		                            .is_probing = true,
		                            .knows_file = path && !runtime->ops->copies_goroutines,
		                            .has_tried_go = process->has_tried_go };
	*job = (struct probe_job){ .job.type = &type,
		                   .table = table,
		                   .filter = table->filter,
		                   .since_ns = process->since_ns,
		                   .probe = { .pid = process->pid,
		                              .path = path ? estrdup(path) : NULL,
		                              .runtime = runtime,
		                              .known = path ? process->found_in : (struct program_key){ 0 } } };
	workers_submit(table->workers, &job->job);
}

void interpreters_suspect(struct interpreters *table, int32_t pid)
{
	struct probed_process *const process = map_insert(&table->processes, &pid, NULL);

	if (process->is_probing)
		process->needs_another_probe = true;
	else if (!has_interpreter(table, process))
		start_probe(table, process, NULL, NULL);
}

void interpreters_expect(struct interpreters *table, int32_t pid, const struct dso *dso, const struct runtime *runtime)
{
	struct probed_process *const process = map_insert(&table->processes, &pid, NULL);
	const struct known_interpreter *const known = map_find(&table->all, &process->number);

	if (known && !is_go(known) && !known->interpreter.may_read_memory && table->needs_ptrace)
		note_failure(table, known->path, MEMORY_DENIED);
	if (!process->is_probing &&
	    ((!has_interpreter(table, process) && !process->knows_file) || now_ns() - process->since_ns > REPROBE_NS))
		start_probe(table, process, dso_path(dso), runtime);
}

void interpreters_expect_go(struct interpreters *table, int32_t pid, const struct dso *dso, const struct runtime *go)
{
	struct probed_process *const process = table->needs_ptrace ? NULL : map_insert(&table->processes, &pid, NULL);

	if (!process || process->number || process->is_probing || process->has_tried_go)
		return;
	process->has_tried_go = true;
	start_probe(table, process, dso_path(dso), go);
}

/* A probe that began after a fork or an exec has seen the new program already. */
static void forget_before(struct interpreters *table, int32_t pid, uint64_t time_ns)
{
	const struct probed_process *const process = map_find(&table->processes, &pid);

	if (process && process->since_ns < time_ns) {
		table->changes += process->number != 0;
		map_remove(&table->processes, &pid);
	}
}

static bool is_new_process(const struct sideband_record *sideband)
{
	return sideband->kind == SIDEBAND_FORK && sideband->pid != sideband->parent.pid;
}

bool interpreters_want(const struct interpreters *table, const struct sideband_record *sideband)
{
	const struct probed_process *const parent =
		is_new_process(sideband) ? map_find(&table->processes, &sideband->parent.pid) : NULL;

	if (parent)
		return parent->number || parent->is_probing;
	return sideband->kind == SIDEBAND_MAP && sideband->pid > 0 && runtime_of_path(sideband->name);
}

void interpreters_apply_sideband(struct interpreters *table, const struct sideband_record *sideband)
{
	if (table->processes.count && (sideband->kind == SIDEBAND_EXEC || is_new_process(sideband)))
		forget_before(table, sideband->pid, sideband->time_ns);
	if (!interpreters_want(table, sideband))
		return;

	const struct probed_process *const parent =
		is_new_process(sideband) ? map_find(&table->processes, &sideband->parent.pid) : NULL;
	const struct probed_process child = { sideband->pid, parent ? parent->number : 0, sideband->time_ns,
		                              .knows_file = true };

	if (!child.number) {
		interpreters_suspect(table, sideband->pid);
	} else if (!map_find(&table->processes, &child.pid)) {
		*(struct probed_process *)map_insert(&table->processes, &child.pid, NULL) = child;
		table->changes++;
	}
}

bool interpreters_are_probing(const struct interpreters *table, int32_t pid)
{
	const struct probed_process *const process = map_find(&table->processes, &pid);

	return process && process->is_probing && !process->number;
}

const struct interpreter *interpreters_of_number(const struct interpreters *table, uint32_t number)
{
	const struct known_interpreter *const known = map_find(&table->all, &number);

	return is_readable(table, known) ? &known->interpreter : NULL;
}

const struct interpreter *interpreters_for_bpf(const struct interpreters *table, uint32_t number)
{
	const struct known_interpreter *const known = map_find(&table->all, &number);
	const bool is_walked = is_go(known) || (is_readable(table, known) && known->interpreter.runtime->ops->walk);

	return is_walked && known->interpreter.key.stack_start ? &known->interpreter : NULL;
}

const struct interpreter *interpreters_of_process(const struct interpreters *table, int32_t pid)
{
	const struct probed_process *const process = map_find(&table->processes, &pid);

	return process ? interpreters_of_number(table, process->number) : NULL;
}

uint32_t interpreters_needs(const struct interpreters *table)
{
	uint32_t needs = 0;

	map_for_each(const struct known_interpreter, known, &table->all)
		needs |= is_go(known)                ? NEED_GOROUTINES
		         : is_readable(table, known) ? runtime_need_of(known->interpreter.runtime)
		                                     : 0;
	return needs;
}

/* A process's entry outlasts it by one sweep, for its last samples. */
void interpreters_sweep(struct interpreters *table)
{
	const uint64_t now = now_ns();

	for (size_t i = table->processes.count; i--;) {
		struct probed_process *const process = map_at(&table->processes, i);
		struct known_interpreter *const known = map_find(&table->all, &process->number);

		if (process->has_gone) {
			forget_before(table, process->pid, NEVER);
			continue;
		}
		process->has_gone = kill(process->pid, 0) && errno == ESRCH;
		if (known)
			known->used_ns = now;
		if (known && !process->has_gone)
			known->interpreter.owner.pid = process->pid;
	}
	for (size_t i = table->all.count; i--;) {
		const struct known_interpreter known = *(const struct known_interpreter *)map_at(&table->all, i);

		if (now - known.used_ns < LINGER_NS)
			continue;
		free(known.path);
		map_remove(&table->all, &known.number);
		table->changes++;
	}
}
