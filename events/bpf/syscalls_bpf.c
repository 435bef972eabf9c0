#include "events/bpf/syscalls_bpf.h"

#include <errno.h>

#include "config.h"

#ifdef HAVE_LIBBPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/mman.h>

#include "events/bpf/resource_names.h"
#include "events/bpf/syscalls_shared.h"
#include "src/base/clock.h"

enum {
	SUMS_PER_CPU = 8192,
	MIN_SUMS = 65536, /* a walk of directories makes several sums for each name */
	MAX_SUMS = 131072,
	SUMS_PER_BATCH = 512,
	MAX_WAIT_NS = 1000000
};

enum edge {
	EDGE_ENTRY,
	EDGE_EXIT,
	EDGE_COUNT
};

static const _Alignas(uint64_t) uint8_t object_file[] = {
#include "events/bpf/syscalls.bpf.inc"
};

static const char *const edge_programs[EDGE_COUNT] = { "enter_call", "leave_call" };
static const char *const sum_maps[SUM_MAPS] = { "even_sums", "odd_sums" };

struct syscalls_bpf {
	const struct target_bpf *target;
	struct bpf_object *object;
	struct bpf_link *links[EDGE_COUNT];
	bool has_steps, has_frames;
	uint32_t cpu_count;
	struct syscall_control *control;
	struct syscall_cpu *cpus;

	bool is_flipped;     /* the map that is not the current one has yet to be emptied */
	uint64_t *sequences; /* of each CPU, just after the flip */

	/* The values that the kernel's counters had at the last take. */
	uint64_t lost, unpaired, misses[EDGE_COUNT];

	struct sum_key keys[SUMS_PER_BATCH];
	struct sum sums[SUMS_PER_BATCH];
};

static struct bpf_map *map_of(const struct syscalls_bpf *bpf, const char *name)
{
	return bpf_object__find_map_by_name(bpf->object, name);
}

static struct bpf_program *program_of(const struct syscalls_bpf *bpf, const char *name)
{
	return bpf_object__find_program_by_name(bpf->object, name);
}

static void *map_into_memory(const struct syscalls_bpf *bpf, const char *name, size_t size)
{
	void *const memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map_of(bpf, name)), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

/* This function and the next return 0 or the errno. */
static int load(struct syscalls_bpf *bpf)
{
	const int cpu_count = libbpf_num_possible_cpus();

	if (cpu_count < 0)
		return -cpu_count;
	bpf->cpu_count = (uint32_t)cpu_count;
	bpf->sequences = ecalloc(bpf->cpu_count, sizeof(*bpf->sequences));

	const uint32_t capacity = CLAMP(bpf->cpu_count * SUMS_PER_CPU, MIN_SUMS, MAX_SUMS);
	bpf->object = target_bpf_open_beside(bpf->target, cursor_over(object_file, sizeof(object_file)));
	if (!bpf->object || bpf_map__set_max_entries(map_of(bpf, sum_maps[0]), capacity) ||
	    bpf_map__set_max_entries(map_of(bpf, sum_maps[1]), capacity) ||
	    bpf_map__set_max_entries(map_of(bpf, "cpus"), bpf->cpu_count) || bpf_object__load(bpf->object))
		return errno;
	bpf->control = map_into_memory(bpf, "controls", sizeof(*bpf->control));
	bpf->cpus = bpf->control ? map_into_memory(bpf, "cpus", bpf->cpu_count * sizeof(*bpf->cpus)) : NULL;
	if (!bpf->cpus)
		return errno;
	bpf->control->nearly_full = capacity / 4 * 3;
	return resource_names_set_up(bpf->object);
}

/* The exit is attached first, so that it misses no call whose entry was seen. */
static int attach(struct syscalls_bpf *bpf)
{
	int code = target_bpf_set_step(bpf->target, STEP_SYSCALL_COUNT, bpf_program__fd(program_of(bpf, "count_call")));

	bpf->has_steps = true;
	if (!code)
		code = target_bpf_set_step(bpf->target, STEP_SYSCALL_SAMPLE,
		                           bpf_program__fd(program_of(bpf, "sample_call")));
	for (size_t edge = EDGE_COUNT; edge-- && !code;) {
		bpf->links[edge] = bpf_program__attach(program_of(bpf, edge_programs[edge]));
		code = bpf->links[edge] ? 0 : errno;
	}
	return code;
}

struct syscalls_bpf *syscalls_bpf_create(const struct target_bpf *target, struct error *error)
{
	struct syscalls_bpf *const bpf = ecalloc(1, sizeof(*bpf));

	bpf->target = target;

