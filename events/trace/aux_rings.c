#include "events/trace/aux_rings.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "events/trace/records.h"
#include "src/base/clock.h"

#define AREA_BYTES (2 * MIB)
#define AREA_PER_RING 16 /* the area is so many times as large as the ring */

/* The hardware ends a piece after so many bytes, which take some tens of milliseconds to decode. */
#define PIECE_BYTES (16 * KIB)

void aux_rings_init(struct aux_rings *rings, const struct perf_event_attr *attr, const char *filter,
                    const id_vector *cpus, const struct features *features)
{
	*rings = (struct aux_rings){ *attr, filter,
		                     .takes_pokes = !attr->exclude_kernel && features->has[FEATURE_CPU_WIDE] };
	rings->attr.aux_watermark = PIECE_BYTES;
	vector_for_each(cpu, cpus)
		vector_push(&rings->rings, (struct aux_ring){ .cpu = *cpu, .poke_fd = -1 });
}

static void unmap(struct aux_ring *ring)
{
	if (ring->area)
		munmap(ring->area, (size_t)ring->page->aux_size);
	if (ring->page)
		munmap(ring->page, ring->mapped_bytes);
	ring->area = NULL;
	ring->page = NULL;
}

void aux_rings_deinit(struct aux_rings *rings)
{
	vector_for_each(ring, &rings->rings) {
		vector_for_each(fd, &ring->fds)
			close(*fd);
		close_fd(&ring->poke_fd);
		unmap(ring);
		vector_deinit(&ring->fds);
		vector_deinit(&ring->awaiting_exec);
	}
	vector_deinit(&rings->rings);
}

static void *map(int fd, size_t size, size_t offset)
{
	void *const mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);

	return mapping == MAP_FAILED ? NULL : mapping;
}

/* This, map_ring and attach_on return 0 or the errno. */
static int map_with(struct aux_ring *ring, int fd, size_t area_bytes)
{
	const size_t page_size = (size_t)getpagesize(), pages = MAX(area_bytes / AREA_PER_RING / page_size, 1);

	ring->mapped_bytes = (pages + 1) * page_size;
	if (!(ring->page = map(fd, ring->mapped_bytes, 0)))
		return errno;
	ring->records = ring_of_mapping(ring->page, pages);
	ring->page->aux_offset = ring->mapped_bytes;
	ring->page->aux_size = area_bytes;
	ring->area = map(fd, area_bytes, ring->mapped_bytes);

	const int code = ring->area ? 0 : errno;
	if (code)
		unmap(ring);
	return code;
}

static bool can_halve(size_t area_bytes)
{
	return area_bytes > MAX(2 * PIECE_BYTES, (size_t)getpagesize());
}

/* The first CPUs must leave locked memory for the last. */
static size_t area_bytes_for(size_t cpu_count)
{
	struct rlimit limit = { 0 };
	size_t bytes = AREA_BYTES;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	while (geteuid() && can_halve(bytes) && 2 * bytes * cpu_count > limit.rlim_cur)
		bytes /= 2;
	return bytes;
}

/* Kernels before Linux 5.9 report no pokes. */
static int map_ring(const struct aux_rings *rings, struct aux_ring *ring, int fd)
{
	struct perf_event_attr attr = perf_dummy_attr();
	size_t bytes = area_bytes_for(rings->rings.count);
	int code;

	while ((code = map_with(ring, fd, bytes)) && (code == EPERM || code == ENOMEM) && can_halve(bytes))
		bytes /= 2;
	if (code || !rings->takes_pokes)
		return code == EPERM ? ENOBUFS : code;
	attr.sample_type = rings->attr.sample_type;
	attr.clockid = rings->attr.clockid;
	attr.use_clockid = attr.sample_id_all = attr.text_poke = 1;
	attr.disabled = 0;
	ring->poke_fd = perf_open(&attr, -1, ring->cpu, -1, 0);
	return ring->poke_fd >= 0 && ioctl(ring->poke_fd, PERF_EVENT_IOC_SET_OUTPUT, fd) ? errno : 0;
}

