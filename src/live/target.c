#include "src/live/target.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <pwd.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "src/base/cpus.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "src/live/process_names.h"
#include "src/live/target_exit.h"
#include "src/profile/tasks/proc_scan.h"
#include "src/profile/tasks/tasks.h"

static bool choose_cpus(struct target *target, const id_vector *asked, struct error *error)
{
	if (!cpus_online(&target->online_cpus, error))
		return false;
	vector_for_each(cpu, asked) {
		if (!id_vector_has(&target->online_cpus, *cpu)) {
			AUTO_FREE char *online = cpus_format(&target->online_cpus);

			return FAIL(error, ERROR_SYSTEM, "CPU %d does not exist or is offline. The online CPUs are %s",
			            *cpu, online);
		}
	}

	const id_vector *const chosen = asked->count ? asked : &target->online_cpus;
	target->has_own_cpus = asked->count;
	vector_append(&target->cpus, chosen->items, chosen->count);
	return true;
}

/* Sets `pid` to the task's process. If the task has exited, sets `pid` to 0, fills in `error`, and returns true. */
static bool check_task(int32_t id, bool is_thread, int32_t *pid, struct error *error)
{
	AUTO_FREE char *status = file_read("/proc/%d/status", id);
	const int code = status ? 0 : errno;
	const char *const kind = is_thread ? "thread" : "process";

	*pid = (int32_t)strtol(status_field(status, "Tgid"), NULL, 10);
	if (code && code != ENOENT && code != ESRCH)
		return FAIL(error, ERROR_SYSTEM, "cannot read /proc/%d/status: %s", id, strerror(code));
	if (*pid && !is_thread && *pid != id)
		return FAIL(error, ERROR_SYSTEM,
		            "%d is a thread of process %d. Use -t %d for the thread, or -p %d for them all", id, *pid,
		            id, *pid);
	if (!*pid && kill(id, 0) && errno == EPERM)
		return FAIL(error, ERROR_SYSTEM, "%s %d is another user's, and /proc hides it. Run ptop with sudo",
		            kind, id);
	if (!*pid) {
		error_set(error, ERROR_SYSTEM, "there is no %s %d. List the running ones with: %s", kind, id,
		          is_thread ? "ps -eL" : "ps -e");
	} else if (!task_is_alive(id, is_thread)) {
		error_set(error, ERROR_SYSTEM, "%s %d has already exited, and only waits to be reaped", kind, id);
		*pid = 0;
	}
	return true;
}

/* Returns whether any process has the name. */
static bool add_named(struct target *target, const char *name)
{
	id_vector pids = { 0 };

	process_names_find(name, &pids);
	vector_for_each(pid, &pids)
		if (!id_vector_has(&target->filter.pids, *pid))
			vector_push(&target->filter.pids, *pid);

	const size_t count = pids.count;
	if (count)
		vector_push(&target->found_names, count == 1 ? easprintf("%s (pid %d)", name, *pids.items)
		                                             : easprintf("%s (%zu processes)", name, count));
	vector_deinit(&pids);
	return count;
}

static void choose_named(struct target *target, const string_vector *names, struct error *error)
{
	vector_for_each(name, names)
		if (!add_named(target, *name))
			vector_push(&target->missing_names, estrdup(*name));
	if (!target->missing_names.count || target->filter.pids.count || target->filter.threads.count)
		return;
	process_names_refuse(*target->missing_names.items, error);
	if (strchr(*target->missing_names.items, ' '))
		error_append(error, "\nA name may contain spaces, so separate names with commas");
}

