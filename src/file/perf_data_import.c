#include "src/file/perf_data_import.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#include "events/perf_data/recording.h"
#include "src/profile/query_run.h"
#include "src/report/progress.h"

enum {
	FINEST_PART = 64, /* of an interval */
	FEWEST_SLICES = 16
};

struct playback {
	const struct perf_data_import_config *config;
	struct recording *recording;
	struct loaded_profile *saved;
	struct progress progress;
};

bool perf_data_import_suits(int fd)
{
	struct stat status;
	char start[8];
	int ends[2];
	ssize_t length = pread(fd, start, sizeof(start), 0);

	if (fstat(fd, &status) || S_ISDIR(status.st_mode))
		return true;
	if (S_ISSOCK(status.st_mode))
		length = recv(fd, start, sizeof(start), MSG_PEEK);
	if (S_ISFIFO(status.st_mode) && pipe2(ends, O_CLOEXEC) == 0) {
		length = tee(fd, ends[1], sizeof(start), 0) > 0 ? read(ends[0], start, sizeof(start)) : 0;
		close(ends[0]);
		close(ends[1]);
	}
	return length > 0 && perf_header_matches(start, (size_t)length);
}

static void describe_run(const struct playback *playback, struct archive *archive)
{
	const struct perf_header *const header = recording_header(playback->recording);
	AUTO_FREE char *target = easprintf("%s%s%s", playback->config->name, *header->sections.host ? " from " : "",
	                                   header->sections.host);

	archive->facts = (struct run_facts){
		.target = strings_intern(&archive->strings, target),
		.host = strings_intern(&archive->strings, header->sections.host),
		.step_ns = playback->config->most_slices > 1 ? MAX(playback->config->interval_ns / FINEST_PART, 1)
		                                             : NEVER / 2,
		.sees_kernel = true,
	};
	id_vector_assign(&archive->facts.sockets, &header->sections.sockets);
	metrics_add_builtins(&archive->metrics);
}

static void create_profile(struct playback *playback, struct archive *archive)
{
	const struct perf_header *const header = recording_header(playback->recording);
	const struct recorded_symbols recorded = {
		cursor_over(header->sections.symbols[0].items, header->sections.symbols[0].count),
		cursor_over(header->sections.symbols[1].items, header->sections.symbols[1].count),
		cursor_over(header->kallsyms.items, header->kallsyms.count)
	};
	struct utsname system = { 0 };

	uname(&system);

	const struct code_origin origin = {
		.may_be_this_host = !header->sections.is_simpleperf &&
		                    (!*header->sections.host || strcmp(header->sections.host, system.nodename) == 0),
		.has_this_release = strcmp(header->sections.host, system.nodename) == 0 &&
		                    strcmp(header->sections.release, system.release) == 0,
		.calendar_ns = MIN(recording_written_ns(playback->recording),
		                   header->sections.calendar_ns ? header->sections.calendar_ns : NEVER),
	};
	describe_run(playback, archive);
	playback->saved =
		loaded_profile_create(archive, &(struct load_config){ .name = playback->config->name,
	                                                              .workers = playback->config->workers,
	                                                              .search = playback->config->search,
	                                                              .recorded = &recorded,
	                                                              .origin = origin,
	                                                              .memory_budget = playback->config->memory_budget,
	                                                              .unasked_keys = playback->config->unasked_keys });
}

/* How long the recording is shows only as it goes, so its slices grow with it. Time is the first detail to go. */
static void fit_slices(struct playback *playback, struct span span)
{
	struct store *const store = &playback->saved->profile.store;
	struct grid grid = { store->config.grid.origin_ns ? store->config.grid.origin_ns : span.from_ns,
		             store->config.grid.step_ns };

	for (;; grid.step_ns *= 2) {
		const uint64_t slices = minus_or_zero(span.to_ns, grid.origin_ns) / grid.step_ns + 1;

		store_set_grid(store, grid);
		if (slices <= playback->config->most_slices &&
		    (slices <= FEWEST_SLICES || store_bytes(store) <= store->config.memory_budget / 2))
			break;
	}
}

static void take_ripe(struct playback *playback)
{
	static const struct retention all = { 0, NEVER, 0 };
	static const struct readings none;
	struct profile *const profile = &playback->saved->profile;
	const struct span span = recording_span(playback->recording);
	const struct grid *const grid = &profile->store.config.grid;

	fit_slices(playback, span);
	ingest_advance(&profile->ingest, recording_take(playback->recording, *grid));
	workers_finish(playback->config->workers);
	timeline_close(&profile->store.timeline,
	               minus_or_zero(span.to_ns, grid->origin_ns) / grid->step_ns * grid->step_ns, &none,
	               &(cpu_load_vector){ 0 });
	if (store_bytes(&profile->store) > profile->store.config.memory_budget)
		fit_slices(playback, span);
	profile_tidy(profile, &all, 1);
}

