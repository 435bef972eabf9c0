#include "src/file/perf_data_import.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#include "events/perf_data/recording.h"
#include "src/profile/query_run.h"
#include "src/report/progress.h"

enum {
	MAX_SLICES_PER_INTERVAL = 64,
	MIN_SLICES = 16
};

struct import {
	const struct perf_data_import_config *config;
	struct recording *recording;
	struct loaded_profile *loaded;
	struct progress progress;
};

bool perf_data_import_accepts(int fd)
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

static void describe_run(const struct import *import, struct archive *archive)
{
	const struct perf_header *const header = recording_header(import->recording);
	AUTO_FREE char *target = easprintf("%s%s%s", import->config->name, *header->sections.host ? " from " : "",
	                                   header->sections.host);

	archive->info = (struct run_info){
		.target = strings_intern(&archive->strings, target),
		.host = strings_intern(&archive->strings, header->sections.host),
		.step_ns = import->config->max_slices > 1
		                   ? MAX(import->config->interval_ns / MAX_SLICES_PER_INTERVAL, 1)
		                   : NEVER / 2,
		.sees_kernel = true,
	};
	id_vector_assign(&archive->info.sockets, &header->sections.sockets);
	metrics_add_builtins(&archive->metrics);
}

static void create_profile(struct import *import, struct archive *archive)
{
	const struct perf_header *const header = recording_header(import->recording);
	AUTO_FREE char *kcore_path = easprintf("%s/kcore_dir/kcore", import->config->name);
	const struct recorded_symbols recorded = {
		cursor_over(header->sections.symbols[0].items, header->sections.symbols[0].count),
		cursor_over(header->sections.symbols[1].items, header->sections.symbols[1].count),
		cursor_over(header->kallsyms.items, header->kallsyms.count), kcore_path
	};
	struct utsname system = { 0 };

	uname(&system);

	const struct code_origin origin = {
		.may_be_this_host = !header->sections.is_simpleperf &&
		                    (!*header->sections.host || strcmp(header->sections.host, system.nodename) == 0),
		.has_this_release = strcmp(header->sections.host, system.nodename) == 0 &&
		                    strcmp(header->sections.release, system.release) == 0,
		.calendar_ns = MIN(recording_written_ns(import->recording),
		                   header->sections.calendar_ns ? header->sections.calendar_ns : NEVER),
	};
	describe_run(import, archive);
	import->loaded =
		loaded_profile_create(archive, &(struct load_config){ .name = import->config->name,
	                                                              .workers = import->config->workers,
	                                                              .search = import->config->search,
	                                                              .recorded = &recorded,
	                                                              .trace = recording_trace(import->recording),
	                                                              .origin = origin,
	                                                              .memory_budget = import->config->memory_budget,
	                                                              .unasked_keys = import->config->unasked_keys });
}

/*
 * The recording's length is not known in advance, so slices grow as it is read. They also grow when memory is short,
 * because time resolution is the first detail to give up.
 */
static void fit_slices(struct import *import, struct span span)
{
	struct store *const store = &import->loaded->profile.store;
	struct grid grid = { store->config.grid.origin_ns ? store->config.grid.origin_ns : span.from_ns,
		             store->config.grid.step_ns };

	for (;; grid.step_ns *= 2) {
		const uint64_t slices = minus_or_zero(span.to_ns, grid.origin_ns) / grid.step_ns + 1;

		store_set_grid(store, grid);
		if (slices <= import->config->max_slices &&
		    (slices <= MIN_SLICES || store_bytes(store) <= store->config.memory_budget / 2))
			break;
	}
}

static void ingest_available(struct import *import)
{
	static const struct retention all = { 0, NEVER, 0 };
	static const struct readings none;
	struct profile *const profile = &import->loaded->profile;
	const struct span span = recording_span(import->recording);
	const struct grid *const grid = &profile->store.config.grid;

	fit_slices(import, span);
	ingest_advance(&profile->ingest, recording_take(import->recording, *grid));
	workers_finish(import->config->workers);
	timeline_close(&profile->store.timeline,
	               minus_or_zero(span.to_ns, grid->origin_ns) / grid->step_ns * grid->step_ns, &none,
	               &(cpu_load_vector){ 0 });
	if (store_bytes(&profile->store) > profile->store.config.memory_budget)
		fit_slices(import, span);
	profile_tidy(profile, &all, 1);
}

