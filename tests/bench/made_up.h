/* Simulates a machine of any size: rings in plain memory that are filled as a kernel would, and a capture over them. */
#pragma once

#include <elf.h>
#include <fcntl.h>
#include <math.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "events/parse/grammar.h"
#include "src/base/cpus.h"
#include "src/base/hash.h"
#include "src/base/thread.h"
#include "src/live/capture.h"
#include "src/live/ring_sizes.h"
#include "src/live/setup.h"
#include "tests/unit/events/records.h"

#define RING_BYTES (512 * KIB)
#define CODE UINT64_C(0x40000000)

enum {
	FIRST_PID = 9000000, /* above any pid that Linux assigns */
	THREADS_OF_PROCESS = 8,
	FUNCTION_BYTES = 32, /* in tests/workloads/wide.c */
	OFFSETS_IN_FUNCTION = 5,
	STACK_DEPTH = 20,
	DRAWS = 1 << 20
};

struct shape {
	uint32_t cpus, threads; /* each thread stays on one CPU */
	uint32_t stacks;        /* the number of distinct stacks; 0 for none */
	uint32_t frequency;
	const char *events, *program;
};

struct made_up_cpu {
	struct memory_ring memory;
	uint64_t woken_at; /* where the ring's head was when its reader was last woken */
};

struct made_up {
	struct shape shape;
	struct pmus pmus;
	struct features features;
	struct live_setup setup;
	struct made_up_cpu *cpus;
	uint32_t *draws; /* offsets in the code, by Zipf's law: the n-th function has 1/n of the first one's samples */
	Elf64_Phdr segment;
	uint64_t seed, made, lost;
};

static inline void or_exit(bool ok, const struct error *error)
{
	if (!ok) {
		fprintf(stderr, "%s\n", error->message);
		exit(1);
	}
}

static inline void made_up_push(struct made_up *machine, uint32_t cpu, const union made_record *record)
{
	struct made_up_cpu *const own = &machine->cpus[cpu];

	machine->made += record->header.type == PERF_RECORD_SAMPLE;
	machine->lost += !ring_push(&own->memory.ring, &record->header);
	if (own->memory.head - own->woken_at >= machine->setup.capture.rings.wake_bytes) {
		own->woken_at = own->memory.head;
		wakeup_signal(machine->setup.capture.rings.rings.items[cpu]->fd);
	}
}

static inline void made_up_read_program(struct made_up *machine)
{
	AUTO_CLOSE int fd = open(machine->shape.program, O_RDONLY);
	Elf64_Ehdr header = { 0 };

	or_exit(pread(fd, &header, sizeof(header), 0) > 0, &(struct error){ .message = "cannot read the program" });
	for (size_t i = 0; i < header.e_phnum && !(machine->segment.p_flags & PF_X); i++)
		or_exit(pread(fd, &machine->segment, sizeof(Elf64_Phdr),
		              (off_t)(header.e_phoff + i * sizeof(Elf64_Phdr))) > 0,
		        &(struct error){ .message = "the program is cut short" });

	const uint64_t functions = machine->segment.p_filesz / FUNCTION_BYTES;
	or_exit(functions > 0, &(struct error){ .message = "the program has no code" });
	machine->draws = ecalloc(DRAWS, sizeof(*machine->draws));
	for (uint64_t i = 0; i < DRAWS; i++) {
		const uint64_t rank = (uint64_t)pow((double)functions, (double)(hash_word(1, i) % DRAWS) / DRAWS);

		machine->draws[i] = (uint32_t)(hash_word(2, rank) % functions * FUNCTION_BYTES +
		                               4 * (hash_word(3, i) % OFFSETS_IN_FUNCTION));
	}
}

/* Each process execs and maps the program, and then starts its other threads. */
static inline void made_up_start_tasks(struct made_up *machine)
{
	struct stat status = { 0 };

	stat(machine->shape.program, &status);
	for (uint32_t thread = 0; thread < machine->shape.threads; thread++) {
		const uint32_t pid = FIRST_PID + thread / THREADS_OF_PROCESS * THREADS_OF_PROCESS,
			       tid = FIRST_PID + thread;
		union made_record task =
			begin_record(pid == tid ? PERF_RECORD_COMM : PERF_RECORD_FORK, PERF_RECORD_MISC_COMM_EXEC);
		union made_record map = begin_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);

		ADD_WORDS(&task, pair(pid, pid));
		if (pid != tid)
			ADD_WORDS(&task, pair(tid, pid), now_ns());
		task = end_record(task, pid == tid ? "server" : NULL, pid, now_ns());
		made_up_push(machine, thread % machine->shape.cpus, &task);
		ADD_WORDS(&map, pair(pid, pid), CODE, machine->segment.p_filesz, machine->segment.p_offset,
		          pair(major(status.st_dev), minor(status.st_dev)), status.st_ino, 0, 0);
		map = end_record(map, machine->shape.program, pid, now_ns());
		if (pid == tid)
			made_up_push(machine, thread % machine->shape.cpus, &map);
	}
}

