/*
 * Preloaded into ptop, this is a PMU with counters, constraints and multiplexing, which counts the steps that a
 * workload reports (simulated_pmu/steps.h). A dummy event stands behind each of its descriptors. Unlike fake_pmu.c, it
 * can give each function its own rate of each event, but its samples have no stacks.
 *
 * It writes each event that is opened to SIMULATED_LOG.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "simulated_pmu/counters.h"
#include "simulated_pmu/rings.h"
#include "simulated_pmu/steps.h"
#include "simulated_pmu/trace.h"

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))
#define KERNEL_ADDRESS UINT64_C(0xffffffff81000010)

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct ring rings[MAX_FDS];
static atomic_bool is_ours[MAX_FDS], owns_ring[MAX_FDS];
static struct steps *steps;
static atomic_int owner; /* ptop's pid, as its children inherit all this */

static void write_sample(struct counter *counter, const struct step *step)
{
	const uint64_t fields = counter->attr.sample_type;
	const bool skids = counter->attr.exclude_kernel && machine_value("skid", ANY, ANY, step->kind) > 0;
	const bool has_address = machine_value("accesses", ANY, ANY, step->kind) > 0;
	struct record record = { .header = { PERF_RECORD_SAMPLE,
		                             skids ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
		                             sizeof(record.header) } };

	record_put(&record, fields & PERF_SAMPLE_IDENTIFIER, counter->id);
	record_put(&record, fields & PERF_SAMPLE_IP, skids ? KERNEL_ADDRESS : step->ip);
	record_put(&record, fields & PERF_SAMPLE_TID, (uint64_t)step->tid << 32 | (uint32_t)step->pid);
	record_put(&record, fields & PERF_SAMPLE_TIME, step->time_ns);
	record_put(&record, fields & PERF_SAMPLE_ADDR, has_address ? step->address : 0);
	record_put(&record, fields & PERF_SAMPLE_PERIOD, counter->attr.sample_period);
	record_put(&record, fields & PERF_SAMPLE_CALLCHAIN, 0);
	for (size_t i = 0; i < 4; i++) /* one branch, from the sample's address to itself */
		record_put(&record, fields & PERF_SAMPLE_BRANCH_STACK, i == 0 ? 1 : i < 3 ? step->ip : 0);
	record_put(&record, fields & PERF_SAMPLE_REGS_USER, PERF_SAMPLE_REGS_ABI_NONE);
	record_put(&record, fields & PERF_SAMPLE_STACK_USER, 0);
	record_put(&record, fields & PERF_SAMPLE_WEIGHT, has_address ? 200 : 0);
	record_put(&record, fields & PERF_SAMPLE_DATA_SRC,
	           has_address ? PERF_MEM_S(LVL, LOC_RAM) | PERF_MEM_S(LVL, HIT) : 0);
	record_put(&record, fields & PERF_SAMPLE_REGS_INTR, PERF_SAMPLE_REGS_ABI_NONE);
	record_put(&record, fields & PERF_SAMPLE_CGROUP, 0);
	ring_write(&rings[counter->ring], &record);
}

static void count(struct counter *counter, const struct step *step)
{
	const double amount =
		machine_value("rate", counter->type, (long long)counter->code, step->kind) * (double)step->duration_ns;
	const double period = (double)counter->attr.sample_period;

	counter->running_ns += step->duration_ns;
	counter->count += amount;
	counter->since_sample += amount;
	while (period > 0 && counter->since_sample >= period) {
		counter->since_sample -= period;
		if (counter->ring >= 0 && rings[counter->ring].given)
			write_sample(counter, step);
	}
}

static bool watches(const struct counter *counter, const struct step *step)
{
	return counters[counter->leader].is_enabled && (counter->cpu < 0 || counter->cpu == step->cpu) &&
	       (counter->pid < 0 || counter->pid == step->tid ||
	        (counter->attr.inherit && (counter->pid == step->pid || counter->pid == step->ppid)));
}

/* The groups take turns at being first, and none gets counters after one has got none. Whole CPUs come before tasks. */
static void run_groups(const struct step *step, struct schedule *schedule, bool of_tasks)
{
	int leaders[MAX_FDS];
	size_t groups = 0;

	for_each_counter(counter)
		if (counter == &counters[counter->leader] && watches(counter, step) &&
		    (counter->pid >= 0) == of_tasks &&
		    (counter->type == machine_core_type(step->cpu) || !machine_has("is-core", counter->type)))
			leaders[groups++] = counter->leader;
	for (size_t i = 0; i < groups; i++) {
		const int leader = leaders[(i + step->time_ns / TURN_NS) % groups];

		if (!schedule_add(schedule, leader))
			break;
		for_each_counter(member)
			if (member->leader == leader)
				count(member, step);
	}
}

