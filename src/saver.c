#include "src/saver.h"

#include <fcntl.h>

#include "src/base/thread.h"
#include "src/replace.h"

enum {
	MAX_FILES = 9999
};

/* To a file that did not exist, so that nothing is overwritten and no link is followed. */
static void *save(void *argument)
{
	struct saver *const saver = argument;
	const struct format *format;
	struct error error;
	char name[32];
	int32_t number = 1;

	do
		snprintf(name, sizeof(name), "ptop-%d.pb.gz", number);
	while (faccessat(AT_FDCWD, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0 && number++ < MAX_FILES);
	if (report_find_format("pprof", &format, &error) && replace_write(name, true, format, saver->snapshot, &error))
		snprintf(saver->message, sizeof(saver->message), "Saved the profile to %s. Open it with: %s -i %s",
		         name, OWN_NAME, name);
	else
		snprintf(saver->message, sizeof(saver->message), "Not saved: %.1000s", error.message);
	atomic_store(&saver->is_done, true);
	wakeup_signal(saver->wakeup_fd);
	return NULL;
}

void saver_start(struct saver *saver, struct snapshot *snapshot)
{
	struct error error;

	saver_finish(saver, true);
	saver->snapshot = snapshot;
	saver->has_thread = thread_start(&saver->thread, "ptop-saver", 0, save, saver, &error);
	if (!saver->has_thread)
		save(saver);
}

const char *saver_finish(struct saver *saver, bool waits)
{
	if (!saver->snapshot || !(waits || atomic_load(&saver->is_done)))
		return NULL;
	if (saver->has_thread)
		pthread_join(saver->thread, NULL);
	snapshot_destroy(saver->snapshot);
	saver->snapshot = NULL;
	atomic_store(&saver->is_done, false);
	return saver->message;
}
