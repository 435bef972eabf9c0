/* Frames that are worked out from instructions, and what a return address follows. */
#include "tests/unit/unit.h"

#include "config.h"
#include "symbols/code/return_site.h"
#include "symbols/code/x86_frame.h"

enum {
	START = 32,
	BX = 3, /* as DWARF numbers them on x86-64 */
	BP = 6,
	SP = 7
};

static uint8_t code[4096];

static enum code_read read_code(__attribute__((unused)) void *context, uint64_t offset, uint8_t *bytes)
{
	if (offset > sizeof(code) - CODE_WINDOW)
		return CODE_ABSENT;
	memcpy(bytes, code + offset, CODE_WINDOW);
	return CODE_READ;
}

/* Loads a function from hexadecimal bytes, with a | before the location. */
static struct x86_location load(const char *text)
{
	struct x86_location location = { .start = START, .end = START, .has_entry = true };

	memset(code, 0xcc, sizeof(code));
	for (char *end; *text; text = end + strspn(end, " ")) {
		location.offset = *text == '|' ? location.end : location.offset;
		code[location.end++] = (uint8_t)strtoul(text + (*text == '|'), &end, 16);
	}
	return location;
}

static struct rule rule_at(struct x86_location location, enum machine machine)
{
#ifndef HAVE_ZYDIS
	skip_without("ptop with Zydis");
#endif
	struct x86_functions known = { 0 };
	const struct rule rule =
		x86_frame_rule(&known, &(struct code_reader){ .read = read_code, .machine = machine }, &location);

	x86_functions_clear(&known);
	return rule;
}

static int32_t slot_of(const struct rule *rule, uint32_t number)
{
	for (size_t i = 0; i < rule->save_count; i++)
		if (rule->saves[i].number == number)
			return rule->saves[i].slot;
	return 0;
}

TEST(the_entry_and_the_return_tell_the_same_at_every_instruction)
{
	static const struct {
		uint32_t offset, size;
	} steps[] = { { 0, 8 },   { 1, 16 },  { 2, 24 },  { 6, 64 }, { 8, 64 },
		      { 10, 64 }, { 14, 24 }, { 15, 16 }, { 16, 8 } };

	/* push rbp; push rbx; sub rsp, 40; dec ecx; jnz back; add rsp, 40; pop rbx; pop rbp; ret */
	const struct x86_location function = load("55 53 48 83 ec 28 ff c9 75 fc 48 83 c4 28 5b 5d c3");

	for (size_t i = 0; i < 2 * ARRAY_SIZE(steps); i++) {
		struct x86_location location = i % 2 ? function : (struct x86_location){ 0 };

		location.offset = START + steps[i / 2].offset;

		const struct rule rule = rule_at(location, MACHINE_X86_64);
		assert_int_equal(rule.kind, RULE_DERIVED);
		assert_int_equal(rule.cfa_register, SP);
		assert_int_equal(rule.cfa_offset, steps[i / 2].size);
		assert_true(rule.cfa_offset < 24 || (slot_of(&rule, BP) == -2 && slot_of(&rule, BX) == -3));
	}
}

TEST(a_frame_pointer_is_used_where_one_path_moves_the_stack_pointer)
{
	/* push rbp; mov rbp, rsp; jz over; sub rsp, rax; nop; leave; ret */
	const struct rule rule = rule_at(load("55 48 89 e5 74 03 48 29 c4 |90 c9 c3"), MACHINE_X86_64);

	assert_int_equal(rule.cfa_register, BP);
	assert_int_equal(rule.cfa_offset, 16);
}

TEST(a_loop_that_pushes_has_no_frame_of_one_size)
{
	assert_int_equal(rule_at(load("50 |ff c9 75 fb ff e0"), MACHINE_X86_64).kind, RULE_NONE);
}

TEST(paths_that_load_the_stack_pointer_from_different_words_give_no_rule)
{
	/* jz other; mov rsp, [rbp - 8]; jmp join; other: mov rsp, [rbp - 8 or 16]; jmp join; join: call; ret */
	const struct x86_location unnamed = { .offset = START };

	load("74 06 48 8b 65 f8 eb 06 48 8b 65 f8 eb 00 e8 00 01 00 00 c3");
	assert_int_equal(rule_at(unnamed, MACHINE_X86_64).kind, RULE_INDIRECT);
	assert_int_equal(rule_at(unnamed, MACHINE_X86_64).pointer_offset, -8);
	load("74 06 48 8b 65 f8 eb 06 48 8b 65 f0 eb 00 e8 00 01 00 00 c3");
	assert_int_equal(rule_at(unnamed, MACHINE_X86_64).kind, RULE_NONE);
}

