#include "events/ring/exec_watch.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "events/probe/attr.h"

enum {
	DATA_PAGES = 2,
	MAX_TASKS = 4
};

static size_t mapping_size(void)
{
	return (DATA_PAGES + 1) * (size_t)getpagesize();
}

/* A ring that no task owns never hangs up. Returns its descriptor, or -1. */
static int add_ring(struct exec_watch *watch, struct perf_event_attr attr, int32_t tid, int32_t cpu)
{
	attr.watermark = 1;
	attr.wakeup_watermark = 1;

	AUTO_CLOSE int fd = perf_open(&attr, tid, cpu, -1, 0);
	void *const mapping = mmap(NULL, mapping_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (mapping == MAP_FAILED)
		return -1;
	vector_push(&watch->rings, (struct watched_ring){ mapping, ring_of_mapping(mapping, DATA_PAGES) });
	vector_push(&watch->event_fds, fd);
	epoll_ctl(watch->fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	return take_fd(&fd);
}

static void add_task(struct exec_watch *watch, struct perf_event_attr attr, int32_t tid, int32_t cpu, int ring_fd)
{
	attr.inherit = 1;

	const int fd = perf_open(&attr, tid, cpu, -1, 0);
	if (fd < 0)
		return;
	vector_push(&watch->event_fds, fd);
	ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd);
}

void exec_watch_open(struct exec_watch *watch, const struct features *features, const id_vector *cpus,
                     const id_vector *tids)
{
	struct perf_event_attr attr = attr_for_ring(features);

	attr.mmap = 1; /* which brings the records of forks too */
	attr.comm = 1;
	attr.disabled = 0;
	*watch = (struct exec_watch){ .fd = epoll_create1(EPOLL_CLOEXEC), .layout = record_layout_of_attr(&attr) };
	vector_for_each(cpu, cpus) {
		const int ring_fd =
			tids ? add_ring(watch, attr_for_ring(features), 0, *cpu) : add_ring(watch, attr, -1, *cpu);

		for (size_t i = 0; tids && ring_fd >= 0 && i < MIN(tids->count, (size_t)MAX_TASKS); i++)
			add_task(watch, attr, tids->items[i], *cpu, ring_fd);
	}
}

void exec_watch_close(struct exec_watch *watch)
{
	vector_for_each(watched, &watch->rings)
		munmap(watched->mapping, mapping_size());
	vector_for_each(fd, &watch->event_fds)
		close(*fd);
	vector_deinit(&watch->rings);
	vector_deinit(&watch->event_fds);
	close_fd(&watch->fd);
}

bool exec_watch_take(struct exec_watch *watch, bool (*is_wanted)(void *context, const struct sideband_record *record),
                     void *context)
{
	struct epoll_event ready[64];
	struct ring_scratch scratch;
	struct sideband_record sideband;
	bool has_wanted = false, damaged = false;

	while (epoll_wait(watch->fd, ready, ARRAY_SIZE(ready), 0) == ARRAY_SIZE(ready))
		continue;
	vector_for_each(watched, &watch->rings) {
		struct ring_view view = ring_begin(&watched->ring);

		for (const struct perf_event_header *record; (record = ring_peek(&view, &scratch, &damaged));) {
			has_wanted |=
				record_to_sideband(record, &watch->layout, &sideband) && is_wanted(context, &sideband);
			ring_advance(&view, record);
		}
		ring_commit(&view);
	}
	return has_wanted;
}
