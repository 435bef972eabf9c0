#include "symbols/kernel/kcore.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "src/base/cursor.h"
#include "src/base/file.h"
#include "symbols/elf/elf_file.h"
#include "symbols/find/locate.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/parse/elf_calls.h"

struct build_id kernel_build_id(void)
{
	uint8_t bytes[4 * KIB];
	AUTO_CLOSE int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	const ssize_t length = read(fd, bytes, sizeof(bytes));
	struct build_id id = { 0 };

	for (struct cursor notes = cursor_over(bytes, (size_t)MAX(length, 0)); notes.left && !id.size;) {
		const size_t name_size = cursor_u32(&notes), size = cursor_u32(&notes), type = cursor_u32(&notes);
		const char *const name = cursor_take(&notes, (name_size + 3) / 4 * 4);
		const void *const content = cursor_take(&notes, (size + 3) / 4 * 4);

		if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == 4 && memcmp(name, "GNU", 4) == 0 &&
		    size <= MAX_BUILD_ID) {
			id.size = (uint32_t)size;
			memcpy(id.bytes, content, size);
		}
	}
	return id;
}

static struct held_file *try_vmlinux(const char *path, const struct build_id *id, uint64_t text_start,
                                     uint64_t *load_bias)
{
	AUTO_HELD struct held_file *file = id->size ? held_file_open(OWN_ACCESS, NULL, path) : NULL;
	const struct elf_summary summary = parse_summary(file);

	if (!(summary.features & ELF_HAS_TEXT) || !build_id_equals(id, &summary.build_id))
		return NULL;
	*load_bias = text_start - summary.text_address;
	return held_file_take(&file);
}

struct held_file *kernel_open_vmlinux(const struct search_paths *search, const struct build_id *id, uint64_t text_start,
                                      uint64_t *load_bias)
{
	static const char *const usual_paths[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/boot/vmlinux-", "" },
		{ "/lib/modules/", "/build/vmlinux" },
	};
	const char *const path = search->vmlinux, *const symfs = search->symfs;
	AUTO_FREE char *cached = locate_in_cache(id, "/elf"), *copy = easprintf("%s/vmlinux", symfs);
	struct utsname system;
	struct held_file *file = NULL;

	if (*path || uname(&system))
		return try_vmlinux(path, id, text_start, load_bias);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(usual_paths) && !file; i++) {
		AUTO_FREE char *candidate = easprintf("%s%s%s%s", i % 2 ? "" : symfs, usual_paths[i / 2][0],
		                                      system.release, usual_paths[i / 2][1]);

		file = try_vmlinux(candidate, id, text_start, load_bias);
	}
	if (!file && *symfs)
		file = try_vmlinux(copy, id, text_start, load_bias);
	if (!file && cached)
		file = try_vmlinux(cached, id, text_start, load_bias);
	return file;
}

/* The kernel's own file needs no parser, and cannot hang. */
bool kernel_read_code(uint64_t address, void *bytes, size_t size)
{
	AUTO_CLOSE int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	AUTO_ELF Elf *elf = elf_file_open(fd);

	return elf && elf_file_read_at(elf, address, bytes, size);
}

bool kernel_still_has(const char *name, uint64_t address)
{
	AUTO_FCLOSE FILE *symbols = file_open("/proc/kallsyms");
	AUTO_FREE char *line = NULL;
	const size_t length = strlen(name);
	size_t capacity = 0;
	char *rest;

	while (symbols && getline(&line, &capacity, symbols) > 0)
		if (strtoull(line, &rest, 16) - address <= KERNEL_STUB_SIZE && strlen(rest) > 3 + length &&
		    strncmp(rest + 3, name, length) == 0 && strchr("\t\n", rest[3 + length]))
			return true;
	return false;
}
