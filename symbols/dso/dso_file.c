#include "symbols/dso/dso_file.h"

#include "symbols/elf/elf_file.h"

void dso_file_destroy(struct dso_file *file)
{
	if (!file)
		return;
	close_fd(&file->located.fd);
	close_fd(&file->located.root_fd);
	free(file->path);
	free(file->data);
	free(file->no_lines);
	free(file);
}

Elf *dso_file_open(struct dso_file *file)
{
	if (file->located.fd < 0 && file->open)
		file->open(file);
	if (file->located.fd >= 0 && locate_stamp(file->located.fd) != file->located.stamp)
		file->error = DSO_ERROR_CHANGED;
	return file->error ? NULL : elf_file_open(file->located.fd);
}

struct debug_search dso_file_search(const struct dso_file *file, bool (*is_useful)(Elf *candidate))
{
	return (struct debug_search){ file->path, &file->located, file->search.symfs, is_useful };
}

int dso_file_find_symtab(const struct dso_file *file, Elf *elf)
{
	const struct debug_search search = dso_file_search(file, elf_file_has_symtab);

	return elf_file_has_symtab(elf) ? -1 : locate_debug_file(elf, &search);
}
