#include "src/file/open.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "src/file/extract.h"
#include "src/file/folded_read.h"
#include "src/file/perf_data_import.h"
#include "src/file/pprof/read.h"

enum {
	SLICES_OF_SCREEN = 128,
	SLICES_OF_SERIES = 4096
};

static struct perf_data_import_config config_for(const struct options *options, const char *path)
{
	return (struct perf_data_import_config){ .name = strcmp(path, "-") == 0 ? "standard input" : path,
		                                 .search = &options->search,
		                                 .memory_budget = options_memory_budget(options),
		                                 .interval_ns = options->interval_ns,
		                                 .max_slices = 1 };
}

static struct loaded_profile *open_archive(struct archive *archive, const struct perf_data_import_config *config)
{
	return archive ? loaded_profile_create(archive, &(struct load_config){ .name = config->name,
	                                                                       .workers = config->workers,
	                                                                       .search = config->search })
	               : NULL;
}

static struct archive *read_folded(int fd, struct error *error)
{
	AUTO_FCLOSE FILE *in = lseek(fd, 0, SEEK_SET) ? NULL : fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "r");

	if (!in)
		error_set(error, ERROR_SYSTEM, "%m");
	return in ? folded_read(in, error) : NULL;
}

/* On entry, `error` says why the file is not valid pprof. That message stays unless a better one is known. */
static struct loaded_profile *open_extracted(int fd, struct extracted *found,
                                             const struct perf_data_import_config *config, struct error *error)
{
	struct perf_data_import_config with_parts = *config;

	with_parts.parts = found->parts;
	if (found->type.kind == FILE_TYPE_FOLDED)
		return open_archive(read_folded(found->is_plain ? fd : found->fd, error), config);
	if (found->type.refusal)
		error_set(error, ERROR_SYSTEM, "%s%s%s", found->name, *found->name ? ": " : "", found->type.refusal);
	if (found->fd < 0)
		return NULL;
	return found->type.kind == FILE_TYPE_PERF ? perf_data_import_run(take_fd(&found->fd), &with_parts, error)
	                                          : open_archive(pprof_read(found->fd, PPROF_ALL, error), config);
}

static struct loaded_profile *open_other(int fd, const struct perf_data_import_config *config, struct error *error)
{
	struct extracted found;
	struct loaded_profile *const loaded =
		extract_profile(fd, &found, error) ? open_extracted(fd, &found, config, error) : NULL;

	extracted_deinit(&found);
	return loaded;
}

/* Opens any input but a plain perf.data. The input may have to be read twice, so a pipe is copied first. */
static struct loaded_profile *open_profile(int given, const struct perf_data_import_config *config, struct error *error)
{
	struct stat status;
	const bool is_file = fstat(given, &status) == 0 && S_ISREG(status.st_mode);
	AUTO_CLOSE int copy = is_file ? -1 : extract_copy(given, error);
	const int fd = is_file ? given : copy;

	if (fd < 0)
		return NULL;

	struct loaded_profile *const loaded = open_archive(pprof_read(fd, PPROF_ALL, error), config);
	return loaded ? loaded : open_other(fd, config, error);
}

static struct loaded_profile *open_path(const char *path, const struct perf_data_import_config *config,
                                        struct error *error)
{
	AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
	                                           : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	struct loaded_profile *loaded = NULL;

	if (fd < 0)
		error_set(error, ERROR_SYSTEM, "%m");
	else if (isatty(fd))
		error_set(error, ERROR_SYSTEM, "it is a terminal");
	else
		loaded = perf_data_import_accepts(fd) ? perf_data_import_run(take_fd(&fd), config, error)
		                                      : open_profile(fd, config, error);
	if (!loaded)
		error_prefix(error, "cannot open %s: ", config->name);
	return loaded;
}

struct loaded_profile *open_input(const struct options *options, bool is_interactive, struct workers *workers,
                                  struct error *error)
{
	struct perf_data_import_config config = config_for(options, *options->inputs.items);
	struct query query = options->query;

	query.calls.shape = options->format->calls;
	query.wants_archive = options->format->wants_archive;
	config.workers = workers;
	config.max_slices = options->has_count || options_have_range(options) ? SLICES_OF_SERIES
	                    : is_interactive || query.wants_archive           ? SLICES_OF_SCREEN
	                                                                      : 1;
	config.unasked_keys = is_interactive || options->annotate ? 0 : ~query_needed_keys(&query);

	struct loaded_profile *const loaded = open_path(*options->inputs.items, &config, error);
	if (loaded && loaded_profile_is_recording(loaded) && options->has_count)
		loaded->archive->info.interval_ns = options->interval_ns;
	return loaded;
}

struct loaded_profile *open_baseline(const struct options *options, int wakeup_fd, struct error *error)
{
	struct perf_data_import_config config = config_for(options, options->baseline);
	struct loaded_profile *const opened = (config.workers = workers_create(wakeup_fd, error))
	                                              ? open_path(options->baseline, &config, error)
	                                              : NULL;
	struct loaded_profile *const baseline = opened && loaded_profile_is_recording(opened)
	                                                ? perf_data_import_to_baseline(opened, config.workers)
	                                                : NULL;

	workers_destroy(config.workers);
	if (baseline)
		loaded_profile_destroy(opened);
	return baseline ? baseline : opened;
}
