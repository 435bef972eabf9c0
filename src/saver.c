#include "src/saver.h"

#include <fcntl.h>

#include "src/base/thread.h"
#include "src/replace.h"

enum {
	MAX_FILES = 9999,
	NAME_SIZE = 32
};

/* Files are created under names that did not exist, so that nothing is overwritten and no link is followed. */
static void choose_name(const char *ending, char name[NAME_SIZE])
{
	int32_t number = 1;

	do
		snprintf(name, NAME_SIZE, "ptop-%d.%s", number, ending);
	while (faccessat(AT_FDCWD, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0 && number++ < MAX_FILES);
}

static void save_profile(struct saver *saver)
{
	const struct output_format *format;
	struct error error;
	char name[NAME_SIZE];

	choose_name("pb.gz", name);
	if (report_find_format("pprof", &format, &error) &&
	    replace_write(name, true, format, saver->current.snapshot, &error))
		snprintf(saver->message, sizeof(saver->message), "Saved the profile to %s. Open it with: %s -i %s",
		         name, OWN_NAME, name);
	else
		snprintf(saver->message, sizeof(saver->message), "Not saved: %.1000s", error.message);
}

static void save_view(struct saver *saver)
{
	char name[NAME_SIZE];

	choose_name("txt", name);

	FILE *const file = fopen(name, "wxe");
	if (file && ((fputs(saver->current.text, file) < 0) | fclose(file)) == 0)
		snprintf(saver->message, sizeof(saver->message), "Wrote this view to %s", name);
	else
		snprintf(saver->message, sizeof(saver->message), "Cannot write %s: %m", name);
}

static void *run(void *argument)
{
	struct saver *const saver = argument;

	(saver->current.snapshot ? save_profile : save_view)(saver);
	atomic_store(&saver->is_done, true);
	wakeup_signal(saver->wakeup_fd);
	return NULL;
}

static void start_next(struct saver *saver)
{
	struct error ignored;

	if (saver->is_busy || !saver->waiting.count)
		return;
	saver->current = saver->waiting.items[0];
	vector_splice(&saver->waiting, 0, 1, NULL, 0);
	if (!saver->waiting.count)
		vector_deinit(&saver->waiting);
	saver->is_busy = true;
	saver->has_thread = thread_start(&saver->thread, "ptop-saver", 0, run, saver, &ignored);
	if (!saver->has_thread)
		run(saver);
}

void saver_add(struct saver *saver, struct save save)
{
	vector_for_each(waiting, &saver->waiting) {
		if (waiting->snapshot && save.snapshot) {
			snapshot_destroy(waiting->snapshot);
			*waiting = save;
			return;
		}
	}
	vector_push(&saver->waiting, save);
	start_next(saver);
}

char *saver_finish(struct saver *saver)
{
	if (!atomic_exchange(&saver->is_done, false))
		return NULL;
	if (saver->has_thread)
		pthread_join(saver->thread, NULL);
	snapshot_destroy(saver->current.snapshot);
	free(saver->current.text);
	saver->is_busy = false;

	char *const message = estrdup(saver->message);
	start_next(saver);
	return message;
}
