/* Makes up the archive of one interval of a server, as the collector would give it to the recorder. */
#pragma once

#include <math.h>

#include "events/parse/grammar.h"
#include "src/base/clock.h"
#include "src/base/hash.h"
#include "src/base/text.h"
#include "src/profile/archive/archive.h"

enum {
	MADE_UP_RATE = 97,
	MADE_UP_PROGRAMS = 8,
	MADE_UP_PROCESSES = 40, /* that live on. One sample in twenty is of a job that lives for one interval */
	MADE_UP_THREADS = 8,    /* of a process */
	MADE_UP_JOBS = 20,
	MADE_UP_FUNCTIONS = 4000, /* of a program */
	MADE_UP_STACKS = 200000,  /* of a program; they are a tree, about 20 frames deep */
	MADE_UP_CPUS = 16
};

#define MADE_UP_PERIOD_NS (SECOND / MADE_UP_RATE)

struct made_up_interval {
	struct span span; /* on CLOCK_REALTIME */
	const char *host;
	uint32_t draws;       /* of a stack and a thread, by Zipf's law */
	uint64_t each;        /* how many samples a draw stands for */
	uint64_t spike;       /* more samples, in the function "spike" */
	uint64_t interval_ns; /* the recorder's */
};

struct made_up_tables {
	struct archive *archive;
	struct map functions, locations, stacks, tasks; /* of struct made_up_index */
};

struct made_up_index {
	uint64_t key;
	uint32_t index;
};

/* Sets the index that the key has, or else will have at the end of a table. Returns whether it is new. */
static inline bool made_up_find(struct map *map, uint64_t key, size_t count, uint32_t *index)
{
	bool added;
	struct made_up_index *const entry = map_insert(map, &key, &added);

	*index = entry->index = added ? (uint32_t)count : entry->index;
	return added;
}

/* Function 0 is main, and the one after the last is spike. */
static inline uint32_t made_up_location(struct made_up_tables *tables, uint32_t program, uint64_t number,
                                        uint64_t offset)
{
	struct archive *const archive = tables->archive;
	const uint64_t start = 4096 + 256 * number;
	uint32_t function, location;

	if (made_up_find(&tables->functions, start << 8 | program, archive->functions.count, &function)) {
		AUTO_FREE char *name = !number ? estrdup("main")
		                       : number == MADE_UP_FUNCTIONS
		                               ? estrdup("spike")
		                               : easprintf("shop::module_%x::step_%x", (unsigned)(number % 97),
		                                           (unsigned)hash_word(program, number));

		vector_push(&archive->functions,
		            (struct archived_function){ .dso = program,
		                                        .name = strings_intern(&archive->strings, name),
		                                        .is_named = true,
		                                        .start = start,
		                                        .size = 256 });
	}
	if (made_up_find(&tables->locations, (start + offset) << 8 | program, archive->locations.count, &location))
		vector_push(&archive->locations,
		            (struct archived_location){ .function = function, .offset = start + offset });
	return location;
}

static inline uint64_t made_up_function_of(uint64_t node)
{
	return node ? 1 + hash_word(1, node) % (MADE_UP_FUNCTIONS - 1) : 0;
}

static inline uint32_t made_up_stack(struct made_up_tables *tables, uint32_t program, uint64_t node)
{
	struct archive *const archive = tables->archive;
	struct archived_stack stack = { .first = (uint32_t)archive->frames.count, .end = STACK_COMPLETE };
	uint32_t index;

	if (!made_up_find(&tables->stacks, node << 8 | program, archive->stacks.count, &index))
		return index;
	for (; node; stack.depth++) {
		const uint64_t call = 128 + 8 * (node % 4);

		node = node * 5 / 9;

		const uint32_t location = made_up_location(tables, program, made_up_function_of(node), call);
		vector_push(&archive->frames, location);
	}
	vector_push(&archive->stacks, stack);
	return index;
}

static inline uint32_t made_up_task(struct made_up_tables *tables, uint64_t process, uint64_t thread)
{
	const int32_t pid = (int32_t)(1000 + process * MADE_UP_THREADS % 4000000);
	struct archived_task task = { .labels = { .process = 1 + process,
		                                  .thread = 1 + process * MADE_UP_THREADS + thread,
		                                  .pid = pid,
		                                  .tid = pid + (int32_t)thread },
		                      .cgroup = "/system.slice/shop.service" };
	uint32_t index;

	if (made_up_find(&tables->tasks, task.labels.thread, tables->archive->task_labels.count, &index)) {
		snprintf(task.labels.comm, COMM_SIZE, "%s%d", process < MADE_UP_PROCESSES ? "server" : "job",
		         (int)(process % MADE_UP_PROGRAMS));
		text_copy(task.labels.process_comm, COMM_SIZE, task.labels.comm);
		vector_push(&tables->archive->task_labels, task);
	}
	return index;
}

