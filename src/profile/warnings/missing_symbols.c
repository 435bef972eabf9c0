#include "src/profile/warnings/missing_symbols.h"

static int compare_counts(const void *a, const void *b)
{
	return COMPARE(((const struct dso_sum *)b)->tally.count, ((const struct dso_sum *)a)->tally.count);
}

typedef VECTOR(struct dso_sum) dso_sum_vector;

/* Lists the hottest few DSOs that have at least 1% of the zoom. */
static void find_hot(const struct map *sums, const struct aggregate *aggregate, dso_sum_vector *hot)
{
	enum {
		MAX_NOTICES = 5,
		MIN_SAMPLES = 3
	};

	map_for_each(const struct dso_sum, sum, sums) {
		if (sum->tally.samples >= MIN_SAMPLES && percent_of(sum->tally.count, aggregate->zoom_weight.sum) >= 1)
			vector_push(hot, *sum);
	}
	vector_sort(hot, compare_counts);
	hot->count = MIN(hot->count, (size_t)MAX_NOTICES);
}

/* Also starts to download the debuginfo of stripped DSOs, as only hot ones are worth that. */
static void warn_no_symbols(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot)
{
	dso_sum_vector hot = { 0 };

	find_hot(&aggregate->without_symbols, aggregate, &hot);
	vector_for_each(sum, &hot) {
		struct annotation_cache *const annotations = dso_cache_annotations(store->dsos);

		if (dso_error(sum->dso) == DSO_ERROR_STRIPPED)
			annotation_cache_download(annotations, sum->dso);

		AUTO_FREE char *reason = dso_explain(sum->dso),
			       *download = annotation_cache_describe_download(annotations, sum->dso);
		if (reason)
			notices_add_remedy_first(&snapshot->notices, NOTICE_NO_SYMBOLS, "%.0f%% has no name: %s%s%s",
			                         percent_of(sum->tally.count, aggregate->zoom_weight.sum), reason,
			                         download ? "\n" : "", download ? download : "");
	}
	vector_deinit(&hot);
}

static void warn_no_lines(const struct aggregate *aggregate, struct snapshot *snapshot)
{
	dso_sum_vector hot = { 0 };

	find_hot(&aggregate->without_lines, aggregate, &hot);
	vector_for_each(sum, &hot) {
		const struct sym_location sym = dso_resolve(sum->dso, sum->offset);
		struct label_buffer buffer;
		const char *const dso_name = dso_label(sum->dso, &sym, &buffer);
		const enum dso_error error =
			annotation_cache_lines_error(dso_cache_annotations(aggregate->store->dsos), sum->dso);
		const double percent = percent_of(sum->tally.count, aggregate->zoom_weight.sum);
		AUTO_FREE char *remedy = error ? NULL : dso_lines_remedy(sum->dso, &sym);

		if (error)
			notices_add_remedy_first(&snapshot->notices, NOTICE_NO_LINES,
			                         "%.0f%% in %s has no lines: its file %s", percent, dso_name,
			                         dso_error_explain(error));
		else
			notices_add(&snapshot->notices, NOTICE_NO_LINES, "%s %.0f%% in %s has no lines.", remedy,
			            percent, dso_name);
	}
	vector_deinit(&hot);
}

void warn_missing_symbols(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot)
{
	if (snapshot->query.keys & KEYS_SYMBOL)
		warn_no_symbols(store, aggregate, snapshot);
	warn_no_lines(aggregate, snapshot);
}
