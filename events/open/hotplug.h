/* Detects, with one small read, that a CPU may have come online, even if the CPU was offline only for a moment. */
#pragma once

#include "src/base/vector.h"

struct hotplug {
	id_vector online;
	uint64_t polled_ns;
	int uevents_fd;
	int64_t uevents;       /* the uevent count, which rises when sysfs takes a CPU offline */
	uint64_t suspended_ns; /* the total time suspended; a suspend takes CPUs offline without a uevent */
};

/* `online` lists the CPUs that the counters were opened for. hotplug_deinit is also safe on a zeroed struct. */
void hotplug_init(struct hotplug *hotplug, const id_vector *online);
void hotplug_deinit(struct hotplug *hotplug);

/* Updates hotplug->online. Returns false if no CPU can have changed state since the last poll. */
bool hotplug_poll(struct hotplug *hotplug);
