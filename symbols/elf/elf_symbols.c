#include "symbols/elf/elf_symbols.h"

#include "symbols/code/x86_frame.h"
#include "symbols/elf/decompress.h"
#include "symbols/elf/eh_frame.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/go_file.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/segments.h"
#include "symbols/go/symbols.h"

static bool is_within_limit(Elf_Scn *section)
{
	GElf_Shdr header;

	return !gelf_getshdr(section, &header) || header.sh_size <= MAX_TABLE_BYTES;
}

#define MAX_MEASURED_BYTES (4 * KIB)

enum {
	MAX_MEASURED_FUNCTIONS = 256 /* functions of one file */
};

static enum code_read read_chunk(void *context, uint64_t offset, uint8_t *bytes)
{
	const Elf_Data *const chunk = context;

	if (offset >= chunk->d_size)
		return CODE_ABSENT;
	memset(bytes, 0, CODE_WINDOW);
	memcpy(bytes, (const uint8_t *)chunk->d_buf + offset,
	       (size_t)MIN(chunk->d_size - offset, (uint64_t)CODE_WINDOW));
	return CODE_READ;
}

/*
 * Finds the size of an exported function that declares none by decoding it. Hidden functions may lie between it and the
 * next exported one, as after musl's memset.
 */
static uint64_t measure_function(Elf *elf, uint16_t machine, uint64_t offset, uint64_t limit)
{
	const size_t size = (size_t)MIN(limit, MAX_MEASURED_BYTES);
	Elf_Data *const chunk = machine == EM_X86_64 || machine == EM_386
	                                ? elf_getdata_rawchunk(elf, (int64_t)offset, size, ELF_T_BYTE)
	                                : NULL;
	struct code_reader reader = { read_chunk, chunk, machine == EM_386 ? MACHINE_I386 : MACHINE_X86_64, false };
	const uint64_t end = chunk ? x86_function_end(&reader, 0, size) : 0;

	return end ? end : limit;
}

/* `measures_left` is how many more functions of the file may be measured. */
static void add_function(Elf *elf, const GElf_Sym *symbol, size_t strings, uint16_t machine, uint32_t *measures_left,
                         struct symtab *table)
{
	const bool is_thumb_capable = machine == EM_ARM;
	const uint8_t type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr section;

	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) || !(section.sh_flags & SHF_EXECINSTR))
		return;

	const uint64_t start = symbol->st_value & ~(uint64_t)is_thumb_capable;
	const char *const name = elf_strptr(elf, strings, symbol->st_name);

	/* Arm's $x and $d, and the assembler's .L labels, mark positions and name no function. */
	if (!name || !*name || (type == STT_NOTYPE && (*name == '$' || *name == '.')) ||
	    start - section.sh_addr >= section.sh_size)
		return;

	uint64_t size = symbol->st_size ? symbol->st_size : section.sh_addr + section.sh_size - start;
	if (!symbol->st_size && *measures_left) {
		size = measure_function(elf, machine, section.sh_offset + start - section.sh_addr, size);
		--*measures_left;
	}
	symtab_add(table, &(struct symbol_source){
				  .start = start,
				  .size = size,
				  .name = name,
				  .binding = elf_file_binding(symbol),
				  .open_ended = !symbol->st_size,
			  });
}

static void add_variable(Elf *elf, const GElf_Sym *symbol, size_t strings, struct symtab *table)
{
	const char *const name = elf_strptr(elf, strings, symbol->st_name);
	GElf_Shdr section;

	if (GELF_ST_TYPE(symbol->st_info) == STT_OBJECT && name && *name &&
	    gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) && section.sh_flags & SHF_ALLOC)
		symtab_add(table, &(struct symbol_source){ .start = symbol->st_value,
		                                           .size = symbol->st_size,
		                                           .name = name,
		                                           .binding = GELF_ST_BIND(symbol->st_info) == STB_LOCAL
		                                                              ? BINDING_LOCAL
		                                                              : BINDING_GLOBAL });
}