/* A thread that has started meanwhile may have inherited a tracer, and the kernel then refuses another. */
static int attach_on(const struct aux_rings *rings, struct aux_ring *ring, int32_t tid, bool from_exec)
{
	struct perf_event_attr attr = rings->attr;

	attr.enable_on_exec = from_exec;

	const int fd = perf_open(&attr, tid, ring->cpu, -1, 0);
	if (fd < 0)
		return errno == EBUSY && ring->fds.count ? 0 : errno;
	vector_push(&ring->fds, fd);
	if (from_exec)
		vector_push(&ring->awaiting_exec, fd);

	const int code = ring->fds.count == 1                                       ? map_ring(rings, ring, fd)
	                 : ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fds.items[0]) ? errno
	                                                                            : 0;
	return !code && rings->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, rings->filter) ? errno : code;
}

int aux_rings_attach(struct aux_rings *rings, int32_t tid, bool from_exec)
{
	int code = 0;

	vector_for_each(ring, &rings->rings)
		code = code ? code : attach_on(rings, ring, tid, from_exec);
	return code;
}

static void enable_ring(struct aux_ring *ring, bool enable)
{
	vector_for_each(fd, &ring->fds)
		if (!enable || !id_vector_has(&ring->awaiting_exec, *fd))
			ioctl(*fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	ring->awaiting_exec.count = 0;
}

void aux_rings_enable(struct aux_rings *rings, bool enable)
{
	vector_for_each(ring, &rings->rings)
		enable_ring(ring, enable);
	rings->is_enabled = enable;
}

static uint8_t *copy_from_area(const struct aux_ring *ring, uint64_t offset, size_t size)
{
	const size_t start = (size_t)(offset % ring->page->aux_size),
		     first = MIN(size, (size_t)ring->page->aux_size - start);
	uint8_t *const bytes = emalloc(size);

	memcpy(bytes, ring->area + start, first);
	memcpy(bytes + first, ring->area, size - first);
	return bytes;
}

/*
 * The kernel writes a piece's record before it moves the area's head, so bytes before the head without a record are
 * lost. Returns whether any trace is.
 */
static bool take_ring(const struct aux_ring *ring, const struct record_layout *layout, trace_record_vector *records)
{
	const uint64_t head = __atomic_load_n(&ring->page->aux_head, __ATOMIC_ACQUIRE);
	struct ring_view view = ring_begin(&ring->records);
	uint64_t tail = ring->page->aux_tail;
	bool has_overflow = false, is_damaged = false;
	struct ring_scratch scratch;
	struct trace_record trace;

	for (const struct perf_event_header *record; (record = ring_peek(&view, &scratch, &is_damaged));
	     ring_advance(&view, record)) {
		if (!record_to_trace(record, layout, &trace))
			continue;
		trace.cpu = ring->cpu;
		if (trace.kind == TRACE_PIECE) {
			trace.size = MIN(trace.size, (size_t)ring->page->aux_size);
			trace.bytes = copy_from_area(ring, trace.address, trace.size);
			has_overflow |= trace.has_overflow;
			tail = MAX(tail, trace.address + trace.size);
		}
		vector_push(records, trace);
	}
	if (tail < head)
		vector_push(records,
		            (struct trace_record){ .time_ns = now_ns(), .cpu = ring->cpu, .has_overflow = true });
	ring_commit(&view);
	__atomic_store_n(&ring->page->aux_tail, MAX(tail, head), __ATOMIC_RELEASE);
	return has_overflow || tail < head;
}

/* The kernel disables a tracer whose area is full. */
void aux_rings_take(struct aux_rings *rings, trace_record_vector *records)
{
	const struct record_layout layout = record_layout_of_attr(&rings->attr);

	vector_for_each(ring, &rings->rings)
		if (ring->area && take_ring(ring, &layout, records) && rings->is_enabled)
			enable_ring(ring, true);
}
