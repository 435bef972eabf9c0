#include "events/probe/self_test.h"

#include <sys/mman.h>

#include "events/open/multiplex.h"
#include "events/probe/attr.h"
#include "src/base/clock.h"

#define SHORTEST_TRIAL_NS (MILLISECOND / 2)
#define LONGEST_TRIAL_NS (20 * MILLISECOND)

enum {
	SELF_TEST_PERIOD = 200003,
	RING_PAGES = 2
};

/* One counter for each type of core, as the thread may be on any. */
struct trial {
	int fds[MAX_CORE_TYPES];
	struct perf_event_mmap_page *rings[MAX_CORE_TYPES];
	size_t count;
};

static size_t ring_bytes(void)
{
	return RING_PAGES * (size_t)getpagesize();
}

/* It counts all levels, as the thread spins in user code. Pinned, it need not wait for a turn. */
static struct trial self_test_open(const struct event *event, const struct features *features)
{
	struct event plain = *event;
	struct trial trial = { 0 };

	plain.modifiers.levels = 0;
	plain.rate = (struct rate){ .period = SELF_TEST_PERIOD };
	event_for_each_encoding(encoding, event) {
		struct perf_event_attr attr = attr_for_event(&plain, encoding, features);

		attr.pinned = 1;
		attr.disabled = 0;
		trial.fds[trial.count] = encoding->absent ? -1 : perf_open(&attr, 0, -1, -1, 0);
		trial.count += trial.fds[trial.count] >= 0;
	}
	return trial;
}

static void self_test_close(struct trial *trial)
{
	for (size_t i = 0; i < trial->count; i++) {
		if (trial->rings[i])
			munmap(trial->rings[i], ring_bytes());
		close_fd(&trial->fds[i]);
	}
}

static void spin(void)
{
	for (const uint64_t end_ns = now_ns() + SHORTEST_TRIAL_NS; now_ns() < end_ns;)
		continue;
}

/* False if no counter was free: a pinned event then reads as empty. */
static bool self_test_read(const struct trial *trial, struct reading *sum)
{
	bool has_counters = true;

	*sum = (struct reading){ 0 };
	for (size_t i = 0; i < trial->count; i++) {
		struct {
			struct reading reading;
			uint64_t lost;
		} totals = { 0 };

		has_counters &= read(trial->fds[i], &totals, sizeof(totals)) != 0;
		reading_add(sum, &totals.reading);
	}
	return has_counters;
}

/* A first counter can take a hypervisor long to set up, so the time before the first reading is left out. */
double self_test_rate(const struct event *event, const struct features *features)
{
	struct trial trial = self_test_open(event, features);
	struct reading first, last;

	self_test_read(&trial, &first);
	spin();
	self_test_read(&trial, &last);
	self_test_close(&trial);
	return last.running_ns > first.running_ns
	               ? (double)(last.count - first.count) / seconds_of(last.running_ns - first.running_ns)
	               : 0;
}

static bool self_test_map(struct trial *trial)
{
	for (size_t i = 0; i < trial->count; i++) {
		void *const ring = mmap(NULL, ring_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, trial->fds[i], 0);

		if (ring == MAP_FAILED)
			return false;
		trial->rings[i] = ring;
	}
	return trial->count;
}

static bool has_sample(const struct trial *trial)
{
	for (size_t i = 0; i < trial->count; i++)
		if (__atomic_load_n(&trial->rings[i]->data_head, __ATOMIC_RELAXED))
			return true;
	return false;
}

static enum self_test_outcome watch(const struct trial *trial)
{
	const uint64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + LONGEST_TRIAL_NS;
	struct reading reading;

	while (self_test_read(trial, &reading)) {
		if (reading.count && has_sample(trial))
			return SELF_TEST_WORKS;
		if (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
			spin();
		else if (reading.running_ns < LONGEST_TRIAL_NS / 2)
			return SELF_TEST_WORKS;
		else
			return reading.count ? SELF_TEST_TAKES_NO_SAMPLES : SELF_TEST_COUNTS_NOTHING;
	}
	return SELF_TEST_GETS_NO_COUNTER;
}

enum self_test_outcome self_test_sample(const struct event *event, const struct features *features)
{
	struct trial trial = self_test_open(event, features);
	const enum self_test_outcome outcome = self_test_map(&trial) ? watch(&trial) : SELF_TEST_WORKS;

	self_test_close(&trial);
	return outcome;
}
