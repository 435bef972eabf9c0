#include "src/profile/warnings/runtimes.h"

#include "src/runtimes/registry.h"
#include "src/runtimes/runtimes.h"
#include "symbols/dso/dso_ops.h"

#define NOTICEABLE_PERCENT 5.0

/* A saved profile has the notices that it was saved with. A runtime that only generates code may have no samples
 * itself. */
static const struct runtime *runtime_in(struct dso *dso)
{
	return dso_canonical(dso) == dso && !dso_ops(dso)->is_saved ? runtime_of_dso(dso) : NULL;
}

static double percent_in(const struct aggregate *aggregate, const struct dso *dso, bool with_generated)
{
	uint64_t count = 0;

	map_for_each(const struct aggregate_entry, entry, &aggregate->entries.all)
		count += dso_canonical(entry->label_cell.dso) == dso ||
		                         (with_generated && dso_is_generated(entry->label_cell.dso))
		                 ? entry_sort_count(aggregate, entry)
		                 : 0;
	return percent_of(count, aggregate->zoom_weight.sum);
}

/*
 * An interpreter that ptop reads has native rows too, for its start and its end. Those get no notice. Nor does a
 * recording of a runtime that generates code, whose own file has only its compilers and its collector.
 */
static void warn_native_rows(const struct store *store, const struct aggregate *aggregate, struct dso *dso,
                             struct snapshot *snapshot)
{
	const struct runtimes *const runtimes = store->config.runtimes;
	const struct runtime *const runtime = runtime_in(dso);
	const char *const failure =
		runtime && runtimes ? interpreters_failure(&runtimes->interpreters, dso_path(dso)) : NULL;
	const double percent = runtime && (failure || !runtime->ops || (!runtimes && !runtime->ops->unwinder))
	                               ? percent_in(aggregate, dso, failure && runtime->ops->unwinder)
	                               : 0;

	if (!runtime || percent < NOTICEABLE_PERCENT)
		return;
	if (failure)
		notices_add(&snapshot->notices, NOTICE_RUNTIME,
		            "%.0f%% is in a %s whose functions ptop cannot show: %s %s.", percent, runtime->name,
		            dso_name(dso), failure);
	else
		notices_add_remedy_first(
			&snapshot->notices, NOTICE_RUNTIME, "%.0f%% is in %s (%s), whose functions %s. %s", percent,
			runtime->name, dso_name(dso),
			runtime->ops ? "ptop reads only while it runs" : "ptop cannot show", runtime->advice);
}

void warn_runtimes(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot)
{
	const struct dso_pool *const pool = dso_cache_pool(store->dsos);
	const double gil_percent = percent_of(aggregate->gil_waits, aggregate->zoom_weight.sum);

	if (gil_percent >= NOTICEABLE_PERCENT)
		notices_add(&snapshot->notices, NOTICE_GIL,
		            "Use processes in place of threads: %.0f%% of this time is waiting for the GIL, which lets "
		            "only one thread at a time run Python.",
		            gil_percent);
	if (!(snapshot->query.keys & BIT(KEY_DSO)) || (store->config.runtimes && !store->config.runtimes->is_enabled))
		return;
	for (size_t i = 0; i < dso_pool_count(pool); i++)
		warn_native_rows(store, aggregate, dso_pool_at(pool, i), snapshot);
}
