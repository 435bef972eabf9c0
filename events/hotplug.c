#include "events/hotplug.h"

#include "src/base/clock.h"
#include "src/base/cpus.h"
#include "src/base/file.h"

#define SHORTEST_SUSPEND_NS (50 * MILLISECOND)

static int64_t count_uevents(void)
{
	return file_read_number(0, "/sys/kernel/uevent_seqnum");
}

static uint64_t time_suspended_ns(void)
{
	const uint64_t since_boot_ns = clock_read_ns(CLOCK_BOOTTIME);

	return minus_or_zero(since_boot_ns, now_ns());
}

void hotplug_init(struct hotplug *hotplug, const id_vector *online)
{
	*hotplug = (struct hotplug){ .looked_ns = now_ns(),
		                     .uevents = count_uevents(),
		                     .suspended_ns = time_suspended_ns() };
	vector_append(&hotplug->online, online->items, online->count);
}

void hotplug_deinit(struct hotplug *hotplug)
{
	vector_deinit(&hotplug->online);
}

bool hotplug_look(struct hotplug *hotplug)
{
	const int64_t uevents = count_uevents();
	const uint64_t suspended_ns = time_suspended_ns();
	bool changed = uevents != hotplug->uevents || suspended_ns > hotplug->suspended_ns + SHORTEST_SUSPEND_NS;
	id_vector online = { 0 };
	struct error ignored;

	hotplug->looked_ns = now_ns();
	hotplug->uevents = uevents;
	hotplug->suspended_ns = MAX(hotplug->suspended_ns, suspended_ns);
	if (cpus_online(&online, &ignored) && !id_vector_equals(&online, &hotplug->online)) {
		id_vector_assign(&hotplug->online, &online);
		changed = true;
	}
	vector_deinit(&online);
	return changed;
}
