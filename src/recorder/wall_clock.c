#include "src/recorder/wall_clock.h"

#include "src/base/clock.h"

/* Smaller steps add up until they reach this. */
#define LEAST_JUMP_NS (SECOND / 2)
#define LONGEST_READING_NS MILLISECOND

/* If the thread is stopped between two clocks, they seem to have jumped. */
struct clock_reading wall_clock_read(void)
{
	struct clock_reading now;

	do
		now = (struct clock_reading){ now_ns(), clock_read_ns(CLOCK_BOOTTIME), clock_read_ns(CLOCK_REALTIME) };
	while (now_ns() - now.monotonic_ns > LONGEST_READING_NS);
	return now;
}

void wall_clock_init(struct wall_clock *clock, struct clock_reading now)
{
	*clock = (struct wall_clock){ .seen = now, .offset_ns = now.real_ns - now.monotonic_ns };
}

static bool is_jump(int64_t difference_ns)
{
	return difference_ns >= (int64_t)LEAST_JUMP_NS || difference_ns <= -(int64_t)LEAST_JUMP_NS;
}

bool wall_clock_poll(struct wall_clock *clock, struct clock_reading now)
{
	const uint64_t elapsed_ns = now.boot_ns - clock->seen.boot_ns;
	const int64_t slept_ns = (int64_t)(elapsed_ns - (now.monotonic_ns - clock->seen.monotonic_ns));
	const int64_t step_ns = (int64_t)(now.real_ns - clock->seen.real_ns - elapsed_ns);

	if (!is_jump(slept_ns) && !is_jump(step_ns))
		return false;
	if (is_jump(step_ns)) {
		clock->trusted = clock->seen;
		clock->set_ns = now.boot_ns;
	}
	clock->slept_ns += is_jump(slept_ns) ? (uint64_t)MAX(slept_ns, 0) : 0;
	clock->jump_ns = clock->jump_ns ? clock->jump_ns : now.monotonic_ns;
	clock->seen = now;
	return true;
}

void wall_clock_advance(struct wall_clock *clock, uint64_t end_ns, mark_vector *marks)
{
	const uint64_t offset_ns = clock->seen.real_ns - clock->seen.monotonic_ns;
	const uint64_t from_ns = end_ns + clock->offset_ns, woken_ns = from_ns + clock->slept_ns,
		       to_ns = end_ns + offset_ns;

	if (!clock->jump_ns || clock->jump_ns > end_ns + LEAST_JUMP_NS)
		return;
	if (clock->slept_ns)
		vector_push(marks, (struct mark){ MARK_SUSPEND, from_ns, woken_ns });
	if (is_jump((int64_t)(to_ns - woken_ns)))
		vector_push(marks, (struct mark){ MARK_CLOCK, woken_ns, to_ns });
	clock->offset_ns = offset_ns;
	clock->jump_ns = clock->slept_ns = 0;
}

uint64_t wall_clock_for_ages(const struct wall_clock *clock, struct clock_reading now, uint64_t doubt_ns)
{
	const uint64_t real_ns = clock->seen.real_ns + now.boot_ns - clock->seen.boot_ns;

	return clock->set_ns && now.boot_ns - clock->set_ns < doubt_ns
	               ? MIN(real_ns, clock->trusted.real_ns + now.boot_ns - clock->trusted.boot_ns)
	               : real_ns;
}