static enum dso_error add_symbols(Elf *elf, Elf_Scn *section, bool wants_variables, struct symtab *table)
{
	GElf_Ehdr file;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!gelf_getehdr(elf, &file) || !gelf_getshdr(section, &header))
		return DSO_ERROR_DAMAGED;
	if (!is_within_limit(section) || !is_within_limit(elf_getscn(elf, header.sh_link)))
		return DSO_ERROR_TOO_BIG;

	Elf_Data *const data = elf_getdata(section, NULL);
	if (!data || !elf_strptr(elf, header.sh_link, 0))
		return DSO_ERROR_DAMAGED;

	uint32_t measures_left = header.sh_type == SHT_DYNSYM ? MAX_MEASURED_FUNCTIONS : 0;
	for (int index = 0; gelf_getsym(data, index, &symbol); index++) {
		if (wants_variables)
			add_variable(elf, &symbol, header.sh_link, table);
		else
			add_function(elf, &symbol, header.sh_link, file.e_machine, &measures_left, table);
	}
	return DSO_ERROR_NONE;
}

static void add_segments(Elf *elf, struct symtab *table)
{
	GElf_Phdr header;

	for (int index = 0; gelf_getphdr(elf, index, &header); index++)
		if (header.p_type == PT_LOAD)
			vector_push(&table->segments,
			            (struct segment){ header.p_offset, header.p_filesz, header.p_vaddr });
}

/* Returns what is left of `error`. A Go program has C code of its own only if it also has call frame information. */
static enum dso_error add_go_functions(Elf *elf, enum dso_error error, struct symtab *table)
{
	struct go_table go;
	const enum go_status status = go_file_read_table(elf, &go);

	if (status == GO_READ)
		go_add_symbols(&go, table);
	if (status == GO_ABSENT || error != DSO_ERROR_STRIPPED)
		return error;
	if (status == GO_UNREADABLE)
		return DSO_ERROR_GO_TABLE;
	return elf_file_section(elf, ".eh_frame") || elf_file_segment(elf, PT_GNU_EH_FRAME, &(GElf_Phdr){ 0 })
	               ? DSO_ERROR_STRIPPED
	               : DSO_ERROR_NONE;
}

enum dso_error elf_read_functions(Elf *elf, Elf *debug, struct symtab *table)
{
	size_t mini_size = 0;
	AUTO_FREE char *mini_bytes =
		debug || elf_file_has_symtab(elf) ? NULL : decompress_mini_debug_info(elf, &mini_size);
	AUTO_ELF Elf *mini = elf_file_of_memory(mini_bytes, mini_size);
	Elf *const named = debug ? debug : mini ? mini : elf;
	Elf_Scn *const all = elf_file_section_of_type(named, SHT_SYMTAB), *const exported = elf_file_section_of_type(
										  elf, SHT_DYNSYM);
	Elf_Scn *const frames = elf_file_section(elf, ".eh_frame");

	/* The segments are always the mapped file's: a debug file keeps their addresses but not their offsets. */
	add_segments(elf, table);
	if (!table->segments.count)
		return DSO_ERROR_DAMAGED;

	enum dso_error error = all ? add_symbols(named, all, false, table) : DSO_ERROR_STRIPPED;
	if (exported && (error || named == mini || table->symbols.count < 2))
		add_symbols(elf, exported, false, table);
	if (!elf_file_section(elf, ".text"))
		segments_add_functions(elf, table);
	plt_add_stubs(elf, named, table);
	error = add_go_functions(elf, error, table);

	GElf_Shdr header;
	if (gelf_getshdr(frames, &header) && is_within_limit(frames))
		eh_frame_add_functions(elf, elf_rawdata(frames, NULL), header.sh_addr, table);
	symtab_finish(table);
	return error;
}

void elf_read_variables(Elf *elf, Elf *debug, struct symtab *table)
{
	Elf *const named = debug ? debug : elf;
	Elf_Scn *const all = elf_file_section_of_type(named, SHT_SYMTAB);
	GElf_Phdr header;

	add_symbols(all ? named : elf, all ? all : elf_file_section_of_type(elf, SHT_DYNSYM), true, table);
	symtab_finish(table);

	/* One segment for all addresses. Its offset may have wrapped round. */
	for (int index = 0; !table->segments.count && gelf_getphdr(elf, index, &header); index++)
		if (header.p_type == PT_LOAD && header.p_flags & PF_X)
			vector_push(&table->segments,
			            (struct segment){ header.p_offset - header.p_vaddr, INT64_MAX, 0 });
}