static inline void made_up_sample(struct made_up *machine, uint32_t cpu, uint32_t event, uint64_t time_ns)
{
	const struct shape *const shape = &machine->shape;
	const uint64_t hash = hash_word(0, ++machine->seed), ip = CODE + machine->draws[machine->seed % DRAWS];
	const uint32_t thread = cpu + shape->cpus * (uint32_t)(hash % (shape->threads / shape->cpus));
	union made_record record;

	record.header = (struct perf_event_header){ PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(record.header) };
	ADD_WORDS(&record, SAMPLE_ID + event, ip,
	          pair(FIRST_PID + thread / THREADS_OF_PROCESS * THREADS_OF_PROCESS, FIRST_PID + thread), time_ns,
	          SECOND / shape->frequency);
	if (shape->stacks && !event) {
		const uint64_t stack = (hash >> 32) % shape->stacks;

		ADD_WORDS(&record, STACK_DEPTH + 2, PERF_CONTEXT_USER, ip);
		for (uint64_t depth = 0; depth < STACK_DEPTH; depth++)
			ADD_WORDS(&record, CODE + 1 + machine->draws[(stack * STACK_DEPTH + depth) % DRAWS]);
	}
	ADD_WORDS(&record, 1); /* the cgroup */
	made_up_push(machine, cpu, &record);
}

/* Adds this many samples of each event on each CPU. */
static inline void made_up_tick(struct made_up *machine, uint64_t samples)
{
	for (uint32_t cpu = 0; cpu < machine->shape.cpus; cpu++)
		for (uint64_t i = 0, time_ns = now_ns(); i < samples; i++)
			for (uint32_t event = 0; event < machine->setup.capture.evlist.events.count; event++)
				made_up_sample(machine, cpu, event, time_ns);
}

static inline void made_up_add_ring(struct made_up *machine, uint32_t cpu)
{
	struct cpu_ring *const ring = ecalloc(1, sizeof(*ring));

	memory_ring_init(&machine->cpus[cpu].memory, RING_BYTES, 0);
	memset(machine->cpus[cpu].memory.ring.data, 1, RING_BYTES); /* a real ring is resident from the start */
	*ring = (struct cpu_ring){ .cpu = (int32_t)cpu,
		                   .fd = eventfd(0, EFD_NONBLOCK),
		                   .ring = machine->cpus[cpu].memory.ring };
	vector_for_each(event, &machine->setup.capture.evlist.events) {
		struct record_layout layout = test_layout;

		layout.id += layout.event = (uint16_t)event->id;
		layout.sample_type |= PERF_SAMPLE_CGROUP | (event->stacks.mode ? PERF_SAMPLE_CALLCHAIN : 0);
		id_table_add(&ring->id_table, &layout);
	}
	vector_push(&machine->setup.capture.rings.rings, ring);
	vector_push(&machine->setup.target.online_cpus, (int32_t)cpu);
}

/* The capture has counters with no descriptor, and is never torn down. */
static inline void made_up_init(struct made_up *machine, struct shape shape)
{
	struct capture *const capture = &machine->setup.capture;
	struct error error;

	*machine = (struct made_up){
		.shape = shape,
		.features.has = { [FEATURE_CPU_WIDE] = true, [FEATURE_CGROUP] = true, [FEATURE_LOST_COUNT] = true },
		.setup.target = { .cgroup_fd = -1, .description = estrdup("") },
		.cpus = ecalloc(shape.cpus, sizeof(struct made_up_cpu))
	};
	made_up_read_program(machine);
	or_exit(events_parse(&machine->pmus, shape.events, &capture->evlist.events, &error), &error);
	vector_for_each(event, &capture->evlist.events) {
		event->id = (uint32_t)(event - capture->evlist.events.items);
		event->rate.frequency = shape.frequency;
		event->stacks.mode = shape.stacks && !event->id ? STACKS_FP : STACKS_NONE;
	}
	metrics_add_builtins(&capture->evlist.metrics);
	metrics_bind(&capture->evlist.metrics, &machine->pmus, &capture->evlist.events);
	capture->target = &machine->setup.target;
	capture->evlist.config.features = capture->rings.features = &machine->features;
	capture->rings.wake_bytes = ring_wake_bytes(&capture->evlist.events, RING_BYTES / (size_t)getpagesize());
	for (uint32_t cpu = 0; cpu < shape.cpus; cpu++)
		made_up_add_ring(machine, cpu);

	/* Hotplug detection polls the real CPUs, so it must start from their list. */
	id_vector online = { 0 };
	or_exit(cpus_online(&online, &error), &error);
	hotplug_init(&capture->hotplug, &online);
	hotplug_poll(&capture->hotplug);
	capture->attacher = (struct attacher){ .target = &machine->setup.target };
	capture->attacher.counters =
		counters_create(&(struct counters_config){ .features = &machine->features,
	                                                   .rings = &capture->rings,
	                                                   .pmus = &machine->pmus,
	                                                   .events = &capture->evlist.events,
	                                                   .online_cpus = &machine->setup.target.online_cpus,
	                                                   .sampled_cpus = &machine->setup.target.online_cpus },
	                        &error);
}
