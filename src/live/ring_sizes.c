#include "src/live/ring_sizes.h"

#include "events/probe/attr.h"

#define USUAL_RING_BYTES (512 * KIB)
#define LARGEST_RING_BYTES (16 * MIB)
#define ALL_RINGS_BYTES (256 * MIB)
#define MIN_WAKE_BYTES (8 * KIB)
#define MAX_WAKE_BYTES (128 * KIB)

/*
 * A ring holds 1/RING_FILLS_PER_SECOND seconds of copied stacks, as its reader may wait that long for a CPU. Where all
 * rings together stay within SPARE_BYTES it holds twice that, since waking the reader is most of what reading costs.
 */
#define SPARE_BYTES (64 * MIB)
enum {
	RING_FILLS_PER_SECOND = 16,
	WAKES_PER_SECOND = 4,
	USUAL_SAMPLE_BYTES = 56,
	ASSUMED_RATE = 2000,      /* samples a second, for an event with a fixed period */
	ASSUMED_TIMED_RATE = 8000 /* waits and system calls come in bursts */
};

size_t ring_pages_for(const event_vector *events, const struct features *features, size_t cpu_count)
{
	const size_t most = MIN(LARGEST_RING_BYTES, ALL_RINGS_BYTES / MAX(cpu_count, 1));
	uint64_t bytes_per_second = 0;
	size_t bytes = USUAL_RING_BYTES;

	vector_for_each(event, events)
		bytes_per_second += attr_copied_bytes(event, features) * (event->rate.frequency ? event->rate.frequency
		                                                          : event_is_timed(event) ? ASSUMED_TIMED_RATE
		                                                                                  : ASSUMED_RATE);
	while (bytes < bytes_per_second / RING_FILLS_PER_SECOND && 2 * bytes <= most)
		bytes *= 2;
	if (bytes < 2 * bytes_per_second / RING_FILLS_PER_SECOND &&
	    2 * bytes <= MIN(most, SPARE_BYTES / MAX(cpu_count, 1)))
		bytes *= 2;
	return MAX(bytes / (size_t)getpagesize(), 1);
}

/*
 * A busy CPU wakes its reader about four times a second, which is how often an otherwise idle collector learns of new
 * tasks. Stacks fill rings faster than that, so their rings and watermarks are larger.
 */
size_t ring_wake_bytes(const event_vector *events, size_t ring_pages)
{
	uint64_t rate = 0;

	vector_for_each(event, events) {
		if (event->stacks.mode != STACKS_NONE || event_is_timed(event) || event->copies_top)
			return MAX(MAX_WAKE_BYTES, ring_pages * (size_t)getpagesize() / 4);
		if (!event->counts_only &&
		    (event_is_clock(event) || !event_is_software(event) || event == events->items))
			rate += event->rate.frequency ? event->rate.frequency : ASSUMED_RATE;
	}
	return (size_t)CLAMP(rate * USUAL_SAMPLE_BYTES / WAKES_PER_SECOND, MIN_WAKE_BYTES, MAX_WAKE_BYTES);
}
