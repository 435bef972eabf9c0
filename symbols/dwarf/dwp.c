#include "symbols/dwarf/dwp.h"

#include <sys/mman.h>

#include "src/base/cursor.h"
#include "symbols/elf/elf_file.h"

/* The sections that are needed for functions and inlining, by their DW_SECT numbers in the package's index. */
enum part {
	PART_INFO = 1,
	PART_ABBREV = 3,
	PART_STR_OFFSETS = 6,
	PART_RNGLISTS = 8, /* from version 5 */
	PART_STR,          /* which all units share */
	PART_COUNT
};

static const char *const names[PART_COUNT] = { [PART_INFO] = ".debug_info.dwo",
	                                       [PART_ABBREV] = ".debug_abbrev.dwo",
	                                       [PART_STR_OFFSETS] = ".debug_str_offsets.dwo",
	                                       [PART_RNGLISTS] = ".debug_rnglists.dwo",
	                                       [PART_STR] = ".debug_str.dwo" };

struct unit {
	uint16_t version;
	char_vector parts[PART_COUNT];
};

static struct cursor section_of(struct debug_file *package, const char *name)
{
	const Elf_Data *const data = elf_getdata(elf_file_section(package->elf, name), NULL);

	return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

static uint32_t word_at(struct cursor words, uint64_t index)
{
	cursor_take(&words, (size_t)MIN(index * sizeof(uint32_t), SIZE_MAX));
	return cursor_u32(&words);
}

/* The index has a hash table of ids and rows, the numbers of its columns, and then rows of offsets and rows of sizes.
 */
static void copy_parts(struct debug_file *package, uint64_t id, struct unit *unit)
{
	struct cursor index = section_of(package, ".debug_cu_index");

	unit->version = (uint16_t)cursor_u32(&index);

	const uint64_t columns = cursor_u32(&index), rows = cursor_u32(&index), slots = cursor_u32(&index);
	uint64_t slot = UINT64_MAX;

	for (uint64_t i = 0; i < slots && !index.failed; i++)
		slot = cursor_u64(&index) == id ? i : slot;

	const uint64_t row = slot < slots && columns < PART_COUNT ? word_at(index, slot) : 0;
	for (uint64_t column = 0; row && column < columns; column++) {
		const uint32_t part = word_at(index, slots + column);
		const uint32_t size = word_at(index, slots + (rows + row) * columns + column);

		if (part >= PART_STR || !names[part] || (part == PART_RNGLISTS && unit->version < 5))
			continue;

		struct cursor section = section_of(package, names[part]);
		cursor_take(&section, word_at(index, slots + row * columns + column));

		const void *const bytes = cursor_take(&section, size);
		if (bytes && size && !unit->parts[part].count)
			vector_append(&unit->parts[part], bytes, size);
	}
}

/* Copies only the strings that the unit uses, and changes its string offsets to match. */
static void copy_strings(struct debug_file *package, struct unit *unit)
{
	const struct cursor all = section_of(package, names[PART_STR]);
	char_vector *const offsets = &unit->parts[PART_STR_OFFSETS], *const strings = &unit->parts[PART_STR];

	for (size_t at = unit->version < 5 ? 0 : 8; at + sizeof(uint32_t) <= offsets->count; at += sizeof(uint32_t)) {
		struct cursor rest = all;

		cursor_take(&rest, word_at(cursor_over(offsets->items + at, sizeof(uint32_t)), 0));

		const char *const text = strings->count < all.left ? cursor_string(&rest) : "";
		memcpy(offsets->items + at, &(uint32_t){ (uint32_t)strings->count }, sizeof(uint32_t));
		vector_append(strings, text, strlen(text) + 1);
	}
}

static void add_section(Elf *elf, uint32_t type, char_vector *bytes, size_t name)
{
	Elf_Scn *const section = elf_newscn(elf);
	Elf_Data *const data = or_out_of_memory(elf_newdata(section));

	*data = (Elf_Data){ .d_buf = bytes->items, .d_size = bytes->count, .d_version = EV_CURRENT, .d_align = 1 };
	gelf_update_shdr(section, &(GElf_Shdr){ .sh_name = (GElf_Word)name, .sh_type = type });
}

static bool write_unit(int fd, Elf *model, struct unit *unit)
{
	AUTO_ELF Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);
	char_vector section_names = { 0 };
	GElf_Ehdr header, file = { .e_type = ET_REL, .e_version = EV_CURRENT, .e_shstrndx = 1 };

	if (!gelf_getehdr(model, &header) || !gelf_newehdr(elf, gelf_getclass(model)))
		return false;
	memcpy(file.e_ident, header.e_ident, EI_NIDENT);
	file.e_machine = header.e_machine;
	vector_push(&section_names, '\0');
	for (size_t part = 0; part < PART_COUNT; part++) {
		if (!names[part] || !unit->parts[part].count)
			continue;
		add_section(elf, SHT_PROGBITS, &unit->parts[part], section_names.count);
		vector_append(&section_names, names[part], strlen(names[part]) + 1);
		file.e_shstrndx++;
	}
	add_section(elf, SHT_STRTAB, &section_names, 0);

	const bool is_written = gelf_update_ehdr(elf, &file) && elf_update(elf, ELF_C_WRITE) > 0;
	vector_deinit(&section_names);
	return is_written;
}

int dwp_extract(struct debug_file *package, uint64_t id)
{
	struct unit unit = { 0 };

	copy_parts(package, id, &unit);
	copy_strings(package, &unit);

	AUTO_CLOSE int fd = unit.parts[PART_INFO].count ? memfd_create("dwo", MFD_CLOEXEC) : -1;
	const bool is_written = fd >= 0 && write_unit(fd, package->elf, &unit);

	for (size_t part = 0; part < PART_COUNT; part++)
		vector_deinit(&unit.parts[part]);
	return is_written ? take_fd(&fd) : -1;
}
