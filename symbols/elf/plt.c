#include "symbols/elf/plt.h"

#include "src/base/cursor.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/got.h"

#define MAX_PLT_BYTES (16 * MIB)

enum {
	X86_STUB_SIZE = 16,
	ARM64_STUB_SIZE = 24
};

struct stub {
	uint64_t start, end, slot;
};

typedef VECTOR(struct stub) stub_vector;

struct decoder {
	Elf *elf;
	GElf_Half machine;
	uint64_t table; /* what i386 code has in %ebx */
};

static bool skip(struct cursor *code, const char *bytes, size_t size)
{
	struct cursor rest = *code;
	const void *const next = cursor_take(&rest, size);

	if (rest.failed || memcmp(next, bytes, size) != 0)
		return false;
	*code = rest;
	return true;
}

/* The decode functions return the address of the GOT slot, or 0 if no stub starts here. */
static uint64_t decode_x86(const struct decoder *decoder, struct cursor code, uint64_t address)
{
	const size_t before = code.left;
	const bool is_64 = decoder->machine == EM_X86_64;
	const bool is_marked = skip(&code, is_64 ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb", 4);

	/* The lazy half of a stub pushes the number of its relocation, or on i386 its offset. */
	if (is_marked && skip(&code, "\x68", 1))
		return got_by_number(decoder->elf, cursor_u32(&code) / (is_64 ? 1 : (uint32_t)sizeof(Elf32_Rel)));
	if (skip(&code, "\x41\xbb", 2)) /* mold's mov to %r11d */
		cursor_u32(&code);
	skip(&code, "\xf2", 1); /* bnd */

	const bool is_from_table = !is_64 && skip(&code, "\xff\xa3", 2);
	if (!is_from_table && !skip(&code, "\xff\x25", 2))
		return 0;

	const uint64_t distance = (uint64_t)(int64_t)cursor_s32(&code);
	if (is_64)
		return address + (before - code.left) + distance;
	return (uint32_t)(distance + (is_from_table ? decoder->table : 0));
}

/* bti c, perhaps; adrp x16, PAGE; ldr x17, [x16, #OFFSET] */
static uint64_t decode_arm64(struct cursor code, uint64_t address)
{
	address += skip(&code, "\x5f\x24\x03\xd5", 4) ? 4 : 0;

	const uint32_t page = cursor_u32(&code), load = cursor_u32(&code);
	const uint64_t pages = (page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), sign = UINT64_C(1) << 20;

	if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return 0;
	return (address & ~UINT64_C(0xfff)) + (((pages ^ sign) - sign) << 12) + (uint64_t)(load >> 10 & 0xfff) * 8;
}

static void find_stubs(const struct decoder *decoder, Elf_Scn *section, stub_vector *stubs)
{
	const bool is_arm = decoder->machine == EM_AARCH64;
	const size_t longest = is_arm ? ARM64_STUB_SIZE : X86_STUB_SIZE;
	GElf_Shdr header;
	const Elf_Data *const data =
		gelf_getshdr(section, &header) && header.sh_size <= MAX_PLT_BYTES ? elf_getdata(section, NULL) : NULL;

	for (size_t at = 0; data && data->d_buf && at < data->d_size;) {
		const struct cursor code = cursor_over((const uint8_t *)data->d_buf + at, data->d_size - at);
		const uint64_t address = header.sh_addr + at;
		const uint64_t slot = is_arm ? decode_arm64(code, address) : decode_x86(decoder, code, address);

		if (slot)
			vector_push(stubs, (struct stub){ address, address + MIN(code.left, longest), slot });
		at += !is_arm ? 8 : slot ? 16 : 4;
	}
}

static void consider_ifunc(struct map *resolvers, const GElf_Sym *symbol, const char *name)
{
	struct got_slot *const resolver =
		GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? map_find(resolvers, &symbol->st_value) : NULL;

	/* Among aliases, prefer the public name: strchr, not __GI_strchr. */
	if (resolver && name &&
	    (!resolver->name || strspn(name, "_") < strspn(resolver->name, "_") ||
	     (*name != '_' && GELF_ST_BIND(symbol->st_info) == STB_GLOBAL)))
		resolver->name = name;
}

static void name_ifuncs(Elf *elf, GElf_Word type, struct map *resolvers)
{
	Elf_Scn *const section = elf_file_section_of_type(elf, type);
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!resolvers->count || !gelf_getshdr(section, &header) || header.sh_size > MAX_TABLE_BYTES)
		return;

	Elf_Data *const data = elf_getdata(section, NULL);
	for (int index = 0; gelf_getsym(data, index, &symbol); index++)
		consider_ifunc(resolvers, &symbol, elf_strptr(elf, header.sh_link, symbol.st_name));
}

/* Bytes that only look like a stub have no relocated slot. They are skipped, and do not end the stub before them. */
static void add_named(const stub_vector *stubs, const struct map *slots, const struct map *resolvers,
                      struct symtab *table)
{
	uint64_t next_start = UINT64_MAX;

	for (size_t i = stubs->count; i--;) {
		const struct stub *const stub = &stubs->items[i];
		const struct got_slot *slot = map_find(slots, &stub->slot);

		if (!slot->name && !slot->target)
			continue;
		if (slot->is_ifunc)
			slot = map_find(resolvers, &slot->target);
		symtab_add(table, &(struct symbol_source){
					  .start = stub->start,
					  .size = (next_start > stub->start ? MIN(stub->end, next_start) : stub->end) -
		                                  stub->start,
					  .name = slot->name,
					  .suffix = "@plt",
					  .binding = BINDING_GLOBAL,
				  });
		next_start = stub->start;
	}
}

void plt_add_stubs(Elf *elf, Elf *named, struct symtab *table)
{
	static const char *const sections[] = { ".plt", ".plt.got", ".plt.sec", ".plt.bnd", ".iplt" };
	struct decoder decoder = { .elf = elf };
	struct map slots, resolvers;
	stub_vector stubs = { 0 };
	GElf_Ehdr file;
	GElf_Shdr got;

	if (!gelf_getehdr(elf, &file) ||
	    (file.e_machine != EM_X86_64 && file.e_machine != EM_386 && file.e_machine != EM_AARCH64))
		return;
	decoder.machine = file.e_machine;
	if (gelf_getshdr(elf_file_section(elf, ".got.plt"), &got) || gelf_getshdr(elf_file_section(elf, ".got"), &got))
		decoder.table = got.sh_addr;
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		find_stubs(&decoder, elf_file_section(elf, sections[i]), &stubs);

	got_init(&slots);
	got_init(&resolvers);
	vector_for_each(stub, &stubs)
		map_insert(&slots, &stub->slot, NULL);
	got_resolve(elf, &slots);
	map_for_each(const struct got_slot, slot, &slots)
		if (slot->is_ifunc)
			map_insert(&resolvers, &slot->target, NULL);
	name_ifuncs(elf, SHT_DYNSYM, &resolvers);
	name_ifuncs(named, SHT_SYMTAB, &resolvers);
	add_named(&stubs, &slots, &resolvers, table);
	map_deinit(&slots);
	map_deinit(&resolvers);
	vector_deinit(&stubs);
}
