#include "symbols/dwarf/cfi.h"

#include <dwarf.h>
#include <sys/stat.h>

#include "symbols/dwarf/cfi_expression.h"
#include "symbols/dwarf/debug_file.h"
#include "symbols/elf/eh_frame.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/go_file.h"
#include "symbols/go/sp_deltas.h"

enum {
	ENTRY_BYTES = 128,
	REGISTER_OPS = 3 /* the room that libdw wants for a register's rule */
};

struct cfi {
	Elf *elf;
	Dwarf_CFI *eh_frame;
	struct debug_file *debug; /* with .debug_frame, or NULL */
	struct sp_deltas go;
	uint64_t entry;
	bool is_unknown_go; /* a Go program whose .gopclntab cannot be read */
};

static Elf_Scn *find_debug_frame(Elf *elf)
{
	return elf_file_debug_section(elf, "frame");
}

static bool has_debug_frame(Elf *elf)
{
	return find_debug_frame(elf);
}

static struct debug_file *read_debug_frame(int fd)
{
	struct debug_file *const file = debug_file_open_frames(fd);

	if (!file || eh_frame_is_within_limits(file->elf, find_debug_frame(file->elf), false))
		return file;
	debug_file_close(file);
	return NULL;
}

/*
 * Where only a segment leads to .eh_frame, libdw reads the whole file, and libelf then never frees the sections that
 * it has read before. So such a file is opened anew, and read whole first.
 */
static void read_eh_frame(struct cfi *cfi, int fd)
{
	Elf_Scn *const section = elf_file_section(cfi->elf, ".eh_frame");
	GElf_Shdr header;
	struct stat status;

	if (gelf_getshdr(section, &header)) {
		if (header.sh_size <= MAX_TABLE_BYTES && eh_frame_is_within_limits(cfi->elf, section, true))
			cfi->eh_frame = dwarf_getcfi_elf(cfi->elf);
	} else if (elf_file_segment(cfi->elf, PT_GNU_EH_FRAME, &(GElf_Phdr){ 0 }) && fstat(fd, &status) == 0 &&
	           (uint64_t)status.st_size <= MAX_TABLE_BYTES) {
		elf_end(cfi->elf);
		cfi->elf = elf_file_open(fd);
		cfi->eh_frame = elf_rawfile(cfi->elf, NULL) ? dwarf_getcfi_elf(cfi->elf) : NULL;
	}
	elf_cntl(cfi->elf, ELF_C_FDDONE);
}

/* The file is opened once more, so that the table does not stay in memory. */
static enum go_status read_sp_deltas(struct sp_deltas *deltas, int fd)
{
	AUTO_ELF Elf *elf = elf_file_open(fd);
	struct go_table table;
	const enum go_status status = elf ? go_file_read_table(elf, &table) : GO_ABSENT;

	if (status == GO_READ)
		sp_deltas_init(deltas, &table);
	return status;
}

struct cfi *cfi_open(int fd, const struct debug_search *search)
{
	Elf *const elf = elf_file_open(fd);
	GElf_Ehdr file;

	if (!gelf_getehdr(elf, &file)) {
		elf_end(elf);
		return NULL;
	}

	struct cfi *const cfi = ecalloc(1, sizeof(*cfi));
	const struct debug_search for_frames = { search->path, search->file, search->symfs, has_debug_frame };
	AUTO_CLOSE int debug_fd = has_debug_frame(elf) ? -1 : locate_debug_file(elf, &for_frames);

	*cfi = (struct cfi){ .elf = elf, .entry = file.e_entry };

	const enum go_status go = go_file_is_possible(elf) ? read_sp_deltas(&cfi->go, fd) : GO_ABSENT;
	cfi->is_unknown_go = go == GO_UNREADABLE;
	if (go != GO_READ && (has_debug_frame(elf) || debug_fd >= 0))
		cfi->debug = read_debug_frame(debug_fd >= 0 ? debug_fd : fd);
	read_eh_frame(cfi, fd);
	return cfi;
}

void cfi_close(struct cfi *cfi)
{
	if (!cfi)
		return;
	dwarf_cfi_end(cfi->eh_frame);
	debug_file_close(cfi->debug);
	sp_deltas_deinit(&cfi->go);
	elf_end(cfi->elf);
	free(cfi);
}

bool cfi_is_entry(const struct cfi *cfi, uint64_t address)
{
	return cfi->entry && address - cfi->entry < ENTRY_BYTES;
}

bool cfi_has_frame_pointers(const struct cfi *cfi)
{
	return cfi->is_unknown_go;
}