	int code = load(bpf);
	if (code) {
		error_set(error, ERROR_SYSTEM, "its programs for system calls do not load: %s%s", strerror(code),
		          code == EINVAL ? "; they need Linux 5.15, or 6.0 on arm64" : "");
	} else {
		code = attach(bpf);
		if (!code)
			return bpf;
		error_set(error, ERROR_SYSTEM, "its programs cannot be attached to system calls: %s", strerror(code));
	}
	syscalls_bpf_destroy(bpf);
	return NULL;
}

void syscalls_bpf_destroy(struct syscalls_bpf *bpf)
{
	if (!bpf)
		return;
	for (size_t edge = 0; edge < EDGE_COUNT; edge++)
		bpf_link__destroy(bpf->links[edge]);
	if (bpf->has_steps) {
		target_bpf_set_step(bpf->target, STEP_SYSCALL_COUNT, -1);
		target_bpf_set_step(bpf->target, STEP_SYSCALL_SAMPLE, -1);
	}
	if (bpf->control)
		munmap(bpf->control, sizeof(*bpf->control));
	if (bpf->cpus)
		munmap(bpf->cpus, bpf->cpu_count * sizeof(*bpf->cpus));
	bpf_object__close(bpf->object);
	free(bpf->sequences);
	free(bpf);
}

void syscalls_bpf_configure(struct syscalls_bpf *bpf, struct syscalls_settings settings)
{
	const uint64_t phase_ns = settings.step_ns ? settings.step_ns - settings.origin_ns % settings.step_ns : 0;

	__atomic_store_n(&bpf->control->max_samples, settings.max_samples, __ATOMIC_RELAXED);
	__atomic_store_n(&bpf->control->phase_ns, phase_ns, __ATOMIC_RELAXED);
	__atomic_store_n(&bpf->control->step_ns, settings.step_ns, __ATOMIC_RELEASE);
}

int syscalls_bpf_set_output(const struct syscalls_bpf *bpf, int32_t cpu, int output_fd)
{
	return -bpf_map_update_elem(bpf_map__fd(map_of(bpf, "outputs")), &cpu, &output_fd, BPF_ANY);
}

int syscalls_bpf_set_frames(struct syscalls_bpf *bpf, const struct frames_bpf *frames)
{
	if (bpf->has_frames)
		return 0;

	const int sites_fd = frames_bpf_sites_fd(frames);
	const int code = -bpf_map_update_elem(bpf_map__fd(map_of(bpf, "interpreted_sites")), &(uint32_t){ 0 },
	                                      &sites_fd, BPF_ANY);
	bpf->has_frames = !code;
	return code;
}

/* A program makes its sequence odd before it reads `current`, so those that are even now will see the new map. */
static void flip(struct syscalls_bpf *bpf)
{
	__atomic_store_n(&bpf->control->current, !bpf->control->current, __ATOMIC_SEQ_CST);
	for (uint32_t cpu = 0; cpu < bpf->cpu_count; cpu++)
		bpf->sequences[cpu] = __atomic_load_n(&bpf->cpus[cpu].sequence, __ATOMIC_SEQ_CST);
	bpf->is_flipped = true;
}

/* Returns false if a program may still be writing to the old map, as when it or its virtual CPU was preempted. */
static bool wait_for_writers(const struct syscalls_bpf *bpf, uint64_t deadline_ns)
{
	for (uint32_t cpu = 0; cpu < bpf->cpu_count; cpu++)
		while (bpf->sequences[cpu] % 2 &&
		       __atomic_load_n(&bpf->cpus[cpu].sequence, __ATOMIC_ACQUIRE) == bpf->sequences[cpu])
			if (now_ns() > deadline_ns)
				return false;
	return true;
}

static struct syscall_count count_of(const struct sum_key *key, const struct sum *sum)
{
	return (struct syscall_count){ .site = key->site,
		                       .resource = key->resource,
		                       .pid = key->pid,
		                       .tid = key->tid,
		                       .syscall = key->syscall,
		                       .error = key->error,
		                       .cpu = key->cpu,
		                       .resource_kind = key->resource_kind,
		                       .count = sum->count,
		                       .total_ns = sum->total_ns,
		                       .longest_ns = sum->longest_ns,
		                       .last_ns = sum->last_ns,
		                       .cgroup = sum->cgroup };
}

static void drain_caches(struct syscalls_bpf *bpf, uint32_t old, syscall_count_vector *counts)
{
	for (struct syscall_cpu *cpu = bpf->cpus; cpu < bpf->cpus + bpf->cpu_count; cpu++) {
		if (!cpu->has_cached[old])
			continue;
		for (struct cached_sum *cached = cpu->cached[old]; cached < cpu->cached[old] + CACHED_SUMS; cached++) {
			if (cached->sum.count)
				vector_push(counts, count_of(&cached->key, &cached->sum));
			cached->sum.count = 0;
		}
		cpu->has_cached[old] = false;
	}
}

