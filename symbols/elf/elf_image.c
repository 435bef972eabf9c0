#include "symbols/elf/elf_image.h"

#include "src/base/cursor.h"
#include "symbols/elf/elf_file.h"

bool elf_image_is_x86_64(Elf *elf)
{
	GElf_Ehdr header;

	return gelf_getehdr(elf, &header) && header.e_machine == EM_X86_64;
}

bool elf_image_code_segment(Elf *elf, uint64_t address, GElf_Phdr *segment)
{
	for (int32_t index = 0; index < UINT16_MAX && gelf_getphdr(elf, index, segment); index++)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    address - segment->p_vaddr < segment->p_filesz)
			return true;
	return false;
}

uint64_t elf_image_pointer_at(Elf *elf, uint64_t address)
{
	Elf_Scn *const section = elf_file_section(elf, ".rela.dyn");
	GElf_Shdr header;
	Elf_Data *const data =
		gelf_getshdr(section, &header) && header.sh_size <= MAX_TABLE_BYTES ? elf_getdata(section, NULL) : NULL;
	GElf_Rela relocation;
	uint64_t pointer;

	for (int32_t index = 0; data && gelf_getrela(data, index, &relocation); index++)
		if (relocation.r_offset == address)
			return GELF_R_TYPE(relocation.r_info) == R_X86_64_RELATIVE ? (uint64_t)relocation.r_addend : 0;
	return elf_file_read_at(elf, address, &pointer, sizeof(pointer)) ? pointer : 0;
}

static bool skip(struct cursor *code, const char *bytes)
{
	const size_t size = strlen(bytes);

	return code->left >= size && memcmp(code->next, bytes, size) == 0 && cursor_take(code, size);
}

uint64_t elf_image_operand_of(Elf *elf, uint64_t function)
{
	uint8_t bytes[16];
	struct cursor code = cursor_over(bytes, sizeof(bytes));

	if (!function || !elf_file_read_at(elf, function, bytes, sizeof(bytes)))
		return 0;
	skip(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	skip(&code, "\x55");             /* push %rbp */
	skip(&code, "\x48\x89\xe5");     /* mov %rsp,%rbp */
	if (skip(&code, "\xb8"))         /* mov $address,%eax */
		return cursor_u32(&code);
	skip(&code, "\x48");
	if (!skip(&code, "\x8d\x05") && !skip(&code, "\x8b\x05")) /* lea or mov from an offset to %rip */
		return 0;

	const int64_t offset = cursor_s32(&code);
	return function + sizeof(bytes) - code.left + (uint64_t)offset;
}