static void pump(void)
{
	for (int fd = 0; fd < fd_limit; fd++)
		if (rings[fd].real)
			ring_copy(&rings[fd]);
	for (; steps->consumed < steps->claimed && steps->all[steps->consumed].is_written; steps->consumed++) {
		const struct step *const step = &steps->all[steps->consumed];
		struct schedule schedule = schedule_begin(machine_core_type(step->cpu));

		/* A step waits until ptop has made room for its records. */
		for (const struct ring *ring = rings; ring < rings + fd_limit; ring++)
			if (ring->given && !ring_has_room(ring, ring->given->data_size / 2))
				return;
		for_each_counter(counter)
			if (step->kind == STEP_OF_TRACE && machine_has("traces", counter->type) &&
			    watches(counter, step))
				write_piece(counter, &rings[counter->ring < 0 ? counter - counters : counter->ring],
				            step);
		for_each_counter(counter)
			counter->enabled_ns += watches(counter, step) ? step->duration_ns : 0;
		run_groups(step, &schedule, false);
		run_groups(step, &schedule, true);
	}
}

static void *keep_pumping(void *unused)
{
	for (;; usleep(1000)) {
		pthread_mutex_lock(&mutex);
		pump();
		pthread_mutex_unlock(&mutex);
	}
	return unused;
}

static void start_pump(void)
{
	sigset_t all, before;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pthread_create(&thread, NULL, keep_pumping, NULL);
	pthread_detach(thread);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void start(void)
{
	machine_load();
	steps = steps_map();
	owner = getpid();
}

/* Takes the lock if the descriptor is one of those that are simulated. */
static bool lock_for(int fd)
{
	return fd >= 0 && fd < MAX_FDS && is_ours[fd] && getpid() == owner && pthread_mutex_lock(&mutex) == 0;
}

static long unlocked(long result)
{
	pthread_mutex_unlock(&mutex);
	return result;
}

static void write_log(const struct counter *counter, int fd)
{
	const char *const path = getenv("SIMULATED_LOG");
	FILE *const log = path ? fopen(path, "ae") : NULL;

	if (!log)
		return;
	fprintf(log,
	        "{\"type\": %u, \"code\": %llu, \"pid\": %d, \"cpu\": %d, \"leader\": %llu, \"leads\": %d, "
	        "\"exclude_guest\": %d}\n",
	        counter->type, (unsigned long long)counter->code, counter->pid, counter->cpu,
	        (unsigned long long)counters[counter->leader].code, counter->leader == fd,
	        (int)counter->attr.exclude_guest);
	fclose(log);
}

/* `fd` is the dummy event that is to stand for it. */
static int adopt(int fd, const struct perf_event_attr *attr, int pid, int cpu, int leader)
{
	const bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	struct counter *const counter = &counters[fd];

	*counter = (struct counter){ .is_enabled = !attr->disabled || attr->enable_on_exec,
		                     .attr = *attr,
		                     .type = !is_generic          ? attr->type
		                             : attr->config >> 32 ? (uint32_t)(attr->config >> 32)
		                                                  : machine_core_type(0),
		                     .code = is_generic ? GENERIC + (attr->config & UINT32_MAX) + (attr->type << 8)
		                                        : attr->config,
		                     .pid = pid ? pid : gettid(),
		                     .cpu = cpu,
		                     .leader = leader < 0 ? fd : leader,
		                     .ring = -1 };
	counter->usable = (uint64_t)machine_value("counters", counter->type, (long long)counter->code, ANY);
	REAL(ioctl)(fd, PERF_EVENT_IOC_ID, &counter->id);

	const int code = counter_check(counter);
	if (code) {
		close(fd);
		errno = code;
		return -1;
	}
	is_ours[fd] = counter->is_open = true;
	write_log(counter, fd);
	return fd;
}

/* ptop tests cycles and instructions on its own thread, which reports no steps. A clock stands in for them there. */
static int open_event(const struct perf_event_attr *asked, int pid, int cpu, int leader, long flags)
{
	const bool is_simulated = asked->type != PERF_TYPE_SOFTWARE && asked->type != PERF_TYPE_TRACEPOINT;
	const bool is_self_test = !pid && cpu < 0;
	struct perf_event_attr attr = *asked;

	if (is_simulated) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = is_self_test && asked->type == PERF_TYPE_HARDWARE &&
		                              (uint32_t)asked->config <= PERF_COUNT_HW_INSTRUCTIONS
		                      ? PERF_COUNT_SW_CPU_CLOCK
		                      : PERF_COUNT_SW_DUMMY;
		attr.sample_type &= ~PERF_SAMPLE_BRANCH_STACK;
		attr.precise_ip = attr.pinned = 0;
		attr.config1 = attr.config2 = attr.branch_sample_type = 0;
	}

	const int fd = (int)REAL(syscall)(SYS_perf_event_open, &attr, pid, cpu, is_simulated ? -1 : leader, flags);
	if (fd < 0 || fd >= MAX_FDS || is_self_test)
		return fd;
	fd_limit = fd >= fd_limit ? fd + 1 : fd_limit;
	is_ours[fd] = owns_ring[fd] = !is_simulated && attr.config == PERF_COUNT_SW_DUMMY && !attr.mmap && !attr.comm;
	return is_simulated ? adopt(fd, asked, pid, cpu, leader) : fd;
}