/* A list of ids is often out of date by the time ptop reads it, so one running task is enough. */
static bool choose_tasks(struct target *target, const struct target_options *options, struct error *error)
{
	struct task_filter *const filter = &target->filter;
	int32_t pid;

	filter->kind = FILTER_TASKS;
	for (size_t i = 0; i < options->pids.count + options->tids.count; i++) {
		const bool is_thread = i >= options->pids.count;
		const int32_t id = is_thread ? options->tids.items[i - options->pids.count] : options->pids.items[i];

		if (!check_task(id, is_thread, &pid, error))
			return false;
		if (!pid)
			vector_push(&target->missing, id);
		else if (is_thread)
			vector_push(&filter->threads, (struct task_id){ pid, id });
		else
			vector_push(&filter->pids, pid);
	}
	choose_named(target, &options->names, error);
	if (filter->pids.count || filter->threads.count)
		return true;
	if (target->missing.count > 1 && !options->names.count)
		error_prefix(error, "none of the %zu ids is running: ", target->missing.count);
	return false;
}

static bool choose_user(struct task_filter *filter, const char *name, struct error *error)
{
	const struct passwd *const entry = getpwnam(name);
	uint64_t number = 0;

	if (!entry && !(text_to_number(name, &number) && number < ANY_USER))
		return FAIL(error, ERROR_SYSTEM,
		            "there is no user '%s'. Give a uid, or a name that this lists: getent passwd", name);
	filter->kind = FILTER_USER;
	filter->user = entry ? entry->pw_uid : (uid_t)number;
	return true;
}

static bool refuse_cgroup(const char *name, const char *root, struct error *error)
{
	enum {
		MAX_LISTED = 6
	};
	AUTO_CLOSEDIR DIR *dir = opendir(root);
	char examples[512] = "/";
	size_t listed = 0;

	for (const struct dirent *entry; dir && listed < MAX_LISTED && (entry = readdir(dir));) {
		if (entry->d_type == DT_DIR && entry->d_name[0] != '.') {
			text_append(examples, sizeof(examples), ", %.64s", entry->d_name);
			listed++;
		}
	}
	return FAIL(error, ERROR_SYSTEM, "there is no cgroup '%s'. Cgroups are the directories of %s, such as %s", name,
	            root, examples);
}

static bool choose_cgroup(struct target *target, const char *name, struct error *error)
{
	AUTO_FREE char *root = cgroup_mount_point();
	struct statfs system;

	if (!root)
		return FAIL(error, ERROR_SYSTEM,
		            "cannot find the cgroup '%s': no cgroup file system is mounted. "
		            "Mount it: mount -t cgroup2 none /sys/fs/cgroup",
		            name);

	AUTO_FREE char *path = text_starts_with(name, root) ? estrdup(name) : easprintf("%s/%s", root, name);
	target->cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (target->cgroup_fd < 0 || fstatfs(target->cgroup_fd, &system) ||
	    (system.f_type != CGROUP2_SUPER_MAGIC && system.f_type != CGROUP_SUPER_MAGIC))
		return refuse_cgroup(name, root, error);
	return true;
}

bool target_init(struct target *target, const struct target_options *options, struct error *error)
{
	*target = (struct target){ .cgroup_fd = -1, .filter.inherit = options->inherit };
	if (!choose_cpus(target, &options->cpus, error))
		return false;
	if (target_options_have_tasks(options))
		return choose_tasks(target, options, error);
	if (options->user)
		return choose_user(&target->filter, options->user, error);
	if (options->cgroup)
		return choose_cgroup(target, options->cgroup, error);
	target->is_command = options->command && !options->all;
	if (target->is_command)
		target->filter.kind = FILTER_TASKS;
	return true;
}

void target_deinit(struct target *target)
{
	vector_deinit(&target->online_cpus);
	vector_deinit(&target->cpus);
	vector_deinit(&target->missing);
	string_vector_deinit(&target->missing_names);
	string_vector_deinit(&target->found_names);
	vector_deinit(&target->filter.pids);
	vector_deinit(&target->filter.threads);
	close_fd(&target->cgroup_fd);
	free(target->description);
}

static void describe_ids(FILE *out, const char *kind, const id_vector *ids, const id_vector *missing)
{
	bool is_first = true;

	vector_for_each(id, ids) {
		if (id_vector_has(missing, *id))
			continue;
		if (is_first)
			fprintf(out, "%s%s ", ftell(out) ? " and " : "", kind);
		fprintf(out, "%s%d", is_first ? "" : ",", *id);
		is_first = false;
	}
}

