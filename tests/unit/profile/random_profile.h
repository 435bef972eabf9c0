/* A random profile with some of everything: this program's own code, kernel code, stacks, events and tasks. */
#pragma once

#include "tests/unit/profile/fixture.h"

#include <ctype.h>
#include <math.h>

#include "src/base/file.h"
#include "src/base/text.h"
#include "symbols/find/proc_maps.h"

#define OWN_CODE UINT64_C(0x40000000)
#define KERNEL_CODE UINT64_C(0xffff000000000000)

enum {
	KERNEL_FUNCTIONS = 5,
	ADDRESSES = 60
};

/* The shell maps this very program, so that its samples have names, lines and inlined functions. */
static inline uint64_t map_own_code(struct fixture *fixture)
{
	AUTO_FCLOSE FILE *maps = file_open("/proc/self/maps");
	AUTO_FREE char *text = NULL;
	size_t capacity = 0;
	struct proc_maps_line line = { 0 };

	while (getline(&text, &capacity, maps) > 0 &&
	       !(proc_maps_parse_line(text, &line) &&
	         (uintptr_t)map_own_code - line.range.start < line.range.end - line.range.start))
		continue;

	const uint64_t size = line.range.end - line.range.start;
	sample_batch_add_sideband(
		&fixture->batch,
		(struct sideband_record){ .kind = SIDEBAND_MAP,
	                                  .time_ns = 4,
	                                  .pid = SHELL,
	                                  .tid = SHELL,
	                                  .map = { OWN_CODE, OWN_CODE + size, line.range.offset, line.range.file },
	                                  .name = line.path ? line.path : "" });
	return size;
}

static inline void add_tasks_and_events(struct fixture *fixture)
{
	struct error error;

	assert_true(
		events_parse(&(struct pmus){ 0 }, "instructions@7,cpu-clock@f99,off-cpu@1", &fixture->events, &error));
	for (uint32_t i = 0; i < fixture->events.count; i++)
		fixture->events.items[i].id = 3 * i;
	fixture->events.items->stacks.mode = STACKS_FP;
	metrics_add_builtins(&fixture->metrics);
	assert_true(metrics_ask(&fixture->metrics, "mine=[instructions]/seconds", &error));
	metrics_bind(&fixture->metrics, &(struct pmus){ 0 }, &fixture->events);
	timeline_init(&fixture->profile.store.timeline, SECOND, events_mask(&fixture->events));
	for (uint64_t i = 0; i < KERNEL_FUNCTIONS; i++)
		sample_batch_add_sideband(&fixture->batch,
		                          (struct sideband_record){ .kind = SIDEBAND_KSYMBOL_ADD,
		                                                    .time_ns = 4,
		                                                    .ksymbol = { KERNEL_CODE + i * CODE,
		                                                                 KERNEL_CODE + (i + 1) * CODE, i % 2 },
		                                                    .name = (char[]){ 'k', (char)('0' + i), 0 } });
	forked(fixture, 5, SHELL, SHELL, OTHER);
	forked(fixture, 6, SHELL, CHILD, CHILD);
	add_sideband(fixture, 2 * SECOND, SIDEBAND_COMM, CHILD, "renamed");
	forked(fixture, 3 * SECOND, SHELL, CHILD, CHILD); /* the pid is reused */
	cgroups_name(fixture->profile.store.cgroups, 1, "/one");
	cgroups_name(fixture->profile.store.cgroups, 2, "/two");
}

static inline void add_sample(struct fixture *fixture, uint64_t *seed, uint64_t time_ns, uint64_t code_size)
{
	const uint64_t event = random_below(seed, 3), period = 1 + random_below(seed, 1000),
		       kernel_depth = random_below(seed, 2) * random_below(seed, 4);
	const uint64_t depth = kernel_depth + 1 + random_below(seed, 6);
	struct histogram_entry *const entry =
		sampled(fixture, time_ns, time_ns, random_below(seed, 3) ? SHELL : CHILD, 1);
	struct raw_stack *const raw_stack = ecalloc(1, sizeof(*raw_stack) + depth * sizeof(uint64_t));

	*raw_stack = (struct raw_stack){ .kernel_depth = kernel_depth, .user_depth = depth - kernel_depth };
	for (uint64_t i = 0; i < depth; i++)
		raw_stack->words[i] =
			i < kernel_depth        ? KERNEL_CODE + 1 + random_below(seed, KERNEL_FUNCTIONS * CODE - 1)
			: random_below(seed, 9) ? OWN_CODE + 1 + random_below(seed, ADDRESSES) * (code_size / ADDRESSES)
						: random_below(seed, 3 * CODE);
	entry->key = (struct histogram_key){ .ip = raw_stack->words[0],
		                             .cgroup = 1 + random_below(seed, 2),
		                             .pid = entry->key.pid,
		                             .tid = entry->key.pid == SHELL && random_below(seed, 2) ? OTHER
		                                                                                     : entry->key.pid,
		                             .cpu = random_below(seed, 2),
		                             .event = 3 * event,
		                             .mode = kernel_depth ? MODE_KERNEL : MODE_USER };
	entry->weight = (struct weight){ 1, period, (double)(period * period) };
	entry->raw_stack = event ? NULL : raw_stack;
	fixture->batch.raw_stack_bytes += raw_stack_size(entry->raw_stack);
	if (event)
		free(raw_stack);
}

static inline void wait_for_workers(struct fixture *fixture)
{
	while (!profile_has_names(&fixture->profile, NEVER)) {
		poll_until(&(struct pollfd){ .fd = fixture->wakeup_fd, .events = POLLIN }, 1,
		           now_ns() + 10 * MILLISECOND);
		wakeup_clear(fixture->wakeup_fd);
		workers_finish(fixture->workers);
		ingest_retry(&fixture->profile.ingest);
	}
}

static inline struct query random_query(uint64_t *seed)
{
	static const enum calls_shape shapes[] = { CALLS_NONE, CALLS_NONE,  CALLS_DOWN,
		                                   CALLS_UP,   CALLS_FLAME, CALLS_PATHS };
	struct query query = { .calls = { .shape = shapes[random_below(seed, ARRAY_SIZE(shapes))],
		                          .with_inlined = random_below(seed, 2) },
		               .zoom.kernel_only = !random_below(seed, 5),
		               .hides_callers = !random_below(seed, 4) };

	for (uint64_t count = 1 + random_below(seed, 3); count--;)
		query.keys |= BIT(random_below(seed, KEY_ADDRESS));
	query.keys |= query.keys & KEYS_CODE ? BIT(KEY_DSO) : 0;
	text_copy(query.filter, sizeof(query.filter), random_below(seed, 4) ? "" : "k[12]|a");
	return query;
}

/* Sums of squares are saved to twelve digits. */
static inline void assert_same_but_for_rounding(const char *one, const char *other)
{
	while (*one || *other) {
		char *ends[2];

		if (isdigit(*one) && isdigit(*other) && one[strspn(one, "0123456789")] == '.') {
			const double value = strtod(one, &ends[0]);

			if (fabs(strtod(other, &ends[1]) - value) > 1e-9 * value)
				break;
			one = ends[0];
			other = ends[1];
		} else if (*one == *other) {
			one++;
			other++;
		} else {
			break;
		}
	}
	assert_string_equal(one, other);
}