static inline uint64_t made_up_zipf(uint64_t hash, uint64_t count)
{
	return (uint64_t)pow((double)count + 1, (double)(hash >> 11) / 0x1p53) - 1;
}

static inline void made_up_add_cell(struct made_up_tables *tables, uint64_t seed, uint64_t samples, bool is_spike)
{
	struct archive *const archive = tables->archive;
	const bool is_job = !is_spike && hash_word(2, seed) % 20 == 0;
	const uint64_t process = is_spike ? 0
	                         : is_job ? MADE_UP_PROCESSES + archive->info.began_ns / SECOND * MADE_UP_JOBS +
	                                            hash_word(3, seed) % MADE_UP_JOBS
	                                  : made_up_zipf(hash_word(3, seed), MADE_UP_PROCESSES);
	const uint32_t program = process % MADE_UP_PROGRAMS;
	const uint64_t node =
		is_spike ? 1
			 : 1 + hash_word(program, made_up_zipf(hash_word(4, seed), MADE_UP_STACKS)) % MADE_UP_STACKS;
	const struct archived_cell cell = {
		.task = made_up_task(tables, process, is_job ? 0 : hash_word(5, seed) % MADE_UP_THREADS),
		.location = made_up_location(tables, program, is_spike ? MADE_UP_FUNCTIONS : made_up_function_of(node),
		                             4 * (hash_word(6, seed) % 5)),
		.stack = made_up_stack(tables, program, node),
		.cpu = hash_word(7, seed) % MADE_UP_CPUS,
		.role = CELL_WHOLE,
		.weight = { samples, samples * MADE_UP_PERIOD_NS,
		            (double)samples * (double)MADE_UP_PERIOD_NS * (double)MADE_UP_PERIOD_NS }
	};
	struct event_stats *const stats = slice_stats_at(&archive->slices.items->stats, 0);

	vector_push(&archive->cells, cell);
	stats->samples += samples;
	stats->total = stats->sampled += cell.weight.sum;
}

static inline struct archive *made_up_interval_create(struct made_up_interval shape)
{
	static struct pmus pmus;
	struct archive *const archive = ecalloc(1, sizeof(*archive));
	struct made_up_tables tables = { .archive = archive };
	struct map *const maps[] = { &tables.functions, &tables.locations, &tables.stacks, &tables.tasks };
	struct error error;

	archive->info = (struct run_info){ .target = "all CPUs",
		                           .host = shape.host ? shape.host : "made-up",
		                           .began_ns = shape.span.from_ns,
		                           .step_ns = shape.interval_ns,
		                           .interval_ns = shape.interval_ns,
		                           .sees_kernel = true };
	if (!events_parse(&pmus, "cpu-clock", &archive->events, &error))
		abort();
	archive->events.items->rate.frequency = MADE_UP_RATE;
	archive->events.items->stacks.mode = STACKS_FP;
	metrics_add_builtins(&archive->metrics);
	vector_push(&archive->slices,
	            (struct archived_slice){ .to_ns = shape.span.to_ns - shape.span.from_ns, .events = EVENT_BIT(0) });
	vector_push(&archive->segments, (struct segment){ 0, 16 * MIB, 0 });
	for (uint32_t program = 0; program < MADE_UP_PROGRAMS; program++) {
		AUTO_FREE char *path = easprintf("/made-up/server%u", program);

		vector_push(&archive->dsos, (struct archived_dso){ .path = strings_intern(&archive->strings, path),
		                                                   .kind = DSO_FILE,
		                                                   .stamp = 1 + program,
		                                                   .has_bounds = true,
		                                                   .segment_count = 1 });
	}
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		map_init(maps[i], sizeof(uint64_t), sizeof(struct made_up_index));
	for (uint32_t draw = 0; draw < shape.draws; draw++)
		made_up_add_cell(&tables, hash_word(shape.span.from_ns, draw), shape.each, false);
	if (shape.spike)
		made_up_add_cell(&tables, shape.span.from_ns, shape.spike, true);
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		map_deinit(maps[i]);
	return archive;
}
