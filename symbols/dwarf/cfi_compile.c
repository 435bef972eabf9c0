#include "symbols/dwarf/cfi_compile.h"

#include <dwarf.h>

#include "src/base/hash.h"
#include "src/base/map.h"
#include "symbols/dwarf/cfi_program.h"
#include "symbols/dwarf/debug_file.h"
#include "symbols/elf/go_file.h"
#include "symbols/elf/segments.h"

struct function_entry {
	struct frame_description description;
	bool is_of_eh_frame;
};

/* A rule, or the hash of a general rule's program, with its index. */
struct known_rule {
	struct rule rule;
	uint32_t index;
};

struct compiler {
	struct cfi *cfi;
	struct machine_info machine;
	VECTOR(struct function_entry) entries;
	bool reads_eh_frame;
	const struct frame_description *current;
	struct map rules;
};

static void add_op(struct cfi *cfi, uint32_t atom, uint64_t number)
{
	vector_push(&cfi->ops, (struct cfi_op){ atom, number, 0 });
}

/* An operation that cfi_evaluate does not know ends the expression, and makes it fail. */
static void add_expression(struct cfi *cfi, struct cursor code)
{
	for (size_t count = 0; code.left && count < MAX_RULE_OPS; count++) {
		const uint8_t atom = cursor_u8(&code);
		struct cfi_op op = { .atom = atom < DW_OP_lo_user ? atom : 0 };

		if (atom >= DW_OP_const1u && atom <= DW_OP_const8s) {
			const uint32_t size = 1U << (atom - DW_OP_const1u) / 2, unused_bits = 64 - 8 * size;

			op.number = size == 1   ? cursor_u8(&code)
			            : size == 2 ? cursor_u16(&code)
			            : size == 4 ? cursor_u32(&code)
			                        : cursor_u64(&code);
			if ((atom - DW_OP_const1u) % 2)
				op.number = (uint64_t)((int64_t)(op.number << unused_bits) >> unused_bits);
		} else if (atom == DW_OP_constu || atom == DW_OP_plus_uconst || atom == DW_OP_regx ||
		           atom == DW_OP_bregx) {
			op.number = cursor_leb128(&code, false);
			op.number2 = atom == DW_OP_bregx ? cursor_leb128(&code, true) : 0;
		} else if (atom == DW_OP_consts || (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)) {
			op.number = cursor_leb128(&code, true);
		}
		op.atom = code.failed ? 0 : op.atom;
		vector_push(&cfi->ops, op);
	}
}

static void add_location(struct cfi *cfi, const struct cfi_location *location, uint32_t number)
{
	if (location->kind == LOCATION_UNCHANGED || location->kind == LOCATION_UNDEFINED)
		return;
	if (location->kind == LOCATION_REGISTER) {
		add_op(cfi, DW_OP_regx, location->number);
	} else {
		add_op(cfi, DW_OP_call_frame_cfa, 0);
		if (location->kind == LOCATION_AT_OFFSET || location->kind == LOCATION_IS_OFFSET)
			add_op(cfi, DW_OP_plus_uconst, (uint64_t)location->offset);
		else
			add_expression(cfi, cursor_over(location->expression, location->number));
	}
	if (location->kind == LOCATION_IS_OFFSET || location->kind == LOCATION_IS_EXPRESSION)
		add_op(cfi, DW_OP_stack_value, 0);
	add_op(cfi, CFI_OP_SET_REGISTER, number);
}

/* Appends the rule's program to the operations. */
static struct rule general_rule(const struct compiler *compiler, const struct cfi_state *state)
{
	struct cfi *const cfi = compiler->cfi;
	const size_t first = cfi->ops.count;

	if (state->cfa.kind == LOCATION_REGISTER)
		vector_push(&cfi->ops, (struct cfi_op){ DW_OP_bregx, state->cfa.number, (uint64_t)state->cfa.offset });
	else
		add_expression(cfi, cursor_over(state->cfa.expression, state->cfa.number));
	add_op(cfi, compiler->current->is_signal_frame ? CFI_OP_SET_SIGNAL_CFA : CFI_OP_SET_CFA, 0);
	for (uint32_t number = 0; number <= compiler->machine.link; number++)
		add_location(cfi, &state->registers[number], number);
	if (cfi->ops.count - first <= MAX_RULE_OPS)
		return (struct rule){ .kind = RULE_GENERAL,
			              .cfa_offset = (int32_t)first,
			              .pointer_offset = (int32_t)(cfi->ops.count - first) };
	cfi->ops.count = first;
	return (struct rule){ .kind = RULE_NONE };
}

