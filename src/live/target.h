/* What is profiled: the options' target, checked against this machine and this user's rights. */
#pragma once

#include "events/probe/features.h"
#include "src/cli/options.h"

enum reach {
	REACH_CPUS,  /* sample whole CPUs, or a cgroup on them; the filter picks the tasks */
	REACH_TASKS, /* attach to the filter's threads */
	REACH_OWN,   /* attach to every process of one user */
};

struct target {
	id_vector online_cpus, cpus; /* at the start */
	bool has_own_cpus;           /* if not, it has whichever are online */
	struct task_filter filter;
	id_vector missing; /* the ids that were asked for and are not running */
	int cgroup_fd;     /* -1 for none */
	bool is_command;   /* if not, a command only says for how long */
	enum reach reach;
	char *description; /* empty for the whole machine */
};

/* Checks all that needs no rights. It needs target_deinit whether or not it succeeds. */
MUST_CHECK bool target_init(struct target *target, const struct target_options *options, struct error *error);
void target_deinit(struct target *target);

/* Decides how to reach it, and describes it. `command_pid` is 0 if there is no command. */
MUST_CHECK bool target_choose_reach(struct target *target, const struct target_options *options, int32_t command_pid,
                                    const struct features *features, notice_vector *notices, struct error *error);

/* A string to free. */
char *target_describe(const struct target *target, size_t cpu_count);
