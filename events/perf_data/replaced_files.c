#include "events/perf_data/replaced_files.h"

#include <sys/stat.h>

#include "src/base/clock.h"
#include "src/base/hash.h"

struct file_status {
	uint64_t path_hash;
	uint64_t device, inode, changed_ns, modified_ns; /* all 0 if the file does not exist */
};

void replaced_files_init(struct replaced_files *replaced_files, uint64_t written_ns, uint64_t last_sample_ns)
{
	*replaced_files = (struct replaced_files){ .written_ns = written_ns, .last_sample_ns = last_sample_ns };
	map_init(&replaced_files->files, sizeof(uint64_t), sizeof(struct file_status));
}

void replaced_files_deinit(struct replaced_files *replaced_files)
{
	map_deinit(&replaced_files->files);
}

bool replaced_files_have(struct replaced_files *replaced_files, const struct sideband_record *sideband)
{
	const struct file_identity *const mapped = &sideband->map.file;
	struct stat status;
	bool added;
	struct file_status *const file =
		map_insert(&replaced_files->files, &(uint64_t){ hash_string(0, sideband->name) }, &added);

	if (added && *sideband->name == '/' && stat(sideband->name, &status) == 0)
		*file = (struct file_status){ file->path_hash, status.st_dev, status.st_ino,
			                      timespec_ns(status.st_ctim), timespec_ns(status.st_mtim) };
	if (!mapped->inode || file->device != mapped->device || file->changed_ns > replaced_files->written_ns)
		return false;

	/* The recording was written after its last sample, so the mapping was made no later than this. */
	const uint64_t mapped_ns = minus_or_zero(replaced_files->written_ns,
	                                         minus_or_zero(replaced_files->last_sample_ns, sideband->time_ns));
	return file->inode != mapped->inode ||
	       (sideband->time_ns && MIN(file->modified_ns, file->changed_ns) > mapped_ns);
}