/* Returns false unless the register is unchanged or saved at a fixed offset from the CFA. */
static bool add_save(struct rule *rule, const struct cfi_location *location, uint32_t number, uint8_t word_size)
{
	if (location->kind == LOCATION_UNCHANGED || location->kind == LOCATION_UNDEFINED)
		return true;

	const int64_t slot = location->offset >> __builtin_ctz(word_size);
	if (location->kind != LOCATION_AT_OFFSET || location->offset & (word_size - 1) || slot != (int16_t)slot ||
	    rule->save_count == MAX_SAVES)
		return false;
	rule->saves[rule->save_count].number = (uint16_t)number;
	rule->saves[rule->save_count++].slot = (int16_t)slot;
	return true;
}

static struct rule rule_of(const struct compiler *compiler, const struct cfi_state *state)
{
	const struct machine_info *const machine = &compiler->machine;
	const struct cfi_location *const cfa = &state->cfa;
	struct rule rule = { .kind = RULE_PLAIN,
		             .cfa_register = (uint8_t)cfa->number,
		             .cfa_offset = (int32_t)cfa->offset };
	bool is_plain = !compiler->current->is_signal_frame && cfa->kind == LOCATION_REGISTER &&
	                cfa->number < MAX_REGISTERS && cfa->offset == rule.cfa_offset;

	if (cfa->kind == LOCATION_UNCHANGED || compiler->current->return_register != machine->link)
		return (struct rule){ .kind = RULE_NONE };
	if (state->registers[machine->link].kind == LOCATION_UNDEFINED)
		return (struct rule){ .kind = RULE_OUTERMOST };
	for (uint32_t left = state->mentioned; left; left &= left - 1) {
		const uint32_t number = (uint32_t)__builtin_ctz(left);

		is_plain &= number == machine->sp || number > machine->link ||
		            add_save(&rule, &state->registers[number], number, machine->word_size);
	}
	return is_plain ? rule : general_rule(compiler, state);
}

/* Index 0 is that of no rule, which also stands for those beyond what a row can number. */
static uint16_t intern_rule(struct compiler *compiler, struct rule rule)
{
	struct cfi *const cfi = compiler->cfi;
	const size_t first = rule.kind == RULE_GENERAL ? (size_t)rule.cfa_offset : cfi->ops.count;
	struct rule key = rule;
	bool is_new;

	if (rule.kind == RULE_GENERAL) {
		const uint64_t hash =
			hash_bytes(0, cfi->ops.items + first, (cfi->ops.count - first) * sizeof(struct cfi_op));

		key.cfa_offset = (int32_t)(uint32_t)hash;
		key.pointer_offset = (int32_t)(uint32_t)(hash >> 32);
	}

	struct known_rule *const known = map_insert(&compiler->rules, &key, &is_new);
	if (is_new && cfi->rules.count <= UINT16_MAX) {
		known->index = (uint32_t)cfi->rules.count;
		vector_push(&cfi->rules, rule);
	} else {
		cfi->ops.count = first;
	}
	return (uint16_t)known->index;
}

/* Rows come in order. One that starts where the last did replaces it. */
static void add_row(struct cfi *cfi, uint64_t address, uint16_t rule)
{
	const struct cfi_block *block = cfi->blocks.count ? &cfi->blocks.items[cfi->blocks.count - 1] : NULL;
	struct cfi_row *const last = block ? &cfi->rows.items[cfi->rows.count - 1] : NULL;

	if (last && (last->rule == rule || block->start + last->offset == address)) {
		last->rule = rule;
		return;
	}
	if (!block || address - block->start > UINT16_MAX) {
		vector_push(&cfi->blocks, (struct cfi_block){ address, cfi->rows.count });
		block = &cfi->blocks.items[cfi->blocks.count - 1];
	}
	vector_push(&cfi->rows, (struct cfi_row){ (uint16_t)(address - block->start), rule });
}

