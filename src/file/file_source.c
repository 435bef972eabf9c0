#include "src/file/file_source.h"

#include "src/file/loaded_source.h"
#include "src/file/open.h"
#include "src/profile/query_run.h"

struct file_source {
	struct source source;
	uint64_t end_ns; /* of the profile or, in batch mode, of what --to leaves of it */
};

static uint64_t end_ns(const struct source *source)
{
	return ((const struct file_source *)source)->end_ns;
}

static bool find_window(const struct source *source, const struct query *query, struct span *window)
{
	*window = query->follows_latest
	                  ? (struct span){ minus_or_zero(end_ns(source), query->window_ns), end_ns(source) }
	                  : (struct span){ query->from_ns, MIN(query->to_ns, end_ns(source)) };
	return true;
}

static void describe(struct source *source, struct snapshot *snapshot)
{
	loaded_source_describe(source, snapshot, end_ns(source));
	if (source->config.is_interactive)
		query_add_history(&source->profile->store, snapshot, end_ns(source));
}

static void destroy(struct source *source)
{
	workers_destroy(source->workers);
	loaded_profile_destroy(loaded_source_profile(source));
	free(source);
}

static bool choose_range(struct file_source *file, struct error *error)
{
	const struct options *const options = file->source.config.options;
	const struct loaded_profile *const loaded = loaded_source_profile(&file->source);
	const struct timeline *const timeline = &loaded->profile.store.timeline;
	const struct run_info *const info = &loaded->archive->info;
	struct span range = { timeline->slices.count ? timeline->slices.items->from_ns : 0, timeline->closed_ns };

	if (options_have_range(options)) {
		if (!info->began_ns || info->began_is_guess)
			return FAIL(error, ERROR_SYSTEM,
			            "%s does not say when it was taken, so --from and --to cannot be used. perf record "
			            "tells with -k CLOCK_MONOTONIC",
			            loaded->name);
		if (!loaded_source_find_range(
			    options, loaded->name,
			    (struct span){ info->began_ns + range.from_ns, info->began_ns + range.to_ns }, &range,
			    error))
			return false;
		range = (struct span){ range.from_ns - info->began_ns, range.to_ns - info->began_ns };
	}
	file->end_ns = file->source.config.is_interactive ? timeline->closed_ns : range.to_ns;
	loaded_source_set_range(&file->source, range, info->interval_ns);
	return true;
}

/* Reads the whole file. Signals are not blocked yet, so the user can interrupt this. */
static struct source *open_file(const struct source_config *config, struct error *error)
{
	struct file_source *const file = ecalloc(1, sizeof(*file));
	struct source *const source = &file->source;

	*source = (struct source){ .ops = &file_source_ops, .config = *config, .query = config->options->query };
	source->workers = workers_create(config->wakeup_fd, error);

	struct loaded_profile *const loaded =
		source->workers ? open_input(config->options, config->is_interactive, source->workers, error) : NULL;
	source->profile = loaded ? &loaded->profile : NULL;
	if (loaded && choose_range(file, error) && loaded_source_apply_options(source, error))
		return source;
	destroy(source);
	return NULL;
}

static bool accepts(const struct options *options)
{
	return options->inputs.count;
}

const struct source_ops file_source_ops = {
	.is_file = true,
	.save_timeout_ns = 120 * SECOND,
	.accepts = accepts,
	.open = open_file,
	.destroy = destroy,
	.edit = loaded_source_edit,
	.list_choices = loaded_source_list_choices,
	.advance = loaded_source_advance,
	.window = find_window,
	.end_ns = end_ns,
	.describe = describe,
	.wait = loaded_source_wait,
};
