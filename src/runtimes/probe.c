#include "src/runtimes/probe.h"

#include <limits.h>
#include <sys/uio.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/hash.h"
#include "src/runtimes/registry.h"
#include "symbols/elf/elf_file.h"
#include "symbols/find/proc_maps.h"
#include "symbols/helpers/parser.h"

/* The numbers of fields in /proc/PID/stat. */
enum {
	FIELD_AFTER_COMM = 3,
	FIELD_START_TIME = 22,
	FIELD_CODE_START = 26,
	FIELD_CODE_END,
	FIELD_STACK_START
};

const struct runtime *probe_executable(int32_t pid)
{
	char link[32], path[PATH_MAX];

	snprintf(link, sizeof(link), "/proc/%d/exe", pid);

	const ssize_t length = readlink(link, path, sizeof(path) - 1);
	path[MAX(length, 0)] = '\0';
	return runtime_of_path(path);
}

static uint64_t stat_field(const char *stat, uint32_t number)
{
	const char *field = stat ? strrchr(stat, ')') : NULL;

	for (uint32_t i = FIELD_AFTER_COMM; field && i <= number; i++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) : 0;
}

/* The kernel shows zeros to a user who may not trace the task. */
static struct program_key key_of(const char *stat)
{
	return (struct program_key){ stat_field(stat, FIELD_CODE_START), stat_field(stat, FIELD_CODE_END),
		                     stat_field(stat, FIELD_STACK_START) };
}

static uint64_t started_ns_of(const char *stat)
{
	const uint64_t tick_ns = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);

	return clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME) +
	       (stat_field(stat, FIELD_START_TIME) + 1) * tick_ns;
}

static uint64_t namespace_of(int32_t task, const char *kind)
{
	AUTO_FREE char *path = easprintf("/proc/%d/ns/%s", task, kind);
	struct stat status;

	return stat(path, &status) == 0 ? status.st_ino : 0;
}

static uint64_t owner_id_of(int32_t task, const struct located_file *file)
{
	const struct access *const access = &file->access;
	const struct stat root = file->root ? held_file_status(file->root)->stat : (struct stat){ 0 };
	const uint64_t words[] = { namespace_of(task, "mnt"), root.st_dev, root.st_ino, access->user, access->group };
	return hash_bytes(hash_bytes(0, words, sizeof(words)), access->groups, access->group_count * sizeof(gid_t));
}

static bool may_read_memory(int32_t task, uint64_t address)
{
	uint8_t byte;
	const struct iovec to = { &byte, 1 }, from = { (void *)(uintptr_t)address, 1 };

	return process_vm_readv(task, &to, 1, &from, 1, 0) == 1 || errno == EFAULT;
}

static void describe_process(struct probe *probe, int32_t task, const char *stat, const struct located_file *file)
{
	struct interpreter *const interpreter = &probe->interpreter;

	interpreter->instance.runtime = (uint32_t)(interpreter->runtime - runtime_table);
	interpreter->owner = (struct source_owner){ task, file->access, started_ns_of(stat) };
	interpreter->owner_id = owner_id_of(task, file);
	interpreter->may_read_memory = may_read_memory(task, interpreter->key.stack_start);
	interpreter->has_own_ids = namespace_of(task, "pid") != namespace_of(getpid(), "pid");
}

/* It runs in a parser. */
static void serve_probe(struct channel *channel, const int *fds)
{
	const struct runtime *const runtime = &runtime_table[channel_get_number(channel, RUNTIME_COUNT - 1)];
	AUTO_ELF Elf *elf = elf_file_open(*fds);
	struct runtime_instance instance = { 0 };
	struct error error = { 0 };
	struct mapped_range range;
	uint64_t bias;

	channel_get(channel, &range, sizeof(range));
	channel_put_number(channel, elf && elf_lookup_bias(elf, &range, &bias) &&
	                                    runtime->ops->probe(elf, bias, &instance, &error));
	channel_put(channel, &instance, sizeof(instance));
	channel_put_text(channel, error.message);
}