static void describe_tasks(FILE *out, const struct target *target, const struct target_options *options)
{
	vector_for_each(name, &target->found_names)
		fprintf(out, "%s%s", ftell(out) ? " and " : "", *name);
	describe_ids(out, "pid", &options->pids, &target->missing);
	describe_ids(out, "tid", &options->tids, &target->missing);
	if (options->user)
		fprintf(out, "user %s", options->user);
	else if (options->cgroup)
		fprintf(out, "cgroup %s", options->cgroup);
	else if (target->reach == REACH_OWN)
		fputs("own processes", out);
	for (char *const *word = options->command; target->is_command && *word; word++)
		fprintf(out, "%s%s", word == options->command ? "command " : " ", *word);
}

static char *describe(const struct target *target, const struct target_options *options)
{
	AUTO_FREE char *cpus = cpus_format(&target->cpus);
	char *text = NULL;
	size_t size;
	FILE *const out = or_out_of_memory(open_memstream(&text, &size));

	if (!out)
		return estrdup("");
	describe_tasks(out, target, options);
	if (options->cpus.count)
		fprintf(out, "%sCPU%s %s", ftell(out) ? " on " : "", target->cpus.count > 1 ? "s" : "", cpus);
	fclose(out);
	return text;
}

char *target_describe(const struct target *target, size_t cpu_count)
{
	if (*target->description)
		return estrdup(target->description);
	return cpu_count > 1 ? easprintf("all %zu CPUs", cpu_count) : estrdup("the one CPU");
}

static bool fall_back_to_own(struct target *target, const struct target_options *options,
                             const struct features *features, notice_vector *notices, struct error *error)
{
	AUTO_FREE char *cause = features_explain(features, PARANOID_WHOLE_CPUS);

	if (options->cgroup || (options->user && target->filter.user != geteuid()))
		return FAIL(error, ERROR_SYSTEM, "you may not profile %s '%s': %s",
		            options->cgroup ? "the cgroup" : "the other user",
		            options->cgroup ? options->cgroup : options->user, cause);
	if (!options->user)
		notices_add_remedy_first(notices, NOTICE_OWN_PROCESSES, "Only your own processes are profiled: %s",
		                         cause);
	target->reach = REACH_OWN;
	target->filter.kind = FILTER_NONE;
	return true;
}

static void add_missing_notice(const id_vector *missing, notice_vector *notices)
{
	enum {
		MAX_LISTED = 8
	};
	char list[MAX_LISTED * 16] = "";

	for (size_t i = 0; i < MIN(missing->count, (size_t)MAX_LISTED); i++)
		text_append(list, sizeof(list), "%s%d", i ? ", " : "", missing->items[i]);
	if (missing->count)
		notices_add(notices, NOTICE_TARGET_MISSING, "Not running, and left out: %s%s.", list,
		            missing->count > MAX_LISTED ? " and more" : "");
}

bool target_choose_reach(struct target *target, const struct target_options *options, int32_t command_pid,
                         const struct features *features, notice_vector *notices, struct error *error)
{
	/*
	 * Sample whole CPUs where permitted, even for one process. Inherited counters start a fresh period in each
	 * child, and so miss short-lived children. They also take a descriptor for each thread, CPU and event.
	 */
	if (features->has[FEATURE_CPU_WIDE])
		target->reach = REACH_CPUS;
	else if (target->filter.kind == FILTER_TASKS)
		target->reach = REACH_TASKS;
	else if (!fall_back_to_own(target, options, features, notices, error))
		return false;
	if (target->is_command)
		target->filter.command_pid = command_pid;
	add_missing_notice(&target->missing, notices);
	vector_for_each(name, &target->missing_names)
		notices_add(notices, NOTICE_TARGET_MISSING, "No process is named '%.200s', so it is left out.", *name);
	target->description = describe(target, options);
	return true;
}

uint64_t target_cgroup_id(const struct target *target)
{
	struct stat cgroup;

	return fstat(target->cgroup_fd, &cgroup) ? 0 : cgroup.st_ino;
}
