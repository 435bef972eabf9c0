/*
 * A fixture with a profile that is fed made-up sample batches. The pids are above any that Linux assigns, and mappings
 * like "[a]" are not files.
 */
#pragma once

#include "events/parse/grammar.h"
#include "src/base/thread.h"
#include "src/profile/profile.h"
#include "src/profile/query/snapshot.h"
#include "src/profile/query_run.h"
#include "tests/unit/unit.h"

enum {
	SHELL = 9000000,
	CHILD,
	OTHER
};

#define CODE UINT64_C(0x1000)

struct fixture {
	int wakeup_fd;
	struct workers *workers;
	struct task_filter filter;
	event_vector events;
	metric_vector metrics;
	struct profile profile;
	struct sample_batch batch;
	struct snapshot *snapshot;
	struct loaded_profile *baseline; /* or NULL */
};

static inline void add_sideband(struct fixture *fixture, uint64_t time_ns, enum sideband_kind kind, int32_t pid,
                                const char *name)
{
	struct sideband_record sideband = { .kind = kind, .time_ns = time_ns, .pid = pid, .tid = pid, .name = name };

	if (kind == SIDEBAND_MAP)
		sideband.map = (struct mapped_range){ .start = CODE, .end = CODE + MIB };
	if (kind == SIDEBAND_KSYMBOL_ADD || kind == SIDEBAND_KSYMBOL_REMOVE) {
		sideband.ksymbol.start = CODE;
		sideband.ksymbol.end = 2 * CODE;
		sideband.ksymbol.is_bpf = true;
	}
	sample_batch_add_sideband(&fixture->batch, sideband);
}

static inline void forked(struct fixture *fixture, uint64_t time_ns, int32_t parent, int32_t pid, int32_t tid)
{
	sample_batch_add_sideband(&fixture->batch, (struct sideband_record){ .kind = SIDEBAND_FORK,
	                                                                     .time_ns = time_ns,
	                                                                     .pid = pid,
	                                                                     .tid = tid,
	                                                                     .parent = { parent, parent } });
}

/* Adds samples with a period of 10. The entry is valid until the next is added. */
static inline struct histogram_entry *sampled(struct fixture *fixture, uint64_t first_ns, uint64_t last_ns, int32_t pid,
                                              uint64_t samples)
{
	vector_push(&fixture->batch.entries, (struct histogram_entry){
						     .key = { .ip = CODE, .pid = pid, .tid = pid, .mode = MODE_USER },
						     .first_ns = first_ns,
						     .last_ns = last_ns,
						     .weight = { samples, 10 * samples, 100 * (double)samples },
					     });
	return &fixture->batch.entries.items[fixture->batch.entries.count - 1];
}

static inline void lose(struct fixture *fixture, uint64_t time_ns, struct losses losses)
{
	sample_batch_add_losses(&fixture->batch, (struct span){ time_ns, time_ns }, &losses);
}

/* The shell is the command, and runs "[sh]" from time 2 on. */
static int set_up(void **state)
{
	struct fixture *const fixture = *state = ecalloc(1, sizeof(*fixture));
	struct error error;

	assert_true(wakeup_open(&fixture->wakeup_fd, &error) &&
	            events_parse(&(struct pmus){ 0 }, "cycles@10", &fixture->events, &error));
	fixture->workers = workers_create(fixture->wakeup_fd, &error);
	fixture->filter = (struct task_filter){ .kind = FILTER_TASKS, .command_pid = SHELL, .inherit = true };
	profile_init(&fixture->profile,
	             &(struct profile_config){ .filter = &fixture->filter,
	                                       .events = &fixture->events,
	                                       .metrics = &fixture->metrics,
	                                       .grid = { 0, SECOND },
	                                       .memory_budget = MIB,
	                                       .host = "host",
	                                       .samples_have_cgroup = true,
	                                       .sees_kernel = true,
	                                       .pid_0_is_idle = true },
	             dso_cache_create(fixture->workers, &(struct search_paths){ .symfs = "" },
	                              &(struct code_origin){ 0 }, NULL),
	             fixture->workers, NULL);
	add_sideband(fixture, 2, SIDEBAND_EXEC, SHELL, "sh");
	add_sideband(fixture, 3, SIDEBAND_MAP, SHELL, "[sh]");
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *const fixture = *state;

	snapshot_destroy(fixture->snapshot);
	workers_destroy(fixture->workers);
	profile_deinit(&fixture->profile);
	sample_batch_deinit(&fixture->batch);
	vector_deinit(&fixture->events);
	vector_deinit(&fixture->metrics);
	close(fixture->wakeup_fd);
	free(fixture);
	return 0;
}

#define FIXTURE_TEST(name)                                                                                             \
	static void name##_body(struct fixture *fixture);                                                              \
	static void name(void **state)                                                                                 \
	{                                                                                                              \
		set_up(state);                                                                                         \
		name##_body(*state);                                                                                   \
		tear_down(state);                                                                                      \
	}                                                                                                              \
	static void name##_body(struct fixture *fixture)

static void close_at(struct fixture *fixture, uint64_t until_ns, struct reading reading)
{
	fixture->batch.complete_ns = until_ns;
	ingest_advance(&fixture->profile.ingest, &fixture->batch);
	profile_close(&fixture->profile, until_ns,
	              &(struct closing){ .readings = &(struct readings){ .events = { reading } },
	                                 .load = &(cpu_load_vector){ 0 },
	                                 .is_in_step = true });
}

/* Runs a query from `from_ns` to five seconds, by when no sample waits for a scan of /proc any more. */
static inline const struct snapshot *ask(struct fixture *fixture, struct query query, uint64_t from_ns)
{
	close_at(fixture, 5 * SECOND, (struct reading){ 0 });
	snapshot_destroy(fixture->snapshot);
	return fixture->snapshot =
	               query_run(&fixture->profile, query.baseline.kind == BASELINE_FILE ? fixture->baseline : NULL,
	                         &query, (struct span){ from_ns, 5 * SECOND });
}

static inline bool has_notice(const struct snapshot *snapshot, enum notice_kind kind)
{
	return notices_have(&snapshot->notices, kind);
}
