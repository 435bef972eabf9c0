/* The paths of the cgroups that samples name by id, in the hierarchy that has the perf_event controller. */
#pragma once

#include "src/base/workers.h"

/* Where that hierarchy is mounted, as a string to free; NULL if it is not. */
char *cgroup_mount_point(void);

/* The path in that hierarchy, from the text of /proc/PID/cgroup, as a string to free; NULL if it has none. */
char *cgroup_of_task(const char *text);

struct cgroups;

/* The collector makes all calls. Destroy the workers first. Without any, it has only the names that it is told. */
struct cgroups *cgroups_create(struct workers *workers);
void cgroups_destroy(struct cgroups *cgroups);

void cgroups_name(struct cgroups *cgroups, uint64_t id, const char *path);

/* Has a worker look for the id, if it is new, and keeps it through the next sweep. */
void cgroups_use(struct cgroups *cgroups, uint64_t id);

/* Valid until the next call that changes anything. */
const char *cgroups_path(const struct cgroups *cgroups, uint64_t id);

bool cgroups_settled(const struct cgroups *cgroups);

/* Forgets those that are gone and were not used since the last sweep. */
void cgroups_sweep(struct cgroups *cgroups);