/* Returns the time from the recording's first sample to its last. */
static uint64_t length_of(const struct import *import)
{
	const struct profile *const profile = &import->loaded->profile;
	const uint64_t span_ns =
		minus_or_zero(recording_span(import->recording).to_ns, profile->store.config.grid.origin_ns);

	return recording_has_times(import->recording) && span_ns ? span_ns + 1 : MAX(SECOND, span_ns + 1);
}

static void add_unproven_notice(const struct profile *profile, notice_vector *notices)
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

static void finish(struct import *import)
{
	static const struct readings none;
	const struct perf_header *const header = recording_header(import->recording);
	struct profile *const profile = &import->loaded->profile;
	struct run_info *const facts = &import->loaded->archive->info;
	const uint64_t length_ns = length_of(import), origin_ns = profile->store.config.grid.origin_ns;
	const struct event *const traced = events_find_traced(profile->store.config.events, SAMPLE_ATTR_NONE);
	struct slice_stats all = { 0 };

	timeline_close(&profile->store.timeline, length_ns, &none, &(cpu_load_vector){ 0 });
	timeline_tidy(&profile->store.timeline, &(struct retention){ 0, NEVER, 0 }, 1);
	facts->step_ns = facts->interval_ns = MIN(profile->store.timeline.step_ns, length_ns);
	store_set_grid(&profile->store, (struct grid){ origin_ns, facts->step_ns });
	facts->began_is_guess = !header->sections.calendar_ns;
	facts->began_ns = header->sections.calendar_ns
	                          ? header->sections.calendar_ns + (origin_ns - header->sections.clock_ns)
	                          : minus_or_zero(recording_written_ns(import->recording), length_ns);
	vector_for_each(attr, &header->attrs)
		if (attr->attr.enable_on_exec)
			store_set_whole_run(&profile->store, length_ns);
	recording_add_notices(import->recording, &facts->notices);
	vector_for_each(slice, &profile->store.timeline.slices)
		slice_stats_add(&all, &slice->stats);
	for (uint32_t id = (uint32_t)all.events.count; id--;)
		facts->event = all.events.items[id].samples ? id : facts->event;
	if (traced && slice_stats_of(&all, traced->id).total)
		facts->event = traced->id;
	slice_stats_deinit(&all);
	do
		progress_show(&import->progress, "Reading names for", import->config->name, 0, 0);
	while (workers_wait(import->config->workers));
	add_unproven_notice(profile, &facts->notices);
}

static void ignore(int signal)
{
	(void)signal;
}

/* Ctrl-C ends the perf that writes to the pipe, and ptop shows what was recorded. A second Ctrl-C ends ptop. */
static void read_all(struct import *import)
{
	const struct sigaction once = { .sa_handler = ignore, .sa_flags = (int)(SA_RESETHAND | SA_RESTART) };
	struct sigaction before;
	uint64_t size;

	recording_progress(import->recording, &size);
	sigaction(SIGINT, size ? NULL : &once, &before);
	while (recording_read(import->recording)) {
		const uint64_t done = recording_progress(import->recording, &size);

		ingest_available(import);
		progress_show(&import->progress, "Reading", import->config->name, done, size);
	}
	sigaction(SIGINT, &before, NULL);
}

struct loaded_profile *perf_data_import_run(int fd, const struct perf_data_import_config *config, struct error *error)
{
	struct archive *const archive = ecalloc(1, sizeof(*archive));
	struct import import = { config,
		                 recording_open(fd, &config->parts, MAX(config->memory_budget / 2, 4 * MIB),
		                                &archive->events, error),
		                 NULL, progress_begin() };

	if (!import.recording) {
		archive_destroy(archive);
		return NULL;
	}
	create_profile(&import, archive);
	read_all(&import);
	finish(&import);
	progress_end(&import.progress);
	recording_close(import.recording);
	return import.loaded;
}

struct loaded_profile *perf_data_import_to_baseline(struct loaded_profile *recorded, struct workers *workers)
{
	const struct run_info *const facts = &recorded->archive->info;
	const struct query query = query_for_saving(&(struct query){ .sort_event = facts->event });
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
