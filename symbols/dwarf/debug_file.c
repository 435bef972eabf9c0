#include "symbols/dwarf/debug_file.h"

#include "src/base/text.h"
#include "symbols/elf/decompress.h"
#include "symbols/elf/elf_file.h"
#include <sys/mman.h>

/*
 * Hides a section from libdw, which reads every section that it knows unless it has no contents. Only the header in
 * memory changes.
 */
static void hide(Elf_Scn *section, GElf_Shdr *header)
{
	header->sh_type = SHT_NOBITS;
	gelf_update_shdr(section, header);
}

static bool is_needless(const char *name)
{
	static const char *const parts[] = { "debug_loc",   "debug_mac",     "debug_pub",   "debug_types",
		                             "debug_frame", "debug_aranges", "debugaltlink" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strstr(name, parts[i]))
			return true;
	return false;
}

static bool is_not_frames(const char *name)
{
	return !strstr(name, "debug_frame");
}

/* libdw would read past the end of a last string without a NUL. */
static void terminate_strings(struct debug_file *file, Elf_Scn *section, Elf_Data *data)
{
	/* A larger section is not worth a copy for the slack after its last string. */
	if (data->d_size < MIB || ((const char *)data->d_buf)[data->d_size - 1]) {
		char *const bytes = memcpy(ecalloc(data->d_size + STRING_SLACK, 1), data->d_buf, data->d_size - 1);

		decompress_replace_contents(section, bytes, data->d_size);
		vector_push(&file->buffers, bytes);
	}
	vector_push(&file->strings, data);
}

/* The mapping of a file is private, so this changes nothing outside the process. */
static char *make_writable(char *string)
{
	const size_t within_page = (uintptr_t)string % (size_t)getpagesize();

	return mprotect(string - within_page, within_page + STRING_SLACK, PROT_READ | PROT_WRITE) ? NULL : string;
}

/* If the file could not be mapped, every section is read now, as libdw gets no descriptor. */
static void read_section(struct debug_file *file, Elf_Scn *section, const char *name)
{
	Elf_Data *const data = elf_getdata(section, NULL);

	if (data && data->d_buf && data->d_size && text_starts_with(name, ".debug") && strstr(name, "_str") &&
	    !strstr(name, "_offsets"))
		terminate_strings(file, section, data);
}

char *debug_file_find_string(const struct debug_file *file, const char *string)
{
	vector_for_each(data, &file->strings) {
		const uintptr_t offset = (uintptr_t)string - (uintptr_t)(*data)->d_buf;

		if (offset < (*data)->d_size - ((*data)->d_size < MIB ? 0 : STRING_SLACK))
			return make_writable((char *)(*data)->d_buf + offset);
	}
	return NULL;
}

static void prepare_sections(struct debug_file *file, bool (*is_unwanted)(const char *name))
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *const name =
			gelf_getshdr(section, &header) ? elf_strptr(file->elf, names, header.sh_name) : NULL;

		if (!name || !strstr(name, "debug"))
			continue;
		if (is_unwanted(name) || header.sh_size > MAX_DEBUG_SECTION_BYTES) {
			hide(section, &header);
		} else if (header.sh_flags & SHF_COMPRESSED) {
			vector_push(&file->buffers,
			            decompress_section(section, (size_t)MIN(MAX_DEBUG_SECTION_BYTES, SIZE_MAX)));
			if (gelf_getshdr(section, &header) && header.sh_flags & SHF_COMPRESSED)
				hide(section, &header);
		}
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS)
			read_section(file, section, name);
	}
}

/* Opens the file that dwz shares. The section .gnu_debugaltlink has its path, and then its build id. */
static int locate_shared(Elf *elf, const struct debug_finder *finder)
{
	Elf_Scn *const section = elf_file_section(elf, ".gnu_debugaltlink");
	GElf_Shdr header;
	const Elf_Data *const data =
		gelf_getshdr(section, &header) && header.sh_size < 8 * KIB ? elf_getdata(section, NULL) : NULL;
	const size_t length = data && data->d_buf ? strnlen(data->d_buf, data->d_size) : 0;
	struct build_id id = { 0 };

	if (!length || length == data->d_size || data->d_size - length - 1 > MAX_BUILD_ID)
		return -1;
	id.size = (uint32_t)(data->d_size - length - 1);
	memcpy(id.bytes, (const char *)data->d_buf + length + 1, id.size);
	return finder->open_shared(finder->context, &id, data->d_buf);
}

static struct debug_file *open_sections(int fd, bool (*is_unwanted)(const char *name))
{
	struct debug_file *const file = ecalloc(1, sizeof(*file));

	file->elf = elf_file_map(fd);
	if (file->elf) {
		prepare_sections(file, is_unwanted);
		/* From a descriptor libdw would get a path, and open FILE.dwp beside it with none of our checks. */
		elf_cntl(file->elf, ELF_C_FDDONE);
	}
	return file;
}

struct debug_file *debug_file_open(int fd, const struct debug_finder *finder)
{
	AUTO_ELF Elf *elf = finder ? elf_file_open(fd) : NULL;
	AUTO_CLOSE int shared_fd = elf ? locate_shared(elf, finder) : -1;
	struct debug_file *const file = open_sections(fd, is_needless);

	file->dwarf = file->elf ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
	if (!file->dwarf) {
		debug_file_close(file);
		return NULL;
	}
	dwarf_new_oom_handler(file->dwarf, out_of_memory);
	file->shared = shared_fd >= 0 ? debug_file_open(shared_fd, NULL) : NULL;
	if (file->shared)
		dwarf_setalt(file->dwarf, file->shared->dwarf);
	return file;
}

struct debug_file *debug_file_open_package(int fd)
{
	return open_sections(fd, is_needless);
}

struct debug_file *debug_file_open_frames(int fd)
{
	return open_sections(fd, is_not_frames);
}

void debug_file_close(struct debug_file *file)
{
	if (!file)
		return;
	dwarf_end(file->dwarf);
	debug_file_close(file->shared);
	debug_file_close(file->package);
	elf_end(file->elf);
	vector_for_each(bytes, &file->buffers)
		free(*bytes);
	vector_deinit(&file->buffers);
	vector_deinit(&file->strings);
	free(file);
}
