#include "src/profile/profile.h"

#include "src/profile/reclaim/fold.h"
#include "src/runtimes/runtimes.h"

#define SWEEP_NS (2 * SECOND)

/*
 * History keeps every DSO that it has samples of, and a build machine runs new programs all the time. A DSO that has
 * been unused for this long keeps only the symbols of its sampled functions.
 */
#define PRUNE_AFTER_NS (60 * SECOND)
#define PRUNE_SOONER_NS SECOND /* when memory is short */

void profile_init(struct profile *profile, const struct profile_config *config, struct dso_cache *dsos,
                  struct workers *workers, const id_vector *descendants)
{
	store_init(&profile->store, config, dsos, workers);
	profile->aggregates = aggregate_cache_create(&profile->store);
	profile->reclaim = (struct reclaim){ .store = &profile->store, .aggregates = profile->aggregates };
	resident_init(&profile->resident, config->resident_limit, config->memory_budget);
	profile->swept_ns = config->grid.origin_ns;
	ingest_init(&profile->ingest, &profile->store, profile->aggregates, workers, descendants);
}

void profile_deinit(struct profile *profile)
{
	aggregate_cache_destroy(profile->aggregates);
	ingest_deinit(&profile->ingest);
	store_deinit(&profile->store);
}

void profile_set_events(struct profile *profile, uint64_t now)
{
	aggregate_cache_clear(profile->aggregates);
	timeline_set_events(&profile->store.timeline, events_mask(profile->store.config.events));
	ingest_follow_events(&profile->ingest, now);
}

void profile_close(struct profile *profile, uint64_t until_ns, const struct closing *closing)
{
	const uint64_t from_ns = profile->store.timeline.closed_ns;

	ingest_close(&profile->ingest, until_ns, closing);
	split_large_slices(&profile->reclaim, (struct span){ from_ns, until_ns });
}

bool profile_has_names(const struct profile *profile, uint64_t asked_before_ns)
{
	return dso_cache_is_idle(profile->store.dsos, asked_before_ns) && cgroups_is_idle(profile->store.cgroups);
}

/*
 * Frees everything that nothing refers to. Only one order of marking matters: the DSOs that can still get samples are
 * marked first, and keep all their symbols. Other DSOs keep only the symbols that cells and frames mark afterwards.
 */
static void sweep(struct profile *profile, uint64_t prune_after_ns)
{
	struct store *const store = &profile->store;

	ingest_mark_tasks(&profile->ingest);
	if (store->config.runtimes)
		runtimes_sweep(store->config.runtimes);
	dso_cache_begin_sweep(store->dsos, store->time_ns, store->config.is_offline ? NEVER : prune_after_ns);
	ingest_mark_pending(&profile->ingest);
	aggregate_cache_sweep(profile->aggregates);
	store_sweep(store);
	profile->swept_ns = store->time_ns;
}

static void tidy_slices(struct profile *profile, const struct retention *retentions, size_t count)
{
	struct retention all[MAX_RETENTIONS + MAX_CACHED_AGGREGATES];

	for (size_t i = 0; i < count; i++)
		all[i] = retentions[i];
	timeline_tidy(&profile->store.timeline, all,
	              count + aggregate_cache_retentions(profile->aggregates, all + count));
}

static void shrink(struct profile *profile, size_t budget, const struct retention *retentions, size_t count)
{
	struct store *const store = &profile->store;
	const size_t goal = budget / 4 * 3;

	sweep(profile, PRUNE_AFTER_NS); /* frees the stacks and task labels of the slices just discarded */
	while (store_bytes(store) > goal && timeline_halve_resolution(&store->timeline))
		tidy_slices(profile, retentions, count);
	for (uint32_t level = 0; level <= FOLD_LAST_LEVEL && store_bytes(store) > goal; level++)
		if (fold(&profile->reclaim, level, store_bytes(store) - goal + budget / 16, retentions, count))
			sweep(profile, PRUNE_AFTER_NS);
}

/* A sweep visits all history and all tasks, so sweeps become rarer as those grow. */
void profile_tidy(struct profile *profile, const struct retention *retentions, size_t count)
{
	enum {
		THREADS_PER_SECOND = 500
	};
	struct store *const store = &profile->store;
	struct tasks *const tasks = &profile->ingest.resolver.tasks;

	tidy_slices(profile, retentions, count);
	ingest_reap_tasks(&profile->ingest);
	if (!store->config.is_offline)
		dso_cache_release_files(store->dsos, tasks_still_run, tasks);
	split_large_slices(&profile->reclaim, (struct span){ store->timeline.closed_ns, NEVER });

	size_t bytes = store_bytes(store);
	if (resident_is_short(&profile->resident, store->time_ns, bytes)) {
		aggregate_cache_drop_earlier(profile->aggregates);
		sweep(profile, PRUNE_SOONER_NS);
		resident_trim(&profile->resident, bytes = store_bytes(store));
	}

	const size_t budget = MIN(store->config.memory_budget, profile->resident.budget);
	const uint64_t pause_ns = MAX(SWEEP_NS, (bytes / MIB + tasks->threads.count / THREADS_PER_SECOND) * SECOND);
	if (bytes > budget) {
		shrink(profile, budget, retentions, count);
		resident_trim(&profile->resident, store_bytes(store));
	} else if (store->time_ns > profile->swept_ns + pause_ns) {
		sweep(profile, PRUNE_AFTER_NS);
	}
}
