#include "symbols/dwarf/dwo.h"

#include <dwarf.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "symbols/dwarf/dwp.h"
#include "symbols/elf/elf_file.h"

/* Reads an attribute of the unit itself, as dwarf_attr_integrate would open its .dwo file. */
static const char *own_string_attribute(Dwarf_Die *unit, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(unit, name, &attribute));
}

const char *dwo_name(Dwarf_Die *unit)
{
	const char *const name = own_string_attribute(unit, DW_AT_dwo_name);

	return name ? name : own_string_attribute(unit, DW_AT_GNU_dwo_name);
}

/* Looks for the .dwo file beside the program, and then where it was built. */
static int open_file(Dwarf_Die *unit, const char *name, const struct debug_finder *finder)
{
	const char *const built_in = own_string_attribute(unit, DW_AT_comp_dir), *const slash =
											 strrchr(finder->path, '/');
	const int length = slash ? (int)(slash - finder->path) : 0;
	AUTO_FREE char *beside = easprintf("%.*s/%s", *name == '/' ? 0 : length, finder->path, name);
	AUTO_FREE char *as_built = built_in && *built_in == '/' ? easprintf("%s/%s", built_in, name)
	                                                        : easprintf("%.*s/%s/%s", length, finder->path,
	                                                                    built_in ? built_in : "", name);
	const int fd = finder->open_path(finder->context, beside);

	return fd >= 0 ? fd : finder->open_path(finder->context, as_built);
}

/* Copies the file into memory. One with a .gnu_debugaltlink is refused, as libdw would follow that link. */
static int copy_file(int fd)
{
	struct stat status;
	AUTO_CLOSE int copy = fstat(fd, &status) || (uint64_t)status.st_size > MAX_SPLIT_FILE_BYTES
	                              ? -1
	                              : memfd_create("dwo", MFD_CLOEXEC);

	if (copy < 0 || sendfile(copy, fd, &(off_t){ 0 }, (size_t)status.st_size) != status.st_size)
		return -1;

	AUTO_ELF Elf *elf = elf_file_open(copy);
	return elf && !elf_file_section(elf, ".gnu_debugaltlink") ? take_fd(&copy) : -1;
}

/* The package is the program's path plus ".dwp". */
static int copy_from_package(struct debug_file *file, Dwarf_Die *unit, const struct debug_finder *finder)
{
	uint64_t id = 0;

	if (!file->has_searched_package) {
		AUTO_FREE char *path = easprintf("%s.dwp", finder->path);
		AUTO_CLOSE int fd = finder->open_path(finder->context, path);

		file->package = fd < 0 ? NULL : debug_file_open_package(fd);
		file->has_searched_package = true;
	}
	return file->package && dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0
	               ? dwp_extract(file->package, id)
	               : -1;
}

/*
 * libdw cannot be handed a file, so for one call the unit's name is overwritten with the path of the copy. That is
 * descriptor 0, which is what any open returns in the sandbox.
 */
bool dwo_open(struct debug_file *file, Dwarf_Die *unit, const struct debug_finder *finder, Dwarf_Die *full)
{
	const char *const name = dwo_name(unit);
	char *const string = debug_file_find_string(file, name);
	char original[STRING_SLACK];

	if (!string)
		return false;

	AUTO_CLOSE int copy = copy_from_package(file, unit, finder);
	AUTO_CLOSE int fd = copy < 0 ? open_file(unit, name, finder) : -1;

	copy = fd < 0 ? copy : copy_file(fd);

	AUTO_CLOSE int input = dup(STDIN_FILENO);
	memcpy(original, string, sizeof(original));
	snprintf(string, sizeof(original), "/proc/self/fd/%d", copy < 0 ? copy : dup2(copy, STDIN_FILENO));

	/* This is called even without a copy, so that libdw records the failure and never searches by itself. */
	const bool is_open = dwarf_cu_info(unit->cu, NULL, NULL, NULL, full, NULL, NULL, NULL) == 0 && full->addr;
	memcpy(string, original, sizeof(original));
	dup2(input, STDIN_FILENO);
	return is_open;
}
