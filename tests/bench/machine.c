/*
 * machine PROGRAM EVENTS CPUS THREADS STACKS FREQUENCY WINDOW SECONDS
 *
 * Runs the real readers, histogram and collector on made-up rings in real time, with the screen's query, and prints
 * what the last five seconds cost as a line of JSON. PROGRAM is a build of tests/workloads/wide.c. WINDOW 0 is all,
 * and FREQUENCY 0 the default.
 */
#include "tests/bench/made_up.h"

#include <inttypes.h>
#include <malloc.h>
#include <sys/resource.h>

#include "src/base/cpus.h"
#include "src/base/file.h"
#include "src/live/live_source.h"
#include "src/live/schedule.h"
#include "src/profile/archive/archive.h"
#include "src/report/output_format.h"
#include "src/source/collector.h"

#define MEASURED_NS (5 * SECOND)
#define TICK_NS (10 * MILLISECOND)

static int first_ring_fd, last_ring_fd; /* the rings' descriptors are consecutive */

/* Polling a real ring clears its wakeup. Polling the eventfd that replaces a ring here does not. */
void __real_poll_until(struct pollfd *fds, size_t count, uint64_t deadline_ns);
void __wrap_poll_until(struct pollfd *fds, size_t count, uint64_t deadline_ns);
void __wrap_poll_until(struct pollfd *fds, size_t count, uint64_t deadline_ns)
{
	__real_poll_until(fds, count, deadline_ns);
	if (count == 2 && fds[1].revents && fds[1].fd >= first_ring_fd && fds[1].fd <= last_ring_fd)
		wakeup_clear(fds[1].fd);
}

static double cpu_ns_of(const char *name)
{
	id_vector tids = { 0 };
	int64_t sum = 0;

	file_list_ids(&tids, "/proc/self/task");
	vector_for_each(tid, &tids) {
		AUTO_FREE char *comm = file_read("/proc/self/task/%d/comm", *tid);

		if (comm && strncmp(comm, name, strlen(name)) == 0)
			sum += file_read_number(0, "/proc/self/task/%d/schedstat", *tid);
	}
	vector_deinit(&tids);
	return (double)sum;
}

/* Reads a size from /proc/self/status. getrusage will not do, because its peak starts at the parent's. */
static double status_bytes(const char *name)
{
	AUTO_FREE char *status = file_read("/proc/self/status");

	return strtod(strstr(status, name) + strlen(name), NULL) * KIB;
}

struct run {
	struct made_up machine;
	struct mailbox mailbox;
	struct snapshot *shown;
	uint64_t began_ns, ticked, frames;
};

static void take_snapshot(struct run *run)
{
	struct snapshot *const snapshot = mailbox_take_snapshot(&run->mailbox);

	if (snapshot) {
		snapshot_destroy(run->shown);
		run->shown = snapshot;
		run->frames++;
	}
}

static void run_until(struct run *run, uint64_t time_ns)
{
	for (uint64_t now; (now = now_ns() - run->began_ns) < time_ns; take_snapshot(run)) {
		const uint64_t due = now * run->machine.shape.frequency / SECOND;

		made_up_tick(&run->machine, due - run->ticked);
		run->ticked = due;
		poll_until(NULL, 0, run->began_ns + now + TICK_NS);
	}
}

static double folded_percent(const struct snapshot *snapshot)
{
	double percent = 0;

	vector_for_each(row, &snapshot->rows)
		percent += row->labels[FIELD_DSO].text[0] == '[' ? row->percent : 0;
	return percent;
}

/* Every sample that went into a ring must be in the profile or counted as dropped. */
static void print_sample_counts(struct run *run, struct query query)
{
	uint64_t kept = 0;

	printf(", \"rows\": %zu, \"nameless_percent\": %.2f", run->shown->matching_rows, folded_percent(run->shown));
	query.window_ns = NEVER;
	query.serial++;

	/* On a busy machine the last samples are late. The run's clock also started a moment before `began_ns`. */
	const uint64_t end_ns = now_ns() - run->began_ns + 100 * MILLISECOND;
	poll_until(NULL, 0, run->began_ns + end_ns);
	mailbox_request(&run->mailbox, REQUEST_FINISH | REQUEST_QUERY, &query);
	while (run->shown->query.serial != query.serial || run->shown->to_ns < end_ns) {
		poll_until(&(struct pollfd){ .fd = run->mailbox.snapshot_fd, .events = POLLIN }, 1, NEVER);
		take_snapshot(run);
	}
	vector_for_each(event, &run->shown->events)
		kept += event->total.samples;
	printf(", \"made\": %" PRIu64 ", \"kept\": %" PRIu64 ", \"lost\": %" PRIu64 ", \"dropped\": %" PRIu64 "}\n",
	       run->machine.made, kept, run->machine.lost, run->shown->losses.dropped);
}

