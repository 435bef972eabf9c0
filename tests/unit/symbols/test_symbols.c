/* Symbol tables, address spaces, kallsyms and demangling. */
#include "tests/unit/unit.h"

#include "config.h"
#include "symbols/demangle.h"
#include "symbols/dso/address_space.h"
#include "symbols/dso/dso_ops.h"
#include "symbols/kernel/kallsyms.h"
#include "tests/unit/symbols/pool.h"

static const char *name_at(const struct symtab *table, uint64_t offset)
{
	const struct symbol *const symbol = symtab_find(table, offset);

	return !symbol ? "none" : symbol->name ? symtab_name(table, symbol) : "nameless";
}

static void add(struct symtab *table, uint64_t start, uint64_t size, const char *name, enum binding binding)
{
	symtab_add(table,
	           &(struct symbol_source){ start, size ? size : 0x1000, name, NULL, binding, !size, NULL, false });
}

TEST(an_address_never_gets_a_neighbours_name)
{
	struct symtab table = { 0 };

	add(&table, 0x300, 0, "sizeless", BINDING_GLOBAL);
	add(&table, 0x100, 0x80, "outer", BINDING_GLOBAL);
	add(&table, 0x110, 0, "label", BINDING_LABEL);
	add(&table, 0x120, 0x10, "inner", BINDING_LOCAL);
	add(&table, 0x100, 0x80, NULL, BINDING_LABEL);
	add(&table, 0x340, 0x10, NULL, BINDING_LABEL);
	symtab_finish(&table);
	assert_string_equal(name_at(&table, 0xff), "none");
	assert_string_equal(name_at(&table, 0x110), "outer");
	assert_string_equal(name_at(&table, 0x120), "inner");
	assert_string_equal(name_at(&table, 0x17f), "outer");
	assert_string_equal(name_at(&table, 0x180), "none");
	assert_string_equal(name_at(&table, 0x33f), "sizeless");
	assert_string_equal(name_at(&table, 0x340), "nameless");
	assert_string_equal(name_at(&table, 0x350), "none");
	symtab_deinit(&table);
}

TEST(the_public_alias_gives_the_name)
{
	struct symtab table = { 0 };

	add(&table, 0x100, 8, "__GI___write", BINDING_LOCAL);
	add(&table, 0x100, 8, "__write", BINDING_GLOBAL);
	add(&table, 0x100, 8, "write@@GLIBC_2.2.5", BINDING_WEAK);
	add(&table, 0x200, 8, "cfree", BINDING_GLOBAL);
	add(&table, 0x200, 8, "free", BINDING_GLOBAL);
	symtab_finish(&table);
	assert_string_equal(name_at(&table, 0x100), "write");
	assert_string_equal(name_at(&table, 0x200), "free");
	symtab_deinit(&table);
}

TEST(each_segment_has_its_own_distance_from_offset_to_address)
{
	struct symtab table = { 0 };

	vector_push(&table.segments, (struct segment){ 0x1000, 0x100, 0x401000 });
	vector_push(&table.segments, (struct segment){ 0x1100, 0x100, 0x900100 });
	add(&table, 0x401000, 0x200, "near", BINDING_GLOBAL);
	add(&table, 0x900100, 0x200, "far", BINDING_GLOBAL);
	symtab_finish(&table);
	assert_string_equal(name_at(&table, 0x10ff), "near");
	assert_string_equal(name_at(&table, 0x1100), "far");
	assert_string_equal(name_at(&table, 0x1200), "none");
	assert_int_equal(symtab_function_offset(&table, 0x1180), 0x1100);
	symtab_deinit(&table);
}

TEST(an_address_space_agrees_with_a_page_table_through_random_changes)
{
	enum {
		PAGES = 64
	};
	const struct test_pool pool = test_pool_create();
	struct dso *const dsos[] = { dso_create(pool.dsos, &(struct dso_config){ DSO_OTHER, .path = "a" }),
		                     dso_create(pool.dsos, &(struct dso_config){ DSO_OTHER, .path = "b" }) };
	struct mapping model[PAGES] = { 0 };
	address_space mappings = { 0 };
	uint64_t seed = 4;

	for (uint64_t time_ns = 1; time_ns < 5000; time_ns++) {
		const uint64_t start = random_below(&seed, PAGES), end = start + random_below(&seed, PAGES - start + 1);
		const struct mapping new = { start, end, random_below(&seed, 2), time_ns, dsos[random_below(&seed, 2)],
			                     false };
		const enum {
			MAP,
			FILL,
			UNMAP
		} action = random_below(&seed, 3);

		if (action == UNMAP)
			address_space_unmap(&mappings, start, end);
		else
			(action == MAP ? address_space_map : address_space_fill)(&mappings, &new);
		for (struct mapping *page = model + start; page < model + end; page++) {
			if (action == UNMAP)
				page->dso = NULL;
			else if (!page->dso || (action == MAP && (page->dso != new.dso || page->bias != new.bias)))
				*page = new;
		}
		for (uint64_t page = 0; page < PAGES; page++) {
			const struct mapping *const found = address_space_find(&mappings, page);

			assert_ptr_equal(found ? found->dso : NULL, model[page].dso);
			assert_true(!found ||
			            (found->since_ns == model[page].since_ns && found->bias == model[page].bias));
		}
	}
	vector_deinit(&mappings);
	test_pool_destroy(pool);
}

