#include "src/file/folder_source.h"

#include "src/base/thread.h"
#include "src/file/folder/overview.h"
#include "src/file/folder/stretch.h"
#include "src/file/loaded_source.h"
#include "src/profile/archive/merge.h"
#include "src/profile/query_run.h"

#define POLL_NS SECOND

/* Following a recorder takes at most about this part of the time. */
enum {
	FOLLOWING_DIVISOR = 20
};

/* A profile, and the stretch that it was loaded for. */
struct shown {
	struct loaded_profile *profile;
	struct span window; /* in run time */
	uint64_t digest;
};

struct folder_source {
	struct source source;
	struct folder_index index;
	char *name;
	uint64_t origin_ns; /* on CLOCK_REALTIME */
	uint64_t end_ns;    /* in batch mode, the run time at which --to ends the profile */
	struct shown now, before;
	uint64_t poll_ns; /* the clock time at which to look for new files */
};

static struct folder_source *folder_of(struct source *source)
{
	return (struct folder_source *)source;
}

static uint64_t end_ns(const struct source *source)
{
	const struct folder_source *const folder = (const struct folder_source *)source;

	return MIN(minus_or_zero(folder->index.span.to_ns, folder->origin_ns), folder->end_ns);
}

/* In a series of snapshots, one covers a whole gap. */
static uint64_t end_of_gap(const struct folder_source *folder, struct span window)
{
	uint64_t next_ns = NEVER;

	folder_index_for_each_root(root, &folder->index)
		if (root->listed->name.span.to_ns > folder->origin_ns + window.from_ns)
			next_ns = MIN(next_ns, minus_or_zero(root->listed->name.span.from_ns, folder->origin_ns));
	return MAX(next_ns, window.to_ns);
}

static struct span window_of(const struct folder_source *folder, const struct query *query)
{
	const uint64_t last_ns = MAX(end_ns(&folder->source), 1);
	const uint64_t first_ns = minus_or_zero(folder->index.span.from_ns, folder->origin_ns);
	struct span window = query->follows_latest ? (struct span){ minus_or_zero(last_ns, query->window_ns), last_ns }
	                                           : (struct span){ query->from_ns, query->to_ns };

	if (!folder->source.config.is_interactive)
		window.to_ns = end_of_gap(folder, window);
	window.to_ns = CLAMP(window.to_ns, 1, last_ns);
	window.from_ns = MIN(MAX(window.from_ns, first_ns), window.to_ns - 1);
	return window;
}

static struct stretch_request request_for(const struct folder_source *folder, struct span window)
{
	const struct options *const options = folder->source.config.options;

	return (struct stretch_request){
		.window = { folder->origin_ns + window.from_ns, folder->origin_ns + window.to_ns },
		.origin_ns = folder->origin_ns,
		.memory_budget = options_memory_budget(options),
		.is_exact = !folder->source.config.is_interactive,
		.load = { .name = folder->name, .search = &options->search },
	};
}

static bool is_current(const struct folder_source *folder, struct shown *shown, struct span window, bool has_new_files)
{
	if (shown->profile && !has_new_files && shown->window.from_ns == window.from_ns &&
	    shown->window.to_ns == window.to_ns)
		return true;

	const struct stretch_request request = request_for(folder, window);
	const uint64_t digest = stretch_digest(&folder->index, &request), before = shown->digest;

	shown->window = window;
	shown->digest = digest;
	return shown->profile && digest == before;
}

/* The workers read code for one profile, so each gets its own. If no new ones can be had, the old profile stays. */
static bool load_window(struct folder_source *folder, struct error *error)
{
	struct source *const source = &folder->source;
	struct stretch_request request = request_for(folder, folder->now.window);

	if (!(request.load.workers = workers_create(source->config.wakeup_fd, error)))
		return false;
	if (folder->now.profile)
		archive_adopt_metrics(folder->index.facts, folder->now.profile->archive);
	workers_destroy(source->workers);
	loaded_profile_destroy(folder->now.profile);
	source->workers = request.load.workers;
	folder->now.profile = stretch_load(&folder->index, &request);
	source->profile = &folder->now.profile->profile;
	metrics_bind(&folder->now.profile->archive->metrics, source->config.options->pmus,
	             &folder->now.profile->archive->events);
	return true;
}

static bool follow_baseline(struct folder_source *folder, const struct baseline_request *baseline)
{
	const struct span window = { baseline->from_ns, baseline->to_ns };
	const bool is_wanted = baseline->kind == BASELINE_WINDOW;

	if (is_wanted ? is_current(folder, &folder->before, window, false) : !folder->before.profile)
		return false;

	const struct stretch_request request = request_for(folder, window);
	loaded_profile_destroy(folder->before.profile);
	folder->source.baseline_window = folder->before.profile =
		is_wanted ? stretch_load(&folder->index, &request) : NULL;
	return true;
}

