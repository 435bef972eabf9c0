/* Queries a profile as the screen and batch mode do, since bad input that a parser accepts may fail only then. */
#include "tests/fuzz/fuzz.h"

#include "src/base/thread.h"
#include "src/file/loaded_source.h"
#include "src/file/open.h"
#include "src/file/pprof/read.h"
#include "src/profile/query_run.h"
#include "src/report/output_format.h"

enum {
	VIEWS_OF_INPUT = 3
};

struct view {
	const char *keys;
	const char *format; /* NULL for a view that only the screen has */
	enum calls_shape shape;
};

static const struct view views[] = {
	{ "symbol", "text", CALLS_WITH_ROWS }, { "symbol", "json", CALLS_NONE },
	{ "symbol", "folded", CALLS_PATHS },   { "symbol", "svg", CALLS_FLAME },
	{ "cpu", "pprof", CALLS_NONE },        { "thread,cgroup", "csv", CALLS_NONE },
	{ "process,dso", "text", CALLS_NONE }, { "socket,cpu,comm", "json", CALLS_NONE },
	{ "line,inline", "text", CALLS_NONE }, { "wait,symbol", "json", CALLS_NONE },
	{ "data", "text", CALLS_NONE },        { "data,symbol", "json", CALLS_NONE },
	{ "branch", "text", CALLS_NONE },      { "branch", "csv", CALLS_NONE },
	{ "symbol", NULL, CALLS_DOWN },        { "symbol", NULL, CALLS_UP },
};

/* Returns a pseudo-random number below `count`, and advances `choice`. */
static uint64_t choose(uint64_t *choice, uint64_t count)
{
	return (*choice = hash_word(*choice, count)) % count;
}

/* Checks that ptop can open what it has saved. */
static void save_and_open(const struct fuzz *fuzz, const struct output_format *format, struct snapshot *snapshot)
{
	AUTO_FREE char *path = fuzz_save(fuzz, "saved", "", 0);
	AUTO_FCLOSE FILE *file = fopen(path, "r+e");
	struct error error;

	snapshot_finish_archive(snapshot, "host", SECOND);
	output_format_write(format, file, snapshot);
	REQUIRE(fflush(file) == 0 && lseek(fileno(file), 0, SEEK_SET) == 0);

	struct archive *const archive = pprof_read(fileno(file), PPROF_ALL, &error);
	if (!archive)
		fuzz_fail(error.message, __FILE__, __LINE__);
	archive_destroy(archive);
}

/* Runs a query and writes it in the format, if there is one. The caller destroys the snapshot. */
static struct snapshot *answer(const struct fuzz *fuzz, struct profile *profile, const struct query *query,
                               const char *format_name)
{
	const uint64_t end_ns = profile->store.timeline.closed_ns;
	struct snapshot *const snapshot = query_run_and_wait(profile, fuzz->baseline, query,
	                                                     (struct span){ query->from_ns, end_ns }, fuzz->workers);
	const struct output_format *format;
	struct error error;

	snapshot->target = snapshot->file = "input";
	query_add_history(&profile->store, snapshot, end_ns);
	if (!format_name || !output_format_find(format_name, &format, &error))
		return snapshot;
	if (format->wants_archive)
		save_and_open(fuzz, format, snapshot);
	else
		output_format_write(format, fuzz->nowhere, snapshot);
	return snapshot;
}

/* Does with a row what the keys of the screen do: zooms, annotates, and shows its callers and callees. */
static void follow(const struct fuzz *fuzz, struct profile *profile, const struct query *shown, const struct row *row)
{
	struct query zoomed = *shown, annotated = *shown, around = *shown;

	zoomed.zoom = (struct zoom){ .keys = shown->keys, .id = row->id };
	zoomed.keys = KEYS_SYMBOL;
	snapshot_destroy(answer(fuzz, profile, &zoomed, "text"));
	annotated.annotate = (struct annotation_request){ .is_wanted = true, .id = row->function };
	snapshot_destroy(answer(fuzz, profile, &annotated, "json"));
	around.calls = (struct calls_request){ .shape = CALLS_AROUND, .function = row->function };
	snapshot_destroy(answer(fuzz, profile, &around, NULL));
}

static void show(const struct fuzz *fuzz, struct profile *profile, uint32_t event, uint64_t *choice)
{
	const struct view *const view = &views[choose(choice, ARRAY_SIZE(views))];
	const event_vector *const events = profile->store.config.events;
	const uint64_t half_ns = profile->store.timeline.closed_ns / 2;
	struct query query = {
		.to_ns = NEVER, .sort_event = event, .calls.shape = view->shape, .is_interactive = true
	};
	struct error error;

	REQUIRE(keys_parse(view->keys, &query.keys, &error));
	if (choose(choice, 2))
		query.sort_event = events->items[choose(choice, events->count)].id;
	query.calls.with_inlined = choose(choice, 2);
	if (!choose(choice, 4)) {
		query.from_ns = half_ns;
		query.baseline = (struct baseline_request){ BASELINE_WINDOW, 0, half_ns };
	} else if (fuzz->baseline) {
		query.baseline.kind = BASELINE_FILE;
	}
	if (view->format && strcmp(view->format, "pprof") == 0)
		query = query_for_saving(&query);
	if (!query_row_events(&query, events))
		return;

	struct snapshot *const snapshot = answer(fuzz, profile, &query, view->format);
	if (snapshot->rows.count && !query.wants_archive && !choose(choice, 4))
		follow(fuzz, profile, &query, &snapshot->rows.items[choose(choice, snapshot->rows.count)]);
	snapshot_destroy(snapshot);
}

void fuzz_ask(const struct fuzz *fuzz, struct profile *profile, uint32_t event, uint64_t choice)
{
	for (size_t i = 0; i < VIEWS_OF_INPUT; i++)
		show(fuzz, profile, event, &choice);
}

void fuzz_open(const struct fuzz *fuzz, const uint8_t *data, size_t size)
{
	uint64_t choice = hash_bytes(0, data, size);
	struct fuzz comparing = *fuzz;
	struct options options;
	struct error error = { 0 };

	options_init(&options, &fuzz->pmus);
	vector_push(&options.inputs, fuzz_save(fuzz, "input", data, size));
	options.has_count = !choose(&choice, 4);
	options.memory_bytes = choose(&choice, 4) ? 0 : 4 * KIB; /* so that small inputs are folded too */

	struct loaded_profile *const loaded = open_input(&options, true, fuzz->workers, &error);
	REQUIRE(loaded || *error.message);
	if (loaded && !choose(&choice, 8)) {
		int wakeup_fd;

		options.baseline = estrdup(*options.inputs.items);
		REQUIRE(wakeup_open(&wakeup_fd, &error));
		REQUIRE((comparing.baseline = open_baseline(&options, wakeup_fd, &error)));
		close(wakeup_fd);
	}
	if (loaded && loaded_source_choose_metrics(loaded, &options, &error))
		fuzz_ask(&comparing, &loaded->profile, loaded->archive->info.event, choice);
	while (workers_wait(fuzz->workers))
		continue;
	loaded_profile_destroy(comparing.baseline);
	loaded_profile_destroy(loaded);
	options_deinit(&options);
}
