#include "events/replaced.h"

#include <sys/stat.h>

#include "src/base/clock.h"
#include "src/base/hash.h"

struct file_status {
	uint64_t path_hash;
	uint64_t device, inode, changed_ns, modified_ns; /* all 0 if it is not there */
};

void replacements_init(struct replacements *replacements, uint64_t written_ns, uint64_t last_sample_ns)
{
	*replacements = (struct replacements){ .written_ns = written_ns, .last_sample_ns = last_sample_ns };
	map_init(&replacements->files, sizeof(uint64_t), sizeof(struct file_status));
}

void replacements_deinit(struct replacements *replacements)
{
	map_deinit(&replacements->files);
}

bool replacements_have(struct replacements *replacements, const struct change *change)
{
	const struct file_identity *const mapped = &change->map.file;
	struct stat status;
	bool added;
	struct file_status *const file =
		map_insert(&replacements->files, &(uint64_t){ hash_string(0, change->name) }, &added);

	if (added && *change->name == '/' && stat(change->name, &status) == 0)
		*file = (struct file_status){ file->path_hash, status.st_dev, status.st_ino,
			                      timespec_ns(status.st_ctim), timespec_ns(status.st_mtim) };
	if (!mapped->inode || file->device != mapped->device || file->changed_ns > replacements->written_ns)
		return false;

	/* The recording was written after its last sample, so the mapping was made no later than this. */
	const uint64_t mapped_ns =
		minus_or_zero(replacements->written_ns, minus_or_zero(replacements->last_sample_ns, change->time_ns));
	return file->inode != mapped->inode ||
	       (change->time_ns && MIN(file->modified_ns, file->changed_ns) > mapped_ns);
}