static const char modules[] = "ext4 4096 1 jbd2, Live 0xffffffffc0001000\n";

static enum dso_error read_text(const char *symbols, struct symtab *table, struct kernel_text *text)
{
	AUTO_FCLOSE FILE *stream = fmemopen((char *)symbols, strlen(symbols), "r");

	return kallsyms_read(stream, modules, table, text);
}

TEST(kernel_symbols_end_at_the_next_one_or_with_their_module)
{
	struct symtab table = { 0 };
	struct kernel_text text = { 0 };

	assert_int_equal(read_text("0000000000000000 A fixed_percpu_data\n"
	                           "ffffffff81000000 T _stext\n"
	                           "ffffffff81000000 t first\n"
	                           "ffffffff81000100 T __pfx_second\n"
	                           "ffffffff81000110 T second\n"
	                           "ffffffff81000200 D _etext\n"
	                           "ffffffff81000300 D data\n"
	                           "ffffffffc0005000 t bpf_prog_1_filter\t[bpf]\n"
	                           "ffffffffc0001000 t ext4_read\t[ext4]\n",
	                           &table, &text),
	                 DSO_ERROR_NONE);
	assert_int_equal(text.end - text.start, 0x200);
	assert_string_equal(name_at(&table, 0xffffffff810000ff), "first");
	assert_string_equal(name_at(&table, 0xffffffff81000100), "second");
	assert_string_equal(name_at(&table, 0xffffffff81000300), "none");
	assert_string_equal(symtab_module(&table, symtab_find(&table, 0xffffffffc0001fff)), "ext4");
	assert_string_equal(name_at(&table, 0xffffffffc0002000), "none");
	assert_string_equal(name_at(&table, 0xffffffffc0005010), "bpf_prog_1_filter");
	symtab_deinit(&table);
}

TEST(hidden_kernel_addresses_give_no_names)
{
	struct symtab table = { 0 };
	struct kernel_text text = { 0 };

	assert_int_equal(read_text("0000000000000000 T _stext\n0000000000000000 t first\n", &table, &text),
	                 DSO_ERROR_HIDDEN);
	assert_string_equal(name_at(&table, 0), "none");
	symtab_deinit(&table);
}

TEST(modules_count_as_changed_when_they_move_not_when_they_are_used)
{
	assert_true(kallsyms_same_modules(modules, "ext4 4096 7 - Live 0xffffffffc0001000\n"));
	assert_false(kallsyms_same_modules(modules, "ext4 4096 1 - Live 0xffffffffc0009000\n"));
	assert_false(kallsyms_same_modules(modules, NULL));
}

