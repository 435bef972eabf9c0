#include "events/open/hotplug.h"

#include <fcntl.h>

#include "src/base/clock.h"
#include "src/base/cpus.h"

#define MIN_SUSPEND_NS (50 * MILLISECOND)

/* Returns the kernel's uevent sequence number, or -1 if it cannot be read. */
static int64_t count_uevents(const struct hotplug *hotplug)
{
	char text[32] = "";

	return pread(hotplug->uevents_fd, text, sizeof(text) - 1, 0) > 0 ? strtoll(text, NULL, 10) : -1;
}

static uint64_t time_suspended_ns(void)
{
	const uint64_t since_boot_ns = clock_read_ns(CLOCK_BOOTTIME);

	return minus_or_zero(since_boot_ns, now_ns());
}

/* The uevent count starts as unknown, so that the first poll finds changes made while the counters were opened. */
void hotplug_init(struct hotplug *hotplug, const id_vector *online)
{
	*hotplug = (struct hotplug){
		.polled_ns = now_ns(),
		.uevents_fd = open("/sys/kernel/uevent_seqnum", O_RDONLY | O_CLOEXEC),
		.uevents = -1,
		.suspended_ns = time_suspended_ns(),
	};
	vector_append(&hotplug->online, online->items, online->count);
}

void hotplug_deinit(struct hotplug *hotplug)
{
	if (hotplug->polled_ns)
		close_fd(&hotplug->uevents_fd);
	vector_deinit(&hotplug->online);
}

bool hotplug_poll(struct hotplug *hotplug)
{
	const int64_t uevents = count_uevents(hotplug);
	const uint64_t suspended_ns = time_suspended_ns();
	bool changed = uevents != hotplug->uevents || suspended_ns > hotplug->suspended_ns + MIN_SUSPEND_NS;
	id_vector online = { 0 };
	struct error ignored;

	hotplug->polled_ns = now_ns();
	hotplug->uevents = uevents;
	hotplug->suspended_ns = MAX(hotplug->suspended_ns, suspended_ns);
	if ((changed || uevents < 0) && cpus_online(&online, &ignored) &&
	    !id_vector_equals(&online, &hotplug->online)) {
		id_vector_assign(&hotplug->online, &online);
		changed = true;
	}
	vector_deinit(&online);
	return changed;
}
