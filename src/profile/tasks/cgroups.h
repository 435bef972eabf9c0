/* Maps the cgroup ids in samples to paths, in the hierarchy that has the perf_event controller. */
#pragma once

#include "src/base/workers.h"

/* Returns the hierarchy's mount point, which the caller frees, or NULL if it is not mounted. */
char *cgroup_mount_point(void);

/* Returns a task's cgroup path from the text of its /proc/PID/cgroup, or NULL. The caller frees the path. */
char *cgroup_of_task(const char *text);

struct cgroups;

/*
 * Only the collector uses the table. Destroy the workers before the table. If `workers` is NULL, the only known paths
 * are those given to cgroups_name.
 */
struct cgroups *cgroups_create(struct workers *workers);
void cgroups_destroy(struct cgroups *cgroups);

void cgroups_name(struct cgroups *cgroups, uint64_t id, const char *path);

/* Keeps the id through the next sweep. If the id is new, a worker searches the hierarchy for its path. */
void cgroups_use(struct cgroups *cgroups, uint64_t id);

/* Returns the path, or "[unknown]". The string is valid until the table next changes. */
const char *cgroups_path(const struct cgroups *cgroups, uint64_t id);

/* Returns false while a worker is searching for paths. */
bool cgroups_is_idle(const struct cgroups *cgroups);

/* Forgets the cgroups that no longer exist and have not been used since the last sweep. */
void cgroups_sweep(struct cgroups *cgroups);
