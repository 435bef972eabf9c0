#include "src/opening.h"

#include <fcntl.h>

#include "src/playback.h"

enum {
	SLICES_OF_SCREEN = 128,
	SLICES_OF_SERIES = 4096
};

static struct playback_config config_for(const struct options *options, const char *path)
{
	return (struct playback_config){ .name = strcmp(path, "-") == 0 ? "standard input" : path,
		                         .search = &options->search,
		                         .memory_budget = options_memory_budget(options),
		                         .interval_ns = options->interval_ns,
		                         .most_slices = 1 };
}

static struct saved *open_path(const char *path, const struct playback_config *config, struct error *error)
{
	AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
	                                           : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	struct archive *archive = NULL;
	struct saved *saved = NULL;

	if (fd < 0)
		error_set(error, ERROR_SYSTEM, "%m");
	else if (isatty(fd))
		error_set(error, ERROR_SYSTEM, "it is a terminal");
	else if (playback_suits(fd))
		saved = playback_run(take_fd(&fd), config, error);
	else if ((archive = report_read_pprof(fd, error)))
		saved = saved_create(archive, config->name, config->workers, config->search);
	if (!saved)
		error_prefix(error, "cannot open %s: ", config->name);
	return saved;
}

struct saved *opening_input(const struct options *options, bool is_live, struct workers *workers, struct error *error)
{
	struct playback_config config = config_for(options, options->input);
	struct query query = options->query;

	query.calls.shape = options->format->calls;
	query.wants_archive = options->format->wants_archive;
	config.workers = workers;
	config.most_slices = options->has_count               ? SLICES_OF_SERIES
	                     : is_live || query.wants_archive ? SLICES_OF_SCREEN
	                                                      : 1;
	config.unasked_keys = is_live || options->annotate ? 0 : ~query_needed_keys(&query);

	struct saved *const saved = open_path(options->input, &config, error);
	if (saved && saved_is_recording(saved) && options->has_count)
		saved->archive->facts.interval_ns = options->interval_ns;
	return saved;
}

struct saved *opening_baseline(const struct options *options, int wakeup_fd, struct error *error)
{
	struct playback_config config = config_for(options, options->baseline);
	struct saved *const opened = (config.workers = workers_create(wakeup_fd, error))
	                                     ? open_path(options->baseline, &config, error)
	                                     : NULL;
	struct saved *const settled =
		opened && saved_is_recording(opened) ? playback_settle(opened, config.workers) : NULL;

	workers_destroy(config.workers);
	if (settled)
		saved_destroy(opened);
	return settled ? settled : opened;
}
