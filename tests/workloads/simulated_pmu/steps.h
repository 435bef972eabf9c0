/*
 * The file SIMULATED_STEPS, through which a workload tells the simulated PMU what it has done. The PMU counts nothing
 * else, so the true counts are known.
 */
#pragma once

#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
	MAX_STEPS = 1 << 18,
	STEP_OF_TRACE = 100 /* its `ip` and `address` are the offset and the size of a piece in SIMULATED_TRACE */
};

struct step {
	uint64_t time_ns, duration_ns;
	uint64_t ip, address;
	int32_t ppid, pid, tid, cpu;
	int32_t kind; /* selects the rates of the events, or is STEP_OF_TRACE */
	atomic_bool is_written;
};

struct steps {
	atomic_uint claimed, consumed;
	struct step all[MAX_STEPS];
};

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline struct steps *steps_map(void)
{
	const char *const path = getenv("SIMULATED_STEPS");
	const int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	struct steps *const steps = mmap(NULL, sizeof(*steps), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (steps == MAP_FAILED || ftruncate(fd, sizeof(*steps)))
		abort();
	close(fd);
	return steps;
}

/* Steps beyond the room are left out. */
static inline void steps_add(struct steps *steps, int32_t kind, uint64_t duration_ns, uint64_t ip, uint64_t address)
{
	if (steps->claimed > MAX_STEPS - 1024)
		return;

	struct step *const step = &steps->all[steps->claimed++];
	*step = (struct step){ clock_ns(CLOCK_MONOTONIC),
		               duration_ns,
		               ip,
		               address,
		               getppid(),
		               getpid(),
		               gettid(),
		               sched_getcpu(),
		               kind,
		               false };
	step->is_written = true;
}

/* A real PMU has written all samples by the time that their process exits. This waits for that, for a while. */
static inline void steps_await(const struct steps *steps)
{
	const unsigned claimed = steps->claimed;

	for (int i = 0; i < 5000 && steps->consumed < claimed; i++)
		usleep(1000);
}