TEST(a_module_names_samples_only_if_no_other_can_have_been_in_its_place)
{
	static const char rival[] = "xfs 8192 0 - Live 0xffffffffc0000000\n",
			  neighbour[] = "xfs 4096 0 - Live 0xffffffffc0000000\n";
	static const struct {
		const char *earlier, *before, *after, *name;
	} cases[] = {
		{ modules, modules, modules, "ext4_read" },
		{ neighbour, modules, modules, "ext4_read" },
		{ rival, modules, modules, "none" },
		{ modules, modules, rival, "none" },
		{ NULL, NULL, modules, "none" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct symtab table = { 0 };

		read_text("ffffffffc0001000 t ext4_read\t[ext4]\nffffffffc0005000 t bpf_prog\t[bpf]\n", &table, NULL);
		assert_int_equal(kallsyms_drop_moved(&table, cases[i].earlier, cases[i].before, cases[i].after),
		                 *cases[i].name == 'e');
		assert_string_equal(name_at(&table, 0xffffffffc0001000), cases[i].name);
		assert_string_equal(name_at(&table, 0xffffffffc0005000), "bpf_prog");
		symtab_deinit(&table);
	}
}

TEST(cpp_and_rust_names_are_demangled_with_their_suffixes)
{
#ifndef HAVE_LIBIBERTY
	skip_without("ptop with libiberty");
#endif
	assert_new_string_equal(demangle("_ZN2ns3Foo3barEi"), "ns::Foo::bar(int)");
	assert_new_string_equal(demangle("_Z3maxIiET_S0_S0_"), "max<int>(int, int)");
	assert_new_string_equal(demangle("_ZN2ns3Foo3barEi.isra.0.cold"), "ns::Foo::bar(int).isra.0.cold");
	assert_new_string_equal(demangle("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
	assert_new_string_equal(demangle("_ZN29_$LT$a..B$u20$as$u20$c..D$GT$3run17h0123456789abcdefE.llvm.7"),
	                        "<a::B as c::D>::run.llvm.7");
	assert_new_string_equal(demangle("_RNvNtCs1234_7mycrate3foo3bar"), "mycrate::foo::bar");
	assert_null(demangle("main"));
	assert_null(demangle("_Znonsense"));
}

TEST(names_of_other_languages_are_demangled)
{
	assert_new_string_equal(demangle("camlShapes__grow_169"), "Shapes.grow");
	assert_new_string_equal(demangle("camlStdlib__List.map_313"), "Stdlib.List.map");
	assert_new_string_equal(demangle("camlVector__$2b$2b_12"), "Vector.++");
	assert_new_string_equal(demangle("__shapes_MOD_grow"), "shapes::grow");
	assert_null(demangle("caml_alloc"));
	assert_null(demangle("_DYNAMIC"));
#ifdef HAVE_LIBIBERTY
	assert_new_string_equal(demangle("_D6shapes3Box4growMFiZv"), "shapes.Box.grow(int)");
	assert_new_string_equal(demangle("_ZN3app14gr$uf6$$udf$er17h0123456789abcdefE"), "app::größer");
#endif
}

/* Each parameter is a pair of the one before it, so the text doubles thirty times. */
TEST(a_name_that_expands_without_bound_stays_mangled)
{
	char name[512] = "_Z1f1PIiiE";

	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRST"; *digit; digit++)
		snprintf(name + strlen(name), sizeof(name) - strlen(name), "S_IS%c_S%c_E", *digit, *digit);
	assert_null(demangle(name));
}

TEST(an_index_changes_no_answer_wherever_the_symbols_lie)
{
	uint64_t seed = 11;

	for (uint64_t count = 1; count < 600; count = count * 2 + 1) {
		struct symtab plain = { 0 };

		for (uint64_t i = 0; i < count; i++)
			symtab_add(&plain, &(struct symbol_source){ .start = (random_below(&seed, 9) / 7 << 62) + 100 +
			                                                     random_below(&seed, 40 * count),
			                                            .size = 1 + random_below(&seed, 90),
			                                            .name = "f" });
		symtab_finish(&plain);

		struct symtab indexed = plain;
		symtab_build_index(&indexed);
		for (uint64_t address = 0; address < 40 * count + 300; address++) {
			assert_ptr_equal(symtab_find(&indexed, address), symtab_find(&plain, address));
			assert_ptr_equal(symtab_find(&indexed, address | UINT64_C(1) << 62),
			                 symtab_find(&plain, address | UINT64_C(1) << 62));
		}
		symtab_deinit(&indexed);
	}
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(an_address_never_gets_a_neighbours_name),
	          cmocka_unit_test(the_public_alias_gives_the_name),
	          cmocka_unit_test(each_segment_has_its_own_distance_from_offset_to_address),
	          cmocka_unit_test(an_address_space_agrees_with_a_page_table_through_random_changes),
	          cmocka_unit_test(kernel_symbols_end_at_the_next_one_or_with_their_module),
	          cmocka_unit_test(hidden_kernel_addresses_give_no_names),
	          cmocka_unit_test(modules_count_as_changed_when_they_move_not_when_they_are_used),
	          cmocka_unit_test(a_module_names_samples_only_if_no_other_can_have_been_in_its_place),
	          cmocka_unit_test(cpp_and_rust_names_are_demangled_with_their_suffixes),
	          cmocka_unit_test(names_of_other_languages_are_demangled),
	          cmocka_unit_test(a_name_that_expands_without_bound_stays_mangled),
	          cmocka_unit_test(an_index_changes_no_answer_wherever_the_symbols_lie));
}
