/* Updates the task table from sideband records and from scans of /proc. Both must be applied in time order. */
#pragma once

#include "src/profile/tasks/proc_scan.h"
#include "src/profile/tasks/tasks.h"

/*
 * `has_late_samples` says that some samples are parked. An exec then keeps the old program's mappings, which those
 * samples may need.
 */
void tasks_apply_sideband(struct tasks *tasks, const struct sideband_record *sideband, bool has_late_samples);

void tasks_apply_scan(struct tasks *tasks, const struct scan *scan);
