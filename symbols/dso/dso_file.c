#include "symbols/dso/dso_file.h"

void dso_file_destroy(struct dso_file *file)
{
	if (!file)
		return;
	located_file_close(&file->located);
	shared_search_release(file->search);
	free(file->path);
	free(file->data);
	free(file->no_lines);
	free(file);
}

/* A file has no stamp once the opener that held it has died. */
bool dso_file_open(struct dso_file *file)
{
	uint64_t stamp = locate_stamp(file->located.file);

	if (!stamp && file->open) {
		located_file_close(&file->located);
		file->open(file);
		stamp = locate_stamp(file->located.file);
	}
	if (file->located.file && stamp != file->located.stamp)
		file->error = stamp ? DSO_ERROR_CHANGED : dso_error_of_errno(errno, DSO_ERROR_NO_HELPER);
	return file->located.file && !file->error;
}

struct debug_search dso_file_search(const struct dso_file *file)
{
	return (struct debug_search){ file->path, &file->located, file->search->paths.symfs };
}

struct held_file *dso_file_find_debug(const struct dso_file *file, enum elf_feature feature)
{
	const struct debug_search search = dso_file_search(file);
	const struct elf_summary summary = parse_summary(file->located.file);

	return !summary.features || summary.features & feature ? NULL : locate_debug_file(&summary, feature, &search);
}
