#include "tests/unit/unit.h"

#include <dwarf.h>

#include "symbols/cfi_expression.h"
#include "tests/unit/own_stack.h"

enum {
	DEPTH = 30
};

static struct own_stack *take(uint32_t depth)
{
	if (MACHINE_HOST == MACHINE_OTHER)
		skip();

	struct own_stack *const own = own_stack_create();
	own_stack_descend(own, depth);
	return own;
}

static uint32_t count_named(const struct own_stack *own, const char *name)
{
	uint32_t count = 0;

	for (uint32_t depth = 0; depth < own->depth; depth++) {
		const struct frame *const frame = &own->frames.all.items[own->numbers[depth]];
		const struct place place = image_find_place(frame->image, frame->offset);

		count += place_is_named(&place) &&
		         strncmp(symtab_name(&frame->image->table, place.symbol), name, strlen(name)) == 0;
	}
	return count;
}

TEST(our_own_stack_unwinds_to_its_start)
{
	struct own_stack *const own = take(DEPTH);

	assert_int_equal(own_stack_unwind(own, own->size), STACK_COMPLETE);
	assert_int_equal(count_named(own, "own_stack_descend"), DEPTH + 1);
	assert_int_equal(count_named(own, "main"), 1);
	own_stack_destroy(own);
}

TEST(a_short_copy_gives_the_innermost_frames_and_says_that_there_are_more)
{
	struct own_stack *const own = take(DEPTH);
	uint32_t whole[MAX_STACK_DEPTH];

	own_stack_unwind(own, own->size);
	memcpy(whole, own->numbers, sizeof(whole));
	for (size_t size = 0, depth = own->depth; size < own->size; size += 20) {
		const enum stack_end end = own_stack_unwind(own, size);

		assert_int_equal(end, own->depth == depth ? STACK_COMPLETE : STACK_TOO_DEEP);
		assert_memory_equal(own->numbers, whole, own->depth * sizeof(*whole));
	}
	own_stack_destroy(own);
}

TEST(no_stack_is_deeper_than_the_limit)
{
	struct own_stack *const own = take(MAX_STACK_DEPTH + 1);

	assert_int_not_equal(own_stack_unwind(own, own->size), STACK_COMPLETE);
	assert_in_range(own->depth, DEPTH, MAX_STACK_DEPTH);
	own_stack_destroy(own);
}

/* Words of the stack take each other's places, so that many are good return addresses and frame pointers. */
TEST(a_scrambled_stack_ends_and_has_only_mapped_code)
{
	struct own_stack *const own = take(DEPTH);
	uint64_t seed = 1, failures = 0;

	for (uint32_t turn = 0; turn < 3000; turn++) {
		const struct mapping *const code = &own->mappings.items[random_below(&seed, own->mappings.count)];

		memmove(own->bytes + 8 * random_below(&seed, own->size / 8),
		        own->bytes + 8 * random_below(&seed, own->size / 8), 8);
		own->registers.pc = code->start + random_below(&seed, code->end - code->start);
		failures += own_stack_unwind(own, own->size) != STACK_COMPLETE;
		assert_in_range(own->depth, 1, MAX_STACK_DEPTH);
		if (turn % 500 == 0)
			frames_sweep(&own->frames);
	}
	assert_true(failures > 1000);
	own_stack_destroy(own);
}

/* As GNU ld describes the PLT of x86-64: a stub has pushed a word from its eleventh byte on. */
TEST(the_expression_for_a_plt_stub_depends_on_the_pc)
{
	const Dwarf_Op ops[] = { { DW_OP_breg7, 8, 0, 0 }, { .atom = DW_OP_breg16 }, { .atom = DW_OP_lit15 },
		                 { .atom = DW_OP_and },    { .atom = DW_OP_lit11 },  { .atom = DW_OP_ge },
		                 { .atom = DW_OP_lit3 },   { .atom = DW_OP_shl },    { .atom = DW_OP_plus } };
	struct registers registers = { .machine = MACHINE_X86_64, .values[7] = 1000 };
	const struct cfi_context context = { &registers, &(struct stack_copy){ .word_size = 8 }, 0 };
	uint64_t cfa;

	for (registers.pc = 0x1020; registers.pc < 0x1030; registers.pc++) {
		assert_true(cfi_evaluate(&context, ops, ARRAY_SIZE(ops), false, &cfa));
		assert_int_equal(cfa, registers.pc < 0x102b ? 1008 : 1016);
	}
	assert_false(cfi_evaluate(&context, ops, ARRAY_SIZE(ops), true, &cfa));
	assert_false(cfi_evaluate(&context, ops + 2, 2, false, &cfa));
	assert_false(
		cfi_evaluate(&context, (Dwarf_Op[]){ { .atom = DW_OP_lit1 }, { .atom = DW_OP_bra } }, 2, false, &cfa));
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(our_own_stack_unwinds_to_its_start),
	          cmocka_unit_test(a_short_copy_gives_the_innermost_frames_and_says_that_there_are_more),
	          cmocka_unit_test(no_stack_is_deeper_than_the_limit),
	          cmocka_unit_test(a_scrambled_stack_ends_and_has_only_mapped_code),
	          cmocka_unit_test(the_expression_for_a_plt_stub_depends_on_the_pc));
}