bool cfi_is_go_before_1_21(const struct cfi *cfi)
{
	return cfi->go.is_before_1_21;
}

bool cfi_has_go_callbacks(const struct cfi *cfi)
{
	return cfi->go.has_callbacks;
}

struct rule cfi_go_rule(const struct cfi *cfi, uint64_t address)
{
	return sp_deltas_rule(&cfi->go, address);
}

/* Returns a frame to free, or NULL if nothing describes the address. */
static Dwarf_Frame *find_frame(const struct cfi *cfi, uint64_t address)
{
	Dwarf_Frame *frame;

	if (dwarf_cfi_addrframe(cfi->eh_frame, address, &frame) == 0 ||
	    (cfi->debug && dwarf_cfi_addrframe(dwarf_getcfi(cfi->debug->dwarf), address, &frame) == 0))
		return frame;
	return NULL;
}

static uint32_t register_count(enum machine machine)
{
	return machine_info(machine).link + 1U;
}

/* Returns false unless the register is unchanged or saved at a fixed offset from the CFA. */
static bool add_save(struct rule *rule, Dwarf_Frame *frame, uint32_t number, const struct machine_info *machine)
{
	Dwarf_Op room[REGISTER_OPS], *ops;
	size_t count;

	if (dwarf_frame_register(frame, (int)number, room, &ops, &count))
		return false;
	if (!count && ops && number == machine->link)
		rule->kind = RULE_OUTERMOST;
	if (!count)
		return true;

	const int64_t offset = count == 2 ? (int64_t)ops[1].number : 0, slot = offset / machine->word_size;
	if (count > 2 || ops->atom != DW_OP_call_frame_cfa || (count == 2 && ops[1].atom != DW_OP_plus_uconst) ||
	    offset % machine->word_size || slot != (int16_t)slot || rule->save_count == MAX_SAVES)
		return false;
	rule->saves[rule->save_count].number = (uint16_t)number;
	rule->saves[rule->save_count++].slot = (int16_t)slot;
	return true;
}

/* Each address is looked up separately, as the range that libdw gives is wrong after DW_CFA_restore_state. */
struct rule cfi_rule(const struct cfi *cfi, uint64_t address, enum machine machine)
{
	const struct machine_info info = machine_info(machine);
	AUTO_FREE Dwarf_Frame *frame = find_frame(cfi, address);
	struct rule rule = { .kind = RULE_PLAIN };
	bool is_signal;
	Dwarf_Op *cfa;
	size_t count;

	if (!frame || dwarf_frame_info(frame, NULL, NULL, &is_signal) != info.link ||
	    dwarf_frame_cfa(frame, &cfa, &count) || !count)
		return (struct rule){ .kind = RULE_NONE };

	bool is_plain = !is_signal && count == 1 && cfa->atom == DW_OP_bregx && cfa->number < MAX_REGISTERS &&
	                (int64_t)cfa->number2 == (int32_t)cfa->number2;
	for (uint32_t number = 0; number < register_count(machine); number++)
		is_plain &= number == info.sp || add_save(&rule, frame, number, &info);
	if (!is_plain || rule.kind == RULE_OUTERMOST)
		return (struct rule){ .kind = rule.kind == RULE_OUTERMOST ? RULE_OUTERMOST : RULE_GENERAL };
	rule.cfa_register = (uint8_t)cfa->number;
	rule.cfa_offset = (int32_t)cfa->number2;
	return rule;
}

bool cfi_step(const struct cfi *cfi, uint64_t address, struct registers *registers, struct stack_copy *copy,
              bool *was_interrupted)
{
	const struct machine_info info = machine_info(registers->machine);
	const struct registers callee = *registers;
	struct cfi_context context = { &callee, copy, 0 };
	AUTO_FREE Dwarf_Frame *frame = find_frame(cfi, address);
	Dwarf_Op room[REGISTER_OPS], *ops;
	size_t count;
	uint64_t cfa;

	if (!frame || dwarf_frame_info(frame, NULL, NULL, was_interrupted) < 0 ||
	    dwarf_frame_cfa(frame, &ops, &count) || !cfi_evaluate(&context, ops, count, false, &cfa))
		return false;
	registers->values[info.sp] = context.cfa = cfa;
	for (uint32_t number = 0; number < register_count(registers->machine); number++) {
		const bool is_known = dwarf_frame_register(frame, (int)number, room, &ops, &count) == 0 &&
		                      (!count || cfi_evaluate(&context, ops, count, true, &registers->values[number]));

		/*
		 * Only the return address is essential. An epilogue may have restored another register, from below the
		 * copy.
		 */
		if (!is_known && number == info.link)
			return false;
	}
	return true;
}
