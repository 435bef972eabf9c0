#include "symbols/annotate/listing_parser.h"

#include "symbols/annotate/disassemble.h"
#include "symbols/demangle.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/got.h"
#include "symbols/helpers/parser.h"

enum {
	MAX_INSTRUCTION_TEXT = 1024,
	MAX_REMARKS = 4
};

static void resolve_slots(struct listing *listing, Elf *elf)
{
	struct map slots;

	got_init(&slots);
	vector_for_each(instruction, &listing->instructions)
		if (instruction->slot)
			map_insert(&slots, &instruction->slot, NULL);
	got_resolve(elf, &slots);
	vector_for_each(instruction, &listing->instructions) {
		const struct got_slot *const slot = instruction->slot ? map_find(&slots, &instruction->slot) : NULL;

		if (slot) {
			instruction->target_name = strings_intern(&listing->strings, slot->name);
			instruction->target = slot->is_ifunc ? 0 : slot->target;
		}
	}
	map_deinit(&slots);
}

static void name_targets(struct listing *listing, Elf *elf)
{
	struct symtab table = { 0 };

	elf_read_functions(elf, NULL, &table);
	vector_deinit(&table.segments);
	vector_for_each(instruction, &listing->instructions) {
		const struct symbol *const symbol =
			instruction->target ? symtab_find(&table, instruction->target) : NULL;

		if (symbol && symbol->start == instruction->target && symbol->start != listing->address &&
		    !instruction->target_name)
			instruction->target_name = strings_intern(&listing->strings, symtab_name(&table, symbol));
	}
	symtab_deinit(&table);
}

static void serve_listing(struct channel *channel, const int *fds)
{
	struct listing listing = { .address = channel_get_number(channel, UINT64_MAX) };
	const enum syntax syntax = (enum syntax)channel_get_number(channel, SYNTAX_INTEL);
	const enum target_names names = (enum target_names)channel_get_number(channel, TARGETS_ALL);
	AUTO_ELF Elf *elf = elf_file_open(*fds);
	GElf_Ehdr header = { .e_machine = disassemble_own_machine() };
	byte_vector code;

	channel_get_vector(channel, &code, MAX_LISTED_BYTES);
	listing.size = code.count;
	if (elf)
		gelf_getehdr(elf, &header);
	disassemble(&listing, code.items, header.e_machine, syntax);
	if (elf && names >= TARGETS_THROUGH_GOT)
		resolve_slots(&listing, elf);
	if (elf && names == TARGETS_ALL)
		name_targets(&listing, elf);
	channel_put_number(channel, listing.instructions.count);
	vector_for_each(instruction, &listing.instructions) {
		const uint64_t numbers[] = { instruction->address - listing.address, instruction->target,
			                     instruction->slot, instruction->flow };
		AUTO_FREE char *name =
			instruction->target_name ? estrndup(instruction->target_name, MAX_SYMBOL_NAME - 1) : NULL;

		channel_put(channel, numbers, sizeof(numbers));
		channel_put_text(channel, instruction->text);
		channel_put_text(channel, name);
	}
	channel_put_number(channel, listing.remarks.count);
	vector_for_each(remark, &listing.remarks)
		channel_put_text(channel, *remark);
	listing_deinit(&listing);
	vector_deinit(&code);
}

/* The first instruction is at the start, and each other after the one before it. */
static void get_instruction(struct channel *channel, struct listing *listing)
{
	const size_t count = listing->instructions.count;
	const uint64_t offset = channel_get_number(channel, count ? listing->size - 1 : 0);
	struct instruction instruction = { .address = listing->address + offset, .line = -1 };

	instruction.target = channel_get_number(channel, UINT64_MAX);
	instruction.slot = channel_get_number(channel, UINT64_MAX);
	instruction.flow = (enum flow)channel_get_number(channel, FLOW_CALL);

	AUTO_FREE char *text = channel_get_text(channel, MAX_INSTRUCTION_TEXT);
	AUTO_FREE char *name = channel_get_text(channel, MAX_SYMBOL_NAME);
	channel_require(channel,
	                text && (!count || offset > listing->instructions.items[count - 1].address - listing->address));
	instruction.text = strings_intern(&listing->strings, text);
	instruction.target_name = strings_intern(&listing->strings, name);
	vector_push(&listing->instructions, instruction);
}

void listing_parse(struct listing *listing, const uint8_t *bytes, const struct held_file *file, enum syntax syntax,
                   enum target_names names)
{
	struct channel *const channel = parser_begin(serve_listing, file, NULL);
	const uint64_t numbers[] = { listing->address, syntax, names, listing->size };

	channel_put(channel, numbers, sizeof(numbers));
	channel_put(channel, bytes, (size_t)listing->size);
	for (uint64_t left = channel_get_number(channel, listing->size); left && !channel->error; left--)
		get_instruction(channel, listing);
	for (uint64_t left = channel_get_number(channel, MAX_REMARKS); left; left--) {
		char *const remark = channel_get_text(channel, MAX_INSTRUCTION_TEXT);

		if (remark)
			vector_push(&listing->remarks, remark);
	}
	if (parser_end(channel))
		return;
	listing->instructions.count = 0;
	vector_push(&listing->remarks,
	            easprintf("Its code %s", dso_error_explain(dso_error_of_errno(errno, DSO_ERROR_NO_HELPER))));
}