/* As the `probe` of struct runtime_ops. */
static bool parse_instance(struct interpreter *interpreter, const struct held_file *file,
                           const struct mapped_range *range, struct error *error)
{
	const struct runtime_ops *const ops = interpreter->runtime->ops;
	struct channel *const channel = parser_begin(serve_probe, file, NULL);
	struct runtime_instance instance;

	channel_put_number(channel, (uint64_t)(interpreter->runtime - runtime_table));
	channel_put(channel, range, sizeof(*range));

	const bool is_found = channel_get_number(channel, true);
	channel_get(channel, &instance, sizeof(instance));

	AUTO_FREE char *message = channel_get_text(channel, sizeof(error->message));
	channel_require(channel, message && !instance.number && (!is_found || !ops->check || ops->check(&instance)));
	if (!parser_end(channel))
		return FAIL(error, ERROR_SYSTEM, "is in a file that ptop cannot parse");
	if (is_found)
		interpreter->instance = instance;
	return is_found || FAIL(error, ERROR_SYSTEM, "%s", message);
}

/* Sets `found_path` unless the file turns out to hold no runtime, as a program that only links libpython does. */
static void probe_file(struct probe *probe, int32_t task, const char *stat, const struct proc_maps_line *map,
                       const char *path)
{
	const struct wanted_file wanted = { .path = path,
		                            .identity = map->range.file,
		                            .owner = { probe->pid, task, map->range.start, map->range.end },
		                            .mapped_ns = now_ns() };
	struct located_file file;
	const enum dso_error missing = locate_running(&wanted, &file);
	struct error error = { 0 };

	if (missing && missing != DSO_ERROR_GONE)
		error_set(&error, ERROR_SYSTEM, "is in a file that ptop cannot open");

	const bool is_found = !missing && parse_instance(&probe->interpreter, file.file, &map->range, &error);
	if (is_found)
		describe_process(probe, task, stat, &file);
	else if (*error.message)
		probe->failure = estrdup(error.message);
	if (is_found || *error.message)
		probe->found_path = estrdup(path);
	located_file_close(&file);
}

/*
 * Returns false if the task shows no mappings, as one that has exited does. V8 maps a part of its code a second time,
 * which tells nothing of where the rest is. The loader's mapping begins the file, or follows its read-only data.
 */
static bool probe_task(struct probe *probe, int32_t task)
{
	AUTO_FREE char *stat = file_read("/proc/%d/stat", task), *line = NULL, *data_path = NULL;
	AUTO_FCLOSE FILE *maps = file_open("/proc/%d/maps", task);
	struct proc_maps_line map;
	size_t capacity = 0;
	bool has_maps = false;

	probe->interpreter.key = key_of(stat);
	if (probe->known.stack_start && memcmp(&probe->known, &probe->interpreter.key, sizeof(probe->known)) == 0)
		return true;
	while (maps && !probe->found_path && getline(&line, &capacity, maps) > 0) {
		has_maps = true;
		if (!proc_maps_parse_line(line, &map) || *map.path != '/')
			continue;

		const bool is_loaded = !map.range.offset || (data_path && strcmp(data_path, map.path) == 0);
		free(data_path);
		data_path = map.is_executable ? NULL : estrdup(map.path);
		if (!map.is_executable || !is_loaded)
			continue;

		AUTO_FREE char *path = proc_maps_bare_path(map.path);
		probe->interpreter.runtime =
			probe->path && strcmp(path, probe->path) == 0 ? probe->runtime : runtime_of_path(path);
		if (probe->interpreter.runtime)
			probe_file(probe, task, stat, &map, path);
	}
	return has_maps;
}

/* If the process has run another program meanwhile, the key and the layout may not belong together. */
static bool has_same_program(const struct probe *probe)
{
	AUTO_FREE char *stat = file_read("/proc/%d/stat", probe->interpreter.owner.pid);
	const struct program_key key = key_of(stat);

	return key.stack_start && memcmp(&key, &probe->interpreter.key, sizeof(key)) == 0;
}

void probe_run(struct probe *probe)
{
	enum {
		MAX_TRIES = 8
	};
	id_vector tids = { 0 };

	if (!probe_task(probe, probe->pid))
		file_list_ids(&tids, "/proc/%d/task", probe->pid);
	for (size_t i = 0; i < MIN(tids.count, (size_t)MAX_TRIES) && !probe_task(probe, tids.items[i]);)
		i++;
	vector_deinit(&tids);
	if (probe->found_path && !probe->failure && !has_same_program(probe)) {
		free(probe->found_path);
		probe->found_path = NULL;
	}
}

void probe_deinit(struct probe *probe)
{
	free(probe->path);
	free(probe->found_path);
	free(probe->failure);
}