static bool advance(struct source *source, const struct query *query, bool jobs_have_finished)
{
	struct folder_source *const folder = folder_of(source);
	const uint64_t began_ns = now_ns();
	const bool polls = source->config.is_interactive && began_ns >= folder->poll_ns;
	const bool has_new_files = polls && folder_index_refresh(&folder->index);
	struct error ignored;
	const bool has_loaded = !is_current(folder, &folder->now, window_of(folder, query), has_new_files) &&
	                        load_window(folder, &ignored);

	if (polls)
		folder->poll_ns = began_ns + MAX(POLL_NS, FOLLOWING_DIVISOR * (now_ns() - began_ns));
	return follow_baseline(folder, &query->baseline) || has_loaded || has_new_files ||
	       loaded_source_advance(source, query, jobs_have_finished);
}

static bool find_window(const struct source *source, UNUSED const struct query *query, struct span *window)
{
	*window = archive_span(((const struct folder_source *)source)->now.profile->archive);
	return true;
}

/* A save has the stretch that is loaded. */
static uint64_t end_of_loaded(const struct source *source)
{
	return source->profile->store.timeline.closed_ns;
}

static void describe(struct source *source, struct snapshot *snapshot)
{
	const struct folder_source *const folder = folder_of(source);
	const struct run_info *const info = &folder->now.profile->archive->info;
	AUTO_FREE char *target = *info->host && *info->target ? easprintf("%s: %s", info->host, info->target)
	                         : folder->index.host_count > 1 && *info->target
	                                 ? easprintf("several hosts: %s", info->target)
	                                 : NULL;

	loaded_source_describe(source, snapshot, end_ns(source));
	if (snapshot->archive)
		archive_begin_at(snapshot->archive, archive_span(snapshot->archive).from_ns);
	snapshot->is_of_folder = true;
	snapshot->has_hosts = folder->index.host_count > 1;
	snapshot->target = target ? snapshot_copy_text(snapshot, target) : snapshot->target;
	if (source->config.is_interactive)
		overview_add(&folder->index, snapshot);
}

static void wait_for_wakeup(struct source *source, uint64_t deadline_ns)
{
	loaded_source_wait(source,
	                   source->config.is_interactive ? MIN(deadline_ns, folder_of(source)->poll_ns) : deadline_ns);
}

static void destroy(struct source *source)
{
	struct folder_source *const folder = folder_of(source);

	workers_destroy(source->workers);
	loaded_profile_destroy(folder->now.profile);
	loaded_profile_destroy(folder->before.profile);
	folder_index_deinit(&folder->index);
	free(folder->name);
	free(folder);
}

/* Loads the first stretch, so that what is wrong with the options is told before the screen opens. */
static bool load_first(struct folder_source *folder, struct error *error)
{
	struct source *const source = &folder->source;
	const struct options *const options = source->config.options;
	struct span range;

	folder->origin_ns = folder->index.span.from_ns;
	if (!loaded_source_find_range(options, folder->name, folder->index.span, &range, error))
		return false;
	range = (struct span){ range.from_ns - folder->origin_ns, range.to_ns - folder->origin_ns };
	folder->end_ns = source->config.is_interactive ? NEVER : range.to_ns;
	loaded_source_set_range(source, range, folder->index.facts->info.interval_ns);

	struct query first = source->query;
	if (!source->config.is_interactive)
		first = (struct query){ .from_ns = range.from_ns,
			                .to_ns = options->has_count ? range.from_ns + source->interval_ns : NEVER };
	else
		first.follows_latest = !first.to_ns;
	is_current(folder, &folder->now, window_of(folder, &first), true);
	return load_window(folder, error) && loaded_source_apply_options(source, error);
}

static struct source *open_folder(const struct source_config *config, struct error *error)
{
	const string_vector *const inputs = &config->options->inputs;
	struct folder_source *const folder = ecalloc(1, sizeof(*folder));

	folder->source =
		(struct source){ .ops = &folder_source_ops, .config = *config, .query = config->options->query };
	folder->name = inputs->count > 1 ? easprintf("%s and %zu more", *inputs->items, inputs->count - 1)
	                                 : estrdup(*inputs->items);
	if (folder_index_init(&folder->index, inputs, error) && load_first(folder, error))
		return &folder->source;
	destroy(&folder->source);
	return NULL;
}

struct loaded_profile *folder_source_open_baseline(const struct options *options, struct error *error)
{
	const string_vector paths = { .items = (char *[]){ options->baseline }, .count = 1 };
	struct stretch_request request = { .memory_budget = options_memory_budget(options),
		                           .is_exact = true,
		                           .load = { .name = options->baseline, .search = &options->search } };
	struct folder_index index;
	bool ok = folder_index_init(&index, &paths, error);

	request.window = index.span;
	ok = ok && (options->inputs.count ||
	            loaded_source_find_range(options, options->baseline, index.span, &request.window, error));

	struct loaded_profile *const loaded = ok ? stretch_load(&index, &request) : NULL;
	folder_index_deinit(&index);
	return loaded;
}

static bool accepts(const struct options *options)
{
	return options->inputs.count > 1 || (options->inputs.count && file_list_is_folder(*options->inputs.items));
}

const struct source_ops folder_source_ops = {
	.is_file = true,
	.save_timeout_ns = 120 * SECOND,
	.accepts = accepts,
	.open = open_folder,
	.destroy = destroy,
	.edit = loaded_source_edit,
	.list_choices = loaded_source_list_choices,
	.advance = advance,
	.window = find_window,
	.end_ns = end_of_loaded,
	.describe = describe,
	.wait = wait_for_wakeup,
};
