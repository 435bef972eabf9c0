/* Applies to the tasks what sideband records and scans of /proc tell. Both must come in time order. */
#pragma once

#include "src/profile/tasks/proc_scan.h"
#include "src/profile/tasks/tasks.h"

/* `has_late_samples` says that some samples wait for a worker, and may be of a program that execs. */
void tasks_apply_sideband(struct tasks *tasks, const struct sideband_record *sideband, bool has_late_samples);

void tasks_apply_scan(struct tasks *tasks, const struct scan *scan);
