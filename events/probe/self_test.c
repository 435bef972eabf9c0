#include "events/probe/self_test.h"

#include <sys/mman.h>

#include "events/probe/attr.h"
#include "events/reading.h"
#include "src/base/clock.h"

#define SPIN_NS (MILLISECOND / 2)
#define MAX_TEST_NS (20 * MILLISECOND)

enum {
	SELF_TEST_PERIOD = 200003,
	RING_PAGES = 2
};

/* A self-test has one counter for each core type, as the thread may run on any. */
struct self_test {
	int fds[MAX_CORE_TYPES];
	struct perf_event_mmap_page *rings[MAX_CORE_TYPES];
	size_t count;
};

static size_t ring_bytes(void)
{
	return RING_PAGES * (size_t)getpagesize();
}

/* The counters count all privilege levels, as the thread spins in user code. They are pinned to avoid multiplexing. */
static struct self_test self_test_open(const struct event *event, const struct features *features)
{
	struct event plain = *event;
	struct self_test test = { 0 };

	plain.modifiers.levels = 0;
	plain.rate = (struct rate){ .period = SELF_TEST_PERIOD };
	event_for_each_encoding(encoding, event) {
		struct perf_event_attr attr = attr_for_event(&plain, encoding, features);

		attr.pinned = 1;
		attr.disabled = 0;
		test.fds[test.count] = encoding->absent ? -1 : perf_open(&attr, 0, -1, -1, 0);
		test.count += test.fds[test.count] >= 0;
	}
	return test;
}

static void self_test_close(struct self_test *test)
{
	for (size_t i = 0; i < test->count; i++) {
		if (test->rings[i])
			munmap(test->rings[i], ring_bytes());
		close_fd(&test->fds[i]);
	}
}

static void spin(void)
{
	for (const uint64_t end_ns = now_ns() + SPIN_NS; now_ns() < end_ns;)
		continue;
}

/* Sums the counters' readings. Returns false if no hardware counter was free: a pinned event then reads as empty. */
static bool self_test_read(const struct self_test *test, struct reading *sum)
{
	bool has_counters = true;

	*sum = (struct reading){ 0 };
	for (size_t i = 0; i < test->count; i++) {
		struct {
			struct reading reading;
			uint64_t lost;
		} totals = { 0 };

		has_counters &= read(test->fds[i], &totals, sizeof(totals)) != 0;
		reading_add(sum, &totals.reading);
	}
	return has_counters;
}

/* A hypervisor can take long to set up the first counter, so the time before the first reading is left out. */
double self_test_rate(const struct event *event, const struct features *features)
{
	struct self_test test = self_test_open(event, features);
	struct reading first, last;

	self_test_read(&test, &first);
	spin();
	self_test_read(&test, &last);
	self_test_close(&test);
	return last.running_ns > first.running_ns
	               ? (double)(last.count - first.count) / seconds_of(last.running_ns - first.running_ns)
	               : 0;
}

static bool self_test_map(struct self_test *test)
{
	for (size_t i = 0; i < test->count; i++) {
		void *const ring = mmap(NULL, ring_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, test->fds[i], 0);

		if (ring == MAP_FAILED)
			return false;
		test->rings[i] = ring;
	}
	return test->count;
}

static bool has_sample(const struct self_test *test)
{
	for (size_t i = 0; i < test->count; i++)
		if (__atomic_load_n(&test->rings[i]->data_head, __ATOMIC_RELAXED))
			return true;
	return false;
}

static enum self_test_outcome await_sample(const struct self_test *test)
{
	const uint64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + MAX_TEST_NS;
	struct reading reading;

	while (self_test_read(test, &reading)) {
		if (reading.count && has_sample(test))
			return SELF_TEST_WORKS;
		if (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
			spin();
		else if (reading.running_ns < MAX_TEST_NS / 2)
			return SELF_TEST_WORKS;
		else
			return reading.count ? SELF_TEST_TAKES_NO_SAMPLES : SELF_TEST_COUNTS_NOTHING;
	}
	return SELF_TEST_GETS_NO_COUNTER;
}

enum self_test_outcome self_test_sample(const struct event *event, const struct features *features)
{
	struct self_test test = self_test_open(event, features);
	const enum self_test_outcome outcome = self_test_map(&test) ? await_sample(&test) : SELF_TEST_WORKS;

	self_test_close(&test);
	return outcome;
}