static void measure(struct run *run, uint64_t length_ns, double bytes_before)
{
	run_until(run, minus_or_zero(length_ns, MEASURED_NS));

	const double readers_ns = cpu_ns_of("ptop-reader"), collector_ns = cpu_ns_of("ptop-collector");
	const uint64_t made = run->machine.made - run->machine.lost, frames = run->frames;

	run_until(run, length_ns);

	const double samples = (double)(run->machine.made - run->machine.lost - made);
	printf("{\"rate\": %u, \"samples_per_second\": %.0f, \"reader_ns\": %.1f, \"collector_ns\": %.1f, \"bytes\": "
	       "%.0f, "
	       "\"frames\": %" PRIu64,
	       run->machine.shape.frequency, samples / seconds_of(MEASURED_NS),
	       (cpu_ns_of("ptop-reader") - readers_ns) / samples,
	       (cpu_ns_of("ptop-collector") - collector_ns) / samples, status_bytes("VmHWM:") - bytes_before,
	       run->frames - frames);
}

/* Samples go on meanwhile, so any that saving has cost are counted afterwards. */
static void save(struct run *run)
{
	const uint64_t asked_ns = now_ns();
	struct snapshot *saved;

	mailbox_request(&run->mailbox, REQUEST_SAVE, NULL);
	while (!(saved = mailbox_take_to_save(&run->mailbox)))
		run_until(run, now_ns() - run->began_ns + TICK_NS);
	printf(", \"save_ms\": %.0f, \"saved_cells\": %zu", 1000 * seconds_of(now_ns() - asked_ns),
	       saved->archive->cells.count);
	snapshot_destroy(saved);
	run_until(run, now_ns() - run->began_ns + SECOND);
}

static uint32_t number_of(const char *text)
{
	return (uint32_t)strtoul(text, NULL, 10);
}

int main(int argc, char **argv)
{
	static struct run run;
	struct rlimit files;
	struct error error;

	or_exit(argc == 9,
	        &(struct error){
			.message = "usage: machine PROGRAM EVENTS CPUS THREADS STACKS FREQUENCY WINDOW SECONDS" });
	allocator_set_up();
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });

	const double bytes_before = status_bytes("VmRSS:") + DRAWS * sizeof(uint32_t);
	const uint32_t cpus = number_of(argv[3]);
	const uint32_t frequency = number_of(argv[6]) ? number_of(argv[6]) : (uint32_t)evlist_default_frequency(cpus);
	made_up_init(&run.machine,
	             (struct shape){ cpus, number_of(argv[4]), number_of(argv[5]), frequency, argv[2], argv[1] });

	first_ring_fd = run.machine.setup.capture.rings.rings.items[0]->fd;
	last_ring_fd = run.machine.setup.capture.rings.rings.items[run.machine.shape.cpus - 1]->fd;

	const struct options options = { .interval_ns = SECOND,
		                         .format = output_formats,
		                         .memory_bytes = options_default_memory(run.machine.shape.cpus),
		                         .query = { .follows_latest = true,
		                                    .window_ns =
		                                            number_of(argv[7]) ? number_of(argv[7]) * SECOND : NEVER,
		                                    .keys = KEYS_SYMBOL,
		                                    .viewport.radius = 120,
		                                    .is_interactive = true } };

	or_exit(mailbox_init(&run.mailbox, &error), &error);

	struct source *const source = live_source_create(
		&(struct source_config){ &options, true, run.mailbox.request_fd }, &run.machine.setup);
	or_exit(collector_start(source, NULL, &run.mailbox, &options.query, &error), &error);
	run.began_ns = now_ns();
	made_up_start_tasks(&run.machine);
	measure(&run, number_of(argv[8]) * SECOND, bytes_before);
	save(&run);
	print_sample_counts(&run, options.query);
	fflush(stdout);
	_exit(0);
}
