#include "symbols/annotate/disassemble.h"

#include <elf.h>

#include "config.h"
#include "src/base/text.h"

#ifdef HAVE_ZYDIS
#include <Zydis/Zydis.h>
#endif
#ifdef HAVE_CAPSTONE
#include <capstone/capstone.h>
#if CS_API_MAJOR < 6
#define CS_ARCH_AARCH64 CS_ARCH_ARM64
#endif
#endif

uint16_t disassemble_own_machine(void)
{
#if defined(__x86_64__)
	return EM_X86_64;
#elif defined(__i386__)
	return EM_386;
#elif defined(__aarch64__)
	return EM_AARCH64;
#else
	return EM_NONE;
#endif
}

__attribute__((unused)) static void add(struct listing *listing, struct instruction instruction, const char *text)
{
	instruction.text = strings_intern(&listing->strings, text);
	instruction.line = -1;
	vector_push(&listing->instructions, instruction);
}

#ifdef HAVE_ZYDIS
static void find_x86_target(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *first,
                            struct instruction *instruction)
{
	const ZydisInstructionCategory category = decoded->meta.category;
	ZyanU64 address;

	instruction->flow = category == ZYDIS_CATEGORY_CALL        ? FLOW_CALL
	                    : category == ZYDIS_CATEGORY_UNCOND_BR ? FLOW_JUMP
	                    : category == ZYDIS_CATEGORY_COND_BR   ? FLOW_BRANCH
	                                                           : FLOW_NEXT;
	if (instruction->flow && decoded->operand_count_visible &&
	    ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(decoded, first, instruction->address, &address)))
		*(first->type == ZYDIS_OPERAND_TYPE_MEMORY ? &instruction->slot : &instruction->target) = address;
}

static void disassemble_x86(struct listing *listing, const uint8_t *bytes, bool is_64, enum syntax syntax)
{
	static const ZydisFormatterProperty unpadded[] = { ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
		                                           ZYDIS_FORMATTER_PROP_DISP_PADDING,
		                                           ZYDIS_FORMATTER_PROP_IMM_PADDING };
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;
	ZydisFormatter formatter;
	char text[256];

	ZydisDecoderInit(&decoder, is_64 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
	                 is_64 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	ZydisFormatterInit(&formatter,
	                   syntax == SYNTAX_INTEL ? ZYDIS_FORMATTER_STYLE_INTEL : ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	for (size_t i = 0; i < ARRAY_SIZE(unpadded); i++)
		ZydisFormatterSetProperty(&formatter, unpadded[i], ZYDIS_PADDING_DISABLED);
	for (uint64_t at = 0; at < listing->size;) {
		struct instruction instruction = { .address = listing->address + at };

		if (!ZYAN_SUCCESS(
			    ZydisDecoderDecodeFull(&decoder, bytes + at, listing->size - at, &decoded, operands)) ||
		    !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
		                                                  decoded.operand_count_visible, text, sizeof(text),
		                                                  instruction.address, NULL))) {
			add(listing, instruction, "(bad)");
			at++;
			continue;
		}
		find_x86_target(&decoded, operands, &instruction);
		add(listing, instruction, text);
		at += decoded.length;
	}
}
#endif

#ifdef HAVE_CAPSTONE
/* A target is the last operand, as in "tbz w0, #3, #0x1234". Capstone 6 writes it without the #. */
static void find_arm64_target(const cs_insn *decoded, struct instruction *instruction)
{
	const char *const name = decoded->mnemonic, *const space = strrchr(decoded->op_str, ' ');
	const char *const last = space ? space + 1 : decoded->op_str;

	if (strcmp(name, "bl") == 0 || text_starts_with(name, "blr"))
		instruction->flow = FLOW_CALL;
	else if (strcmp(name, "b") == 0 || strcmp(name, "br") == 0)
		instruction->flow = FLOW_JUMP;
	else if (text_starts_with(name, "b.") ||
	         (strchr("ct", *name) && (!strcmp(name + 1, "bz") || !strcmp(name + 1, "bnz"))))
		instruction->flow = FLOW_BRANCH;
	if (instruction->flow) /* a register gives 0 */
		instruction->target = strtoull(last + (*last == '#'), NULL, 0);
}

static void disassemble_arm64(struct listing *listing, const uint8_t *bytes)
{
	csh decoder;
	char text[256];

	if (cs_open(CS_ARCH_AARCH64, CS_MODE_LITTLE_ENDIAN, &decoder) != CS_ERR_OK)
		return;

	cs_insn *const decoded = cs_malloc(decoder);
	for (uint64_t at = 0; decoded && at + sizeof(uint32_t) <= listing->size; at += sizeof(uint32_t)) {
		struct instruction instruction = { .address = listing->address + at };
		const uint8_t *next = bytes + at;
		uint64_t address = instruction.address;
		size_t size = sizeof(uint32_t);

		if (cs_disasm_iter(decoder, &next, &size, &address, decoded)) {
			snprintf(text, sizeof(text), "%s %s", decoded->mnemonic, decoded->op_str);
			find_arm64_target(decoded, &instruction);
		} else {
			snprintf(text, sizeof(text), ".inst 0x%02x%02x%02x%02x", bytes[at + 3], bytes[at + 2],
			         bytes[at + 1], bytes[at]);
		}
		add(listing, instruction, text_trim(text));
	}
	cs_free(decoded, 1);
	cs_close(&decoder);
}
#endif

void disassemble(struct listing *listing, const uint8_t *bytes, uint16_t machine, enum syntax syntax)
{
	const bool is_x86 = machine == EM_X86_64 || machine == EM_386;

	(void)bytes, (void)syntax;
#ifdef HAVE_ZYDIS
	if (is_x86) {
		disassemble_x86(listing, bytes, machine == EM_X86_64, syntax);
		return;
	}
#endif
#ifdef HAVE_CAPSTONE
	if (machine == EM_AARCH64) {
		disassemble_arm64(listing, bytes);
		return;
	}
#endif
	vector_push(&listing->remarks,
	            is_x86 || machine == EM_AARCH64
	                    ? easprintf("This ptop cannot show the code. Build it with %s.",
	                                is_x86 ? "Zydis (libzydis-dev)" : "Capstone (libcapstone-dev)")
	                    : estrdup("ptop shows the code of x86 and arm64 alone."));
}