TEST(a_call_that_does_not_return_leads_into_no_other_function)
{
	/* push rax; call abort; and then another function: xor eax, eax; ret */
	const uint64_t offset = load("50 e8 00 01 00 |00 31 c0 c3").offset;

	assert_int_equal(
		rule_at((struct x86_location){ .offset = offset, .is_caller = true }, MACHINE_X86_64).cfa_offset, 16);
}

TEST(on_i386_a_call_of_the_next_instruction_is_a_push)
{
	const struct rule rule = rule_at(load("53 e8 00 00 00 00 |5b 5b c3"), MACHINE_I386);

	assert_int_equal(rule.cfa_offset, 12);
	assert_int_equal(slot_of(&rule, BX), -2);
}

TEST(any_bytes_give_a_rule_that_can_be_followed)
{
	static const uint8_t common[] = { 0x48, 0x55, 0x53, 0x5b, 0x5d, 0x83, 0xc4,
		                          0xec, 0x89, 0xe5, 0xc3, 0xc9, 0x74, 0x08 };
	uint64_t seed = 5, found = 0;

	for (uint32_t round = 0; round < 3000; round++) {
		for (size_t i = 0; i < 256; i++)
			code[i] = random_below(&seed, 5) ? common[random_below(&seed, sizeof(common))]
			                                 : (uint8_t)random_below(&seed, 256);

		const struct x86_location location = { START + random_below(&seed, 30), round % 5 == 0, START, 200,
			                               round % 2 };
		const struct rule rule = rule_at(location, round % 3 ? MACHINE_X86_64 : MACHINE_I386);

		assert_true(rule.save_count <= MAX_SAVES && rule.cfa_register < MAX_REGISTERS);
		for (size_t i = 0; i < rule.save_count; i++)
			assert_true(rule.saves[i].number < MAX_REGISTERS && rule.saves[i].slot < 0);
		found += rule.kind == RULE_DERIVED;
	}
	assert_true(found > 300);
}

static enum return_site return_site_of(const char *text, enum machine machine)
{
	return return_site_examine(&(struct code_reader){ .read = read_code, .machine = machine }, load(text).offset);
}

TEST(a_return_address_follows_a_call_of_any_form)
{
	static const char *const calls[] = { "e8 01 02 03 04 |90",    "ff d0 |90",
		                             "41 ff d3 |90",          "ff 10 |90",
		                             "ff 50 08 |90",          "ff 54 24 08 |90",
		                             "ff 15 01 02 03 04 |90", "ff 14 c5 1 2 3 4 |90",
		                             "ff 94 24 1 2 3 4 |90" };

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		assert_int_equal(return_site_of(calls[i], MACHINE_X86_64), SITE_AFTER_CALL);
	assert_int_equal(return_site_of("ff e0 |90", MACHINE_X86_64), SITE_NO_CALL);
	assert_int_equal(return_site_of("ff d0 90 |90", MACHINE_X86_64), SITE_NO_CALL);
	assert_int_equal(return_site_of("|48 c7 c0 0f 00 00 00 0f 05", MACHINE_X86_64), SITE_SIGRETURN);
	assert_int_equal(return_site_of("10 00 00 94 |00", MACHINE_ARM64), SITE_AFTER_CALL);
	assert_int_equal(return_site_of("20 00 3f d6 |00", MACHINE_ARM64), SITE_AFTER_CALL);
	assert_int_equal(return_site_of("c0 03 5f d6 |00", MACHINE_ARM64), SITE_NO_CALL);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(the_entry_and_the_return_tell_the_same_at_every_instruction),
	          cmocka_unit_test(a_frame_pointer_is_used_where_one_path_moves_the_stack_pointer),
	          cmocka_unit_test(a_loop_that_pushes_has_no_frame_of_one_size),
	          cmocka_unit_test(paths_that_load_the_stack_pointer_from_different_words_give_no_rule),
	          cmocka_unit_test(a_call_that_does_not_return_leads_into_no_other_function),
	          cmocka_unit_test(on_i386_a_call_of_the_next_instruction_is_a_push),
	          cmocka_unit_test(any_bytes_give_a_rule_that_can_be_followed),
	          cmocka_unit_test(a_return_address_follows_a_call_of_any_form));
}
