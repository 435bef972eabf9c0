/* The target is what ptop profiles. This module checks the target options against the machine and the user's rights. */
#pragma once

#include "events/probe/features.h"
#include "src/cli/options.h"
#include "src/profile/tasks/tasks.h"

/* The reach says what the counters are attached to. */
enum reach {
	REACH_CPUS,  /* sample whole CPUs, or a cgroup on them; the filter picks the tasks */
	REACH_TASKS, /* attach to the filter's threads */
	REACH_OWN,   /* attach to every process of one user */
};

struct target {
	id_vector online_cpus, cpus; /* the online CPUs and the target's CPUs, at the start of the run */
	bool has_own_cpus;           /* the user chose CPUs; otherwise the target has whichever are online */
	struct task_filter filter;
	id_vector missing;           /* the pids and tids that were requested and are not running */
	string_vector missing_names; /* the names that were requested and that no process has */
	string_vector found_names;   /* each of the other names, with its processes, as the header shows it */
	int cgroup_fd;               /* -1 for none */
	bool is_command;             /* the command is the target; otherwise a command only sets the run's length */
	enum reach reach;
	char *description; /* empty for the whole machine */
};

/* Makes the checks that do not depend on perf_event rights. Call target_deinit whether or not this succeeds. */
MUST_CHECK bool target_init(struct target *target, const struct target_options *options, struct error *error);
void target_deinit(struct target *target);

/* Sets the target's `reach` and `description`. `command_pid` is 0 if there is no command. */
MUST_CHECK bool target_choose_reach(struct target *target, const struct target_options *options, int32_t command_pid,
                                    const struct features *features, notice_vector *notices, struct error *error);

/* Returns the target's description for the header. The caller frees it. */
char *target_describe(const struct target *target, size_t cpu_count);

/* Returns the id of the target's cgroup, or 0 if it has none. */
uint64_t target_cgroup_id(const struct target *target);