/* From its first sample to its last. */
static uint64_t length_of(const struct playback *playback)
{
	const struct profile *const profile = &playback->saved->profile;
	const uint64_t span_ns =
		minus_or_zero(recording_span(playback->recording).to_ns, profile->store.config.grid.origin_ns);

	return recording_has_times(playback->recording) && span_ns ? span_ns + 1 : MAX(SECOND, span_ns + 1);
}

static void tell_of_unproven(const struct profile *profile, notice_vector *notices)
{
	string_vector names = { 0 };

	dso_cache_list_unproven(profile->store.dsos, &names);
	if (names.count)
		notices_add(
			notices, NOTICE_RECORDING,
			"The recording has no build id for %s%s. The names are from --symfs, and are wrong if that is "
			"another build.",
			names.items[0], names.count > 1 ? " and other files" : "");
	string_vector_deinit(&names);
}

static void finish(struct playback *playback)
{
	static const struct readings none;
	const struct perf_header *const header = recording_header(playback->recording);
	struct profile *const profile = &playback->saved->profile;
	struct run_facts *const facts = &playback->saved->archive->facts;
	const uint64_t length_ns = length_of(playback), origin_ns = profile->store.config.grid.origin_ns;
	struct slice_stats all = { 0 };

	timeline_close(&profile->store.timeline, length_ns, &none, &(cpu_load_vector){ 0 });
	timeline_tidy(&profile->store.timeline, &(struct retention){ 0, NEVER, 0 }, 1);
	facts->step_ns = facts->interval_ns = MIN(profile->store.timeline.step_ns, length_ns);
	store_set_grid(&profile->store, (struct grid){ origin_ns, facts->step_ns });
	facts->began_ns = header->sections.calendar_ns
	                          ? header->sections.calendar_ns + (origin_ns - header->sections.clock_ns)
	                          : minus_or_zero(recording_written_ns(playback->recording), length_ns);
	vector_for_each(attr, &header->attrs)
		if (attr->attr.enable_on_exec)
			store_set_whole_run(&profile->store, length_ns);
	recording_add_notices(playback->recording, &facts->notices);
	vector_for_each(slice, &profile->store.timeline.slices)
		slice_stats_add(&all, &slice->stats);
	for (uint32_t id = (uint32_t)all.events.count; id--;)
		facts->event = all.events.items[id].samples ? id : facts->event;
	slice_stats_deinit(&all);
	do
		progress_show(&playback->progress, "Reading names for", playback->config->name, 0, 0);
	while (workers_wait(playback->config->workers));
	tell_of_unproven(profile, &facts->notices);
}

static void ignore(int signal)
{
	(void)signal;
}

/* Ctrl-C ends the perf at the other end of a pipe, and what it has recorded is then shown. A second one ends ptop. */
static void read_all(struct playback *playback)
{
	const struct sigaction once = { .sa_handler = ignore, .sa_flags = (int)(SA_RESETHAND | SA_RESTART) };
	struct sigaction before;
	uint64_t size;

	recording_progress(playback->recording, &size);
	sigaction(SIGINT, size ? NULL : &once, &before);
	while (recording_read(playback->recording)) {
		const uint64_t done = recording_progress(playback->recording, &size);

		take_ripe(playback);
		progress_show(&playback->progress, "Reading", playback->config->name, done, size);
	}
	sigaction(SIGINT, &before, NULL);
}

struct loaded_profile *perf_data_import_run(int fd, const struct perf_data_import_config *config, struct error *error)
{
	struct archive *const archive = ecalloc(1, sizeof(*archive));
	struct playback playback = { config,
		                     recording_open(fd, &config->parts, MAX(config->memory_budget / 2, 4 * MIB),
		                                    &archive->events, error),
		                     NULL, progress_begin() };

	if (!playback.recording) {
		archive_destroy(archive);
		return NULL;
	}
	create_profile(&playback, archive);
	read_all(&playback);
	finish(&playback);
	progress_end(&playback.progress);
	recording_close(playback.recording);
	return playback.saved;
}

struct loaded_profile *perf_data_import_settle(struct loaded_profile *recorded, struct workers *workers)
{
	const struct run_facts *const facts = &recorded->archive->facts;
	const struct query query = query_for_saving(&(struct query){ .event = facts->event });
	struct snapshot *const snapshot =
		query_run_and_wait(&recorded->profile, NULL, &query, (struct span){ 0, NEVER }, workers);
	struct archive *const archive = snapshot->archive;

	snapshot->target = facts->target;
	snapshot_finish_archive(snapshot, facts->host, facts->interval_ns);
	snapshot->archive = NULL;
	snapshot_destroy(snapshot);
	return loaded_profile_create(archive, &(struct load_config){ .name = recorded->name,
	                                                             .search = &(struct search_paths){ .symfs = "" } });
}