static void add_state(void *context, uint64_t address, const struct cfi_state *state)
{
	struct compiler *const compiler = context;

	add_row(compiler->cfi, address, intern_rule(compiler, rule_of(compiler, state)));
}

/* What the linker has dropped lies at address 0. */
static void collect_entry(void *context, const struct frame_description *description)
{
	struct compiler *const compiler = context;

	if (description->start && description->size && description->start + description->size > description->start)
		vector_push(&compiler->entries, (struct function_entry){ *description, compiler->reads_eh_frame });
}

static int compare_entries(const void *left, const void *right)
{
	const struct function_entry *const a = left, *const b = right;
	const int order = COMPARE(a->description.start, b->description.start);

	return order ? order : COMPARE(b->is_of_eh_frame, a->is_of_eh_frame);
}

/* Of entries that overlap, the first is kept, and .eh_frame comes before .debug_frame. */
static void compile_entries(struct compiler *compiler)
{
	uint64_t end = 0;

	map_init(&compiler->rules, sizeof(struct rule), sizeof(struct known_rule));
	intern_rule(compiler, (struct rule){ .kind = RULE_NONE });
	vector_sort(&compiler->entries, compare_entries);
	vector_for_each(entry, &compiler->entries) {
		if (entry->description.start < end)
			continue;
		compiler->current = &entry->description;
		add_row(compiler->cfi, cfi_program_run(&entry->description, add_state, compiler), 0);
		end = entry->description.start + entry->description.size;
	}
	map_deinit(&compiler->rules);
}

static void compile_sections(struct cfi *cfi, Elf *elf, const struct debug_file *debug)
{
	struct compiler compiler = { .cfi = cfi, .machine = machine_info(cfi->machine), .reads_eh_frame = true };
	Elf_Scn *const section = elf_file_section(elf, ".eh_frame");
	GElf_Shdr header = { 0 };
	Elf_Data *const data = !gelf_getshdr(section, &header)     ? segments_eh_frame(elf, &header.sh_addr)
	                       : header.sh_size <= MAX_TABLE_BYTES ? elf_rawdata(section, NULL)
	                                                           : NULL;

	eh_frame_for_each(elf, data, header.sh_addr, true, collect_entry, &compiler);
	compiler.reads_eh_frame = false;
	if (debug) {
		elf_compress_gnu(elf_file_section(debug->elf, ".zdebug_frame"), 0, 0);
		eh_frame_for_each(debug->elf, elf_getdata(elf_file_debug_section(debug->elf, "frame"), NULL), 0, false,
		                  collect_entry, &compiler);
	}
	compile_entries(&compiler);
	vector_deinit(&compiler.entries);
}

struct cfi *cfi_compile(int fd, int debug_fd)
{
	AUTO_ELF Elf *elf = elf_file_open(fd);
	struct go_table table;
	GElf_Ehdr file;

	if (!gelf_getehdr(elf, &file))
		return NULL;

	struct cfi *const cfi = ecalloc(1, sizeof(*cfi));
	const enum go_status go = go_file_is_possible(elf) ? go_file_read_table(elf, &table) : GO_ABSENT;
	const bool has_debug_frame = go != GO_READ && (debug_fd >= 0 || elf_file_debug_section(elf, "frame"));
	struct debug_file *const debug = has_debug_frame ? debug_file_open_frames(debug_fd >= 0 ? debug_fd : fd) : NULL;

	cfi->machine = file.e_machine == EM_X86_64    ? MACHINE_X86_64
	               : file.e_machine == EM_386     ? MACHINE_I386
	               : file.e_machine == EM_AARCH64 ? MACHINE_ARM64
	                                              : MACHINE_OTHER;
	cfi->entry = file.e_entry;
	cfi->is_unknown_go = go == GO_UNREADABLE;
	if (go == GO_READ)
		sp_deltas_init(&cfi->go, &table);
	if (cfi->machine != MACHINE_OTHER)
		compile_sections(cfi, elf, debug);
	debug_file_close(debug);
	return cfi;
}
