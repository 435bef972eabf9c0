#include "events/ring/cpu_rings.h"

#include <errno.h>
#include <sys/mman.h>

#include "events/probe/attr.h"

static void close_rings_from(struct cpu_rings *rings, size_t first)
{
	while (rings->rings.count > first) {
		struct cpu_ring *const ring = rings->rings.items[--rings->rings.count];

		if (ring->mapping != MAP_FAILED)
			munmap(ring->mapping, ring->mapping_size);
		close_fd(&ring->fd);
		id_table_deinit(&ring->id_table);
		free(ring);
	}
}

void cpu_rings_deinit(struct cpu_rings *rings)
{
	close_rings_from(rings, 0);
	vector_deinit(&rings->rings);
}

struct cpu_ring *cpu_rings_find(const struct cpu_rings *rings, int32_t cpu)
{
	for (size_t i = rings->rings.count; i--;)
		if (rings->rings.items[i]->cpu == cpu)
			return rings->rings.items[i];
	return NULL;
}

/* Maps a new ring for the CPU. This and add_rings return 0 or the errno. */
static int add_ring(struct cpu_rings *rings, int32_t cpu, size_t pages)
{
	const size_t page_size = (size_t)getpagesize();
	struct cpu_ring *const ring = ecalloc(1, sizeof(*ring));
	struct perf_event_attr attr = attr_for_ring(rings->features);

	vector_push(&rings->rings, ring);
	attr.watermark = 1;
	attr.wakeup_watermark = (uint32_t)MIN(pages * page_size / 4, rings->wake_bytes);
	ring->cpu = cpu;
	ring->mapping = MAP_FAILED;
	ring->fd = perf_open(&attr, rings->features->has[FEATURE_CPU_WIDE] ? -1 : 0, cpu, -1, 0);
	if (ring->fd < 0)
		return errno;
	ring->mapping_size = (pages + 1) * page_size;
	ring->mapping = mmap(NULL, ring->mapping_size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (ring->mapping == MAP_FAILED)
		return errno;
	ring->ring = ring_of_mapping(ring->mapping, pages);
	return 0;
}

static int add_rings(struct cpu_rings *rings, const id_vector *cpus, size_t pages, bool replaces)
{
	const size_t before = rings->rings.count;

	vector_for_each(cpu, cpus) {
		const int code = !replaces && cpu_rings_find(rings, *cpu) ? 0 : add_ring(rings, *cpu, pages);

		if (code) {
			close_rings_from(rings, before);
			return code;
		}
	}
	return 0;
}

void cpu_rings_enlarge(struct cpu_rings *rings, const id_vector *cpus, size_t pages)
{
	if (pages <= rings->tried_pages)
		return;
	rings->tried_pages = pages;
	while (pages > rings->pages && add_rings(rings, cpus, pages, true))
		pages /= 2;
	rings->pages = MAX(rings->pages, pages);
}

bool cpu_rings_extend(struct cpu_rings *rings, const id_vector *cpus, struct error *error)
{
	size_t pages = rings->pages;
	int code;

	while ((code = add_rings(rings, cpus, pages, false)) && (code == EPERM || code == ENOMEM) && pages > 1)
		pages /= 2;
	return !code || FAIL(error, ERROR_SYSTEM, "cannot set up a ring on each of %zu CPUs: %s. %s", cpus->count,
	                     strerror(code),
	                     code == EMFILE   ? "Raise the limit (ulimit -n)"
	                     : code == ENODEV ? "One has just gone offline; try again"
	                                      : "End other profilers, or allow more locked memory (ulimit -l, or "
	                                        "sudo sysctl kernel.perf_event_mlock_kb=2048)");
}
