/* Tells, at the cost of one small read, when a CPU may have come online: even one that was away only for a moment. */
#pragma once

#include "src/base/vector.h"

struct hotplug {
	id_vector online;
	uint64_t looked_ns;
	int uevents_fd;
	int64_t uevents;       /* each trip offline through sysfs adds to them */
	uint64_t suspended_ns; /* a suspend takes CPUs offline without one */
};

/* A zeroed one needs no deinit, but may have it. `online` is what the counters were opened for. */
void hotplug_init(struct hotplug *hotplug, const id_vector *online);
void hotplug_deinit(struct hotplug *hotplug);

/* Brings `online` up to date. False if nothing can have changed since the last look. */
bool hotplug_look(struct hotplug *hotplug);