long syscall(long number, ...)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	long a[6];
	va_list list;

	va_start(list, number);
	for (size_t i = 0; i < 6; i++)
		a[i] = va_arg(list, long);
	va_end(list);
	if (number != SYS_perf_event_open || !a[0])
		return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
	pthread_once(&once, start);
	pthread_mutex_lock(&mutex);
	return unlocked(open_event((const void *)a[0], (int)a[1], (int)a[2], (int)a[3], a[4]));
}

/* A pinned group that gets no counters reads as empty. One that follows a thread is tried only on that thread's CPU. */
static void enable(struct counter *counter)
{
	struct schedule schedule = schedule_begin(counter->type);

	counter->is_enabled = true;
	if (counter->attr.pinned && (counter->pid < 0 || counter->cpu == sched_getcpu()))
		counter->has_failed = !schedule_add(&schedule, counter->leader);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list list;

	va_start(list, request);
	void *const argument = va_arg(list, void *);
	va_end(list);
	if (!lock_for(fd))
		return REAL(ioctl)(fd, request, argument);
	pump();
	if (request == PERF_EVENT_IOC_SET_FILTER) {
		errno = set_filter(&counters[fd], argument);
		return (int)unlocked(errno ? -1 : 0);
	}
	if (request == PERF_EVENT_IOC_ENABLE)
		enable(&counters[fd]);
	if (request == PERF_EVENT_IOC_DISABLE)
		counters[fd].is_enabled = false;
	if (request == PERF_EVENT_IOC_SET_OUTPUT)
		counters[fd].ring = (int)(intptr_t)argument;
	if (request == PERF_EVENT_IOC_PERIOD) {
		counters[fd].attr.sample_period = *(const uint64_t *)argument;
		counters[fd].since_sample = 0;
	}
	return (int)unlocked(REAL(ioctl)(fd, request, argument));
}

ssize_t read(int fd, void *buffer, size_t size)
{
	if (fd < 0 || fd >= MAX_FDS || owns_ring[fd] || !lock_for(fd))
		return REAL(read)(fd, buffer, size);
	pump();

	const uint64_t totals[] = { (uint64_t)counters[fd].count, counters[fd].enabled_ns, counters[fd].running_ns, 0 };
	size = counters[fd].has_failed ? 0 : size < sizeof(totals) ? size : sizeof(totals);
	memcpy(buffer, totals, size);
	return unlocked((long)size);
}

int close(int fd)
{
	if (!lock_for(fd))
		return REAL(close)(fd);
	is_ours[fd] = owns_ring[fd] = counters[fd].is_open = false;
	return (int)unlocked(REAL(close)(fd));
}

/* A sanitizer calls these two before dlsym works. */
static void *real_mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
	static __typeof__(mmap) *real;

	return (real ? real : (real = REAL(mmap)))(address, length, protection, flags, fd, offset);
}

void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (offset && lock_for(fd))
		return (void *)unlocked((long)(rings[fd].area = real_mmap(NULL, length, protection,
		                                                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));

	void *const real = real_mmap(address, length, protection, flags, fd, offset);
	if (real == MAP_FAILED || !lock_for(fd))
		return real;
	rings[fd] =
		(struct ring){ real, real_mmap(NULL, length, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), length };
	memcpy(rings[fd].given, real, sizeof(*rings[fd].given));
	pthread_once(&once, start_pump);
	return (void *)unlocked((long)rings[fd].given);
}

int munmap(void *address, size_t length)
{
	static __typeof__(munmap) *real;

	real = real ? real : REAL(munmap);
	if (getpid() != owner)
		return real(address, length);
	pthread_mutex_lock(&mutex);
	for (struct ring *ring = rings; ring < rings + fd_limit; ring++) {
		if (ring->given != address)
			continue;
		real(ring->real, ring->bytes);
		*ring = (struct ring){ 0 };
	}
	return (int)unlocked(real(address, length));
}
