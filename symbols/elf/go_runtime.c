#include "symbols/elf/go_runtime.h"

#include "src/base/text.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/go_file.h"

#define BUILD_INFO_MAGIC "\xff Go buildinf:"

enum {
	BUILD_INFO_HEADER_BYTES = 32,
	HAS_INLINE_STRINGS = 2, /* a flag, from Go 1.18 on */
	VERSION_BYTES = 8,      /* enough for "go1.21." */
	CODE_BYTES = 16
};

/* Returns the address of the version's text, or 0. */
static uint64_t find_version(Elf *elf)
{
	struct {
		char magic[sizeof(BUILD_INFO_MAGIC) - 1];
		uint8_t word_size, flags;
		uint64_t version; /* the address of a Go string */
	} header;
	GElf_Shdr section;
	uint64_t text;

	if (!gelf_getshdr(elf_file_section(elf, ".go.buildinfo"), &section) ||
	    !elf_file_read_at(elf, section.sh_addr, &header, sizeof(header)) ||
	    memcmp(header.magic, BUILD_INFO_MAGIC, sizeof(header.magic)) != 0)
		return 0;

	/* An inline string follows its length, which for any release is one byte. */
	if (header.flags & HAS_INLINE_STRINGS)
		return section.sh_addr + BUILD_INFO_HEADER_BYTES + 1;
	return elf_file_read_at(elf, header.version, &text, sizeof(text)) ? text : 0;
}

uint32_t go_runtime_minor(Elf *elf)
{
	const uint64_t address = find_version(elf);
	char text[VERSION_BYTES + 1] = "";

	if (!address || !elf_file_read_at(elf, address, text, VERSION_BYTES) || !text_starts_with(text, "go1."))
		return 0;
	return (uint32_t)strtoul(text + strlen("go1."), NULL, 10);
}

/* Returns the address of the first function of this name, or 0. */
static uint64_t find_function(Elf *elf, const char *wanted)
{
	struct go_table table;
	struct go_function function;

	if (go_file_read_table(elf, &table) != GO_READ)
		return 0;
	for (uint32_t index = 0; index < table.count; index++) {
		const char *const name =
			go_table_function(&table, index, &function) ? go_table_name(&table, function.name) : NULL;

		if (name && strcmp(name, wanted) == 0)
			return function.start;
	}
	return 0;
}

/* Consumes an instruction's bytes if they are these. The ModRM byte comes last, and may name any register. */
static bool take_opcode(struct cursor *code, const char *opcode, uint8_t modrm)
{
	enum {
		REGISTER_BITS = 0x38
	};
	struct cursor rest = *code;

	for (const char *next = opcode; *next; next++)
		if (cursor_u8(&rest) != (uint8_t)*next)
			return false;
	if ((cursor_u8(&rest) & ~REGISTER_BITS) != modrm || rest.failed)
		return false;
	*code = rest;
	return true;
}

static uint64_t take_displacement(struct cursor *code)
{
	return (uint64_t)(int64_t)(int32_t)cursor_u32(code);
}

/* runtime.morestack has no prologue, and begins by loading the pointer. */
static bool find_on_x86_64(Elf *elf, struct go_tls *tls)
{
	const uint64_t start = find_function(elf, "runtime.morestack");
	uint8_t bytes[CODE_BYTES];
	struct cursor code = cursor_over(bytes, sizeof(bytes));

	if (!start || !elf_file_read_at(elf, start, bytes, sizeof(bytes)))
		return false;
	if (take_opcode(&code, "\x64\x48\x8b", 0x04)) { /* mov %fs:OFFSET, REGISTER */
		const bool is_absolute = cursor_u8(&code) == 0x25;

		tls->offset = take_displacement(&code);
		return is_absolute;
	}
	if (take_opcode(&code, "\x48\xc7", 0xc1)) { /* mov $OFFSET, %rcx */
		tls->offset = take_displacement(&code);
	} else if (take_opcode(&code, "\x48\x8b", 0x05)) { /* mov ADDRESS(%rip), %rcx */
		tls->offset_address = take_displacement(&code);
		tls->offset_address += start + sizeof(bytes) - code.left;
	} else {
		return false;
	}
	return take_opcode(&code, "\x64\x48\x8b", 0x01); /* mov %fs:(%rcx), REGISTER */
}

bool go_runtime_find_tls(Elf *elf, struct go_tls *tls)
{
	GElf_Ehdr header;

	*tls = (struct go_tls){ 0 };
	return gelf_getehdr(elf, &header) && header.e_machine == EM_X86_64 && find_on_x86_64(elf, tls);
}