/* Empties the old map and its caches, if there is one. Returns false if that has to be tried again later. */
static bool drain(struct syscalls_bpf *bpf, syscall_count_vector *counts, uint64_t deadline_ns)
{
	if (!bpf->is_flipped)
		return true;
	if (!wait_for_writers(bpf, deadline_ns))
		return false;

	const uint32_t old = !bpf->control->current;
	const int fd = bpf_map__fd(map_of(bpf, sum_maps[old]));
	uint32_t position = 0;
	drain_caches(bpf, old, counts);
	for (int result = bpf->control->filled[old] ? 0 : -ENOENT; result != -ENOENT;) {
		uint32_t count = SUMS_PER_BATCH;

		result = bpf_map_lookup_and_delete_batch(fd, &position, &position, bpf->keys, bpf->sums, &count, NULL);
		if (result && result != -ENOENT)
			return false;
		for (uint32_t i = 0; i < count; i++)
			vector_push(counts, count_of(&bpf->keys[i], &bpf->sums[i]));
	}
	__atomic_store_n(&bpf->control->filled[old], 0, __ATOMIC_RELAXED);
	bpf->is_flipped = false;
	return true;
}

static uint64_t take_increase(uint64_t *last, uint64_t value)
{
	const uint64_t increase = value - *last;

	*last = value;
	return increase;
}

/* The kernel skips a program while a task that was preempted inside it is on the same CPU. */
static uint64_t take_misses(struct syscalls_bpf *bpf, enum edge edge)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);

	if (bpf_obj_get_info_by_fd(bpf_program__fd(program_of(bpf, edge_programs[edge])), &info, &size))
		return 0;
	return take_increase(&bpf->misses[edge], info.recursion_misses);
}

/*
 * The kernel's count of skipped runs includes other tasks, and a call is also unpaired if seccomp refuses it, so each
 * number bounds the other. Calls that both programs missed leave no trace, and are bounded by the smaller count.
 */
static uint64_t take_lost(struct syscalls_bpf *bpf)
{
	const uint64_t entries = take_misses(bpf, EDGE_ENTRY), exits = take_misses(bpf, EDGE_EXIT);
	uint64_t lost = 0, unpaired = 0;

	for (uint32_t cpu = 0; cpu < bpf->cpu_count; cpu++) {
		lost += __atomic_load_n(&bpf->cpus[cpu].lost, __ATOMIC_RELAXED);
		unpaired += __atomic_load_n(&bpf->cpus[cpu].unpaired, __ATOMIC_RELAXED);
	}
	unpaired = take_increase(&bpf->unpaired, unpaired);
	return take_increase(&bpf->lost, lost) + MIN(unpaired + MIN(entries, exits), entries + exits);
}

uint64_t syscalls_bpf_take(struct syscalls_bpf *bpf, syscall_count_vector *counts)
{
	if (drain(bpf, counts, now_ns() + MAX_WAIT_NS)) {
		flip(bpf);
		drain(bpf, counts, now_ns() + MAX_WAIT_NS);
	}
	return take_lost(bpf);
}

char *syscalls_bpf_resource_name(const struct syscalls_bpf *bpf, uint64_t resource)
{
	return resource_names_look_up(bpf->object, resource);
}

#else

struct syscalls_bpf *syscalls_bpf_create(UNUSED const struct target_bpf *target, struct error *error)
{
	error_set(error, ERROR_SYSTEM, "this ptop was built without libbpf");
	return NULL;
}

void syscalls_bpf_destroy(UNUSED struct syscalls_bpf *bpf)
{
}

void syscalls_bpf_configure(UNUSED struct syscalls_bpf *bpf, UNUSED struct syscalls_settings settings)
{
}

int syscalls_bpf_set_output(UNUSED const struct syscalls_bpf *bpf, UNUSED int32_t cpu, UNUSED int output_fd)
{
	return ENOSYS;
}

int syscalls_bpf_set_frames(UNUSED struct syscalls_bpf *bpf, UNUSED const struct frames_bpf *frames)
{
	return ENOSYS;
}

uint64_t syscalls_bpf_take(UNUSED struct syscalls_bpf *bpf, UNUSED syscall_count_vector *counts)
{
	return 0;
}

char *syscalls_bpf_resource_name(UNUSED const struct syscalls_bpf *bpf, UNUSED uint64_t resource)
{
	return NULL;
}

#endif
