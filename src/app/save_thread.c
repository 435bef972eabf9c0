#include "src/app/save_thread.h"

#include <fcntl.h>

#include "src/app/atomic_file.h"
#include "src/base/thread.h"
#include "src/report/output_format.h"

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

static void save_profile(struct save_thread *save_thread)
{
	const struct output_format *format;
	struct error error;
	char name[NAME_SIZE];

	choose_name("pb.gz", name);
	if (output_format_find("pprof", &format, &error) &&
	    atomic_file_write(name, true, format, save_thread->current.snapshot, &error))
		snprintf(save_thread->message, sizeof(save_thread->message),
		         "Saved the profile to %s. Open it with: %s -i %s", name, OWN_NAME, name);
	else
		snprintf(save_thread->message, sizeof(save_thread->message), "Not saved: %.1000s", error.message);
}

static void save_view(struct save_thread *save_thread)
{
	char name[NAME_SIZE];

	choose_name("txt", name);

	FILE *const file = fopen(name, "wxe");
	if (file && ((fputs(save_thread->current.text, file) < 0) | fclose(file)) == 0)
		snprintf(save_thread->message, sizeof(save_thread->message), "Wrote this view to %s", name);
	else
		snprintf(save_thread->message, sizeof(save_thread->message), "Cannot write %s: %m", name);
}

static void *run(void *argument)
{
	struct save_thread *const save_thread = argument;

	(save_thread->current.snapshot ? save_profile : save_view)(save_thread);
	atomic_store(&save_thread->is_done, true);
	wakeup_signal(save_thread->wakeup_fd);
	return NULL;
}

static void start_next(struct save_thread *save_thread)
{
	struct error ignored;

	if (save_thread->is_busy || !save_thread->waiting.count)
		return;
	save_thread->current = save_thread->waiting.items[0];
	vector_splice(&save_thread->waiting, 0, 1, NULL, 0);
	if (!save_thread->waiting.count)
		vector_deinit(&save_thread->waiting);
	save_thread->is_busy = true;
	save_thread->has_thread = thread_start(&save_thread->thread, "ptop-saver", 0, run, save_thread, &ignored);
	if (!save_thread->has_thread)
		run(save_thread);
}

void save_thread_add(struct save_thread *save_thread, struct save save)
{
	vector_for_each(waiting, &save_thread->waiting) {
		if (waiting->snapshot && save.snapshot) {
			snapshot_destroy(waiting->snapshot);
			*waiting = save;
			return;
		}
	}
	vector_push(&save_thread->waiting, save);
	start_next(save_thread);
}

char *save_thread_finish(struct save_thread *save_thread)
{
	if (!atomic_exchange(&save_thread->is_done, false))
		return NULL;
	if (save_thread->has_thread)
		pthread_join(save_thread->thread, NULL);
	snapshot_destroy(save_thread->current.snapshot);
	free(save_thread->current.text);
	save_thread->is_busy = false;

	char *const message = estrdup(save_thread->message);
	start_next(save_thread);
	return message;
}
