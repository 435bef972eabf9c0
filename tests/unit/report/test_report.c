/* Tests of src/report/layout/: shortened names, numbers as text, and the choice of columns. */
#include "tests/unit/unit.h"

#include <locale.h>
#include <math.h>

#include "src/base/text.h"
#include "src/profile/keys/own_functions.h"
#include "src/report/layout/columns.h"
#include "src/report/layout/ellipsize.h"
#include "src/report/layout/units.h"

TEST(a_long_name_drops_parameters_then_templates_then_scopes)
{
	static const char name[] = "ns::Table<std::pair<int, long>, Hash>::find_slot(unsigned long) const";

	assert_new_string_equal(ellipsize_symbol(name, 80, "~"), name);
	assert_new_string_equal(ellipsize_symbol(name, 60, "~"),
	                        "ns::Table<std::pair<int, long>, Hash>::find_slot(~) const");
	assert_new_string_equal(ellipsize_symbol(name, 50, "~"), "ns::Table<std::pair<~>, Hash>::find_slot(~) const");
	assert_new_string_equal(ellipsize_symbol(name, 35, "~"), "ns::Table<~>::find_slot(~) const");
	assert_new_string_equal(ellipsize_symbol(name, 32, "~"), "ns::Table<~>::find_slot(~) const");
	assert_new_string_equal(ellipsize_symbol(name, 31, "~"), "~::Table<~>::find_slot(~) const");
	assert_new_string_equal(ellipsize_symbol(name, 25, "~"), "Table::find_slot const");
	assert_new_string_equal(ellipsize_symbol(name, 20, "~"), "~le::find_slot const");
	assert_new_string_equal(ellipsize_symbol(name, 10, "~"), "find_slot~");

	assert_new_string_equal(ellipsize_dotted("java.util.TimSort.mergeLo", 25, "~"), "java.util.TimSort.mergeLo");
	assert_new_string_equal(ellipsize_dotted("java.util.TimSort.mergeLo", 20, "~"), "~TimSort.mergeLo");
	assert_new_string_equal(ellipsize_dotted("java.util.TimSort.mergeLo", 7, "~"), "mergeLo");
	assert_new_string_equal(ellipsize_dotted("java.util.TimSort.mergeLo", 6, "~"), "merge~");
	assert_new_string_equal(ellipsize_dotted("(anonymous) app.js:12", 10, "~"), "~app.js:12");
}

TEST(operators_lambdas_and_traits_keep_their_own_names)
{
	assert_new_string_equal(ellipsize_symbol("a::Stream<char, Traits>::operator<<(long long)", 30, "~"),
	                        "a::Stream<~>::operator<<(~)");
	assert_new_string_equal(ellipsize_symbol("a::Less<Key, Value>::operator()(Key, Key)", 26, "~"),
	                        "a::Less<~>::operator()(~)");
	assert_new_string_equal(
		ellipsize_symbol("server::worker::parse(char*)::{lambda(int)#1}::operator()(int) const", 30, "~"),
		"parse::{lambda#1}::operator()~");
	assert_new_string_equal(ellipsize_symbol("<alloc::vec::Vec<T> as core::ops::Drop>::drop_slow", 20, "~"),
	                        "Vec<~>::drop_slow");
}

TEST(rust_names_keep_their_type_and_lose_their_hashes)
{
	static const struct {
		const char *name;
		int32_t width;
		const char *expected;
	} cases[] = {
		{ "<app::sink::Foo as std::io::Write>::write", 41, "<app::sink::Foo as std::io::Write>::write" },
		{ "<app::sink::Foo as std::io::Write>::write", 40, "<Foo as Write>::write" },
		{ "<app::sink::Foo as std::io::Write>::write.llvm.6276548789469232733", 20, "Foo::write" },
		{ "<&mut W as core::fmt::Write>::write_str", 20, "Write::write_str" },
		{ "<app::Parser<fn() -> u8>>::next", 16, "Parser::next" },
		{ "core::fmt::num::<impl core::fmt::Display for u64>::fmt", 14, "~::u64::fmt" },
		{ "core::ptr::drop_in_place<alloc::vec::Vec<app::Row>>", 24, "drop_in_place<Vec<Row>>" },
		{ "app::sort::<alloc::string::String, app::Less>", 6, "sort" },
		{ "app::parse.llvm.6276548789469232733", 80, "app::parse" },
		{ "app::parse::h0123456789abcdef", 80, "app::parse" },
		{ "app[3c1c0f2a9b8d7e6f]::parse.cold", 80, "app::parse.cold" },
		{ "app::name[abi:cxx11](int)", 25, "app::name[abi:cxx11](int)" },
		{ "app::name[abi:cxx11](int)", 24, "app::name(int)" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_new_string_equal(ellipsize_symbol(cases[i].name, cases[i].width, "~"), cases[i].expected);
}

TEST(inlined_code_of_a_standard_library_is_named_after_its_caller)
{
	static const char chain[] =
		"app::sum\n<core::slice::Iter<app::Row> as core::iter::Iterator>::fold\n<app::Row as "
		"core::ops::Add>::add\n<u64 as core::ops::Add>::add\n<u64>::wrapping_add\ncore::intrinsics::add";
	size_t length = 0;

	assert_ptr_equal(innermost_own_function(chain, &length), strstr(chain, "<app::Row as"));
	assert_int_equal(length, strlen("<app::Row as core::ops::Add>::add"));
	assert_null(innermost_own_function(strstr(chain, "<u64 as"), &length));
	assert_null(innermost_own_function("<alloc::vec::Vec<app::Row>>::push", &length));
	assert_non_null(innermost_own_function("<u64 as app::Mix>::mix", &length));
	assert_null(innermost_own_function(NULL, &length));
}

TEST(a_remedy_is_moved_before_its_fact)
{
	notice_vector notices = { 0 };

	notices_add_remedy_first(&notices, NOTICE_LAG, "libc.so.6 is stripped. Install %s.\nDownloading.", "it");
	notices_add_remedy_first(&notices, NOTICE_LOST, "It is hidden. Run: sysctl a.b=1");
	notices_add_remedy_first(&notices, NOTICE_DROPPED, "Nothing helps.");
	assert_string_equal(notices.items[0].text, "Install it. libc.so.6 is stripped. Downloading.");
	assert_string_equal(notices.items[1].text, "Run: sysctl a.b=1 (It is hidden)");
	assert_string_equal(notices.items[2].text, "Nothing helps.");
	notices_deinit(&notices);
}

TEST(nothing_shortened_is_wider_than_its_column)
{
	static const char *const pieces[] = { "a", "::", "<",    ">",      "(",     ")",      "operator", "日", "->",
		                              "{", " ",  " as ", "<impl ", " for ", ".llvm.", "[abi:",    "]" };
	uint64_t seed = 5;

	if (!setlocale(LC_CTYPE, "C.UTF-8"))
		skip_without("the C.UTF-8 locale");
	for (size_t round = 0; round < 20000; round++) {
		const int32_t width = (int32_t)random_below(&seed, 30);
		const char *const ellipsis = round % 2 ? "…" : "..";
		char name[256] = "";

		for (size_t count = random_below(&seed, 25); count; count--)
			strncat(name, pieces[random_below(&seed, ARRAY_SIZE(pieces))], sizeof(name) - strlen(name) - 1);

		AUTO_FREE char *symbol = ellipsize_symbol(name, width, ellipsis);
		AUTO_FREE char *path = ellipsize_start(name, width, ellipsis);
		assert_true(text_width(symbol) <= width && text_width(path) <= width);
		assert_new_string_equal(text_escape(symbol, ESCAPE_INVALID), symbol);
		assert_new_string_equal(text_escape(path, ESCAPE_INVALID), path);
	}
}

TEST(amounts_have_three_digits)
{
	assert_string_equal(units_amount(0).text, "0");
	assert_string_equal(units_amount(0.2).text, "0.2");
	assert_string_equal(units_amount(999.4).text, "999");
	assert_string_equal(units_amount(999.6).text, "1.00k");
	assert_string_equal(units_amount(14.14e9).text, "14.1G");
	assert_string_equal(units_elapsed(3723 * SECOND).text, "1:02:03");
}

TEST(ratios_of_any_size_fit_their_column)
{
	uint64_t seed = 1;

	assert_string_equal(units_ratio(0.41).text, "0.41");
	assert_string_equal(units_ratio(38.24).text, "38.2");
	assert_string_equal(units_ratio(-1200).text, "-1.20k");
	assert_string_equal(units_ratio(0.00025).text, "2.5e-4");
	assert_string_equal(units_ratio(-0.0).text, "0");
	for (int round = 0; round < 10000; round++) {
		const double value = pow(10, (double)random_below(&seed, 12000) / 1000 - 9);

		assert_in_range(strlen(units_ratio(value).text), 1, 6);
		assert_true(fabs(strtod(units_ratio(value).text, NULL) / value - 1) < 0.06 || value >= 999.5);
	}
}

TEST(metric_columns_outlast_the_trend_and_each_can_be_sorted_by)
{
	struct snapshot *const snapshot = snapshot_create();
	order_vector orders = { 0 };
	struct layout layout;
	size_t shown = 0, sortable = 0;

	vector_push(&snapshot->events, (struct event_summary){ .event.name = "cycles" });
	for (uint32_t id = 0; id < 10; id++)
		vector_push(&snapshot->metrics,
		            (struct metric_summary){ .id = id, .title = "Miss/ki", .is_for_rows = true });
	snapshot->query =
		(struct query){ .keys = KEYS_SYMBOL, .is_interactive = true, .order = { BY_METRIC, 9, false } };
	layout_init(&layout, snapshot, &glyphs_ascii, 79);
	vector_for_each(column, &layout.columns) {
		assert_int_not_equal(column->kind, COLUMN_TREND);
		shown |= column->kind == COLUMN_METRIC ? BIT(column->id) : 0;
	}
	assert_int_equal(shown, BIT(0) | BIT(9));
	assert_int_equal(layout.hidden_metrics, 8);
	assert_string_equal(layout.columns.items[layout.columns.count - 3].title, "cycles/s");
	layout_list_orders(snapshot, &glyphs_ascii, 79, &orders);
	vector_for_each(order, &orders)
		sortable += order->kind == BY_METRIC;
	assert_int_equal(sortable, 10);
	vector_deinit(&orders);
	layout_deinit(&layout);
	snapshot_destroy(snapshot);
}

TEST(every_view_fits_80_columns_and_more_with_many_events)
{
	struct snapshot *const snapshot = snapshot_create();
	struct layout layout;

	for (size_t i = 0; i < MAX_EVENTS; i++)
		vector_push(&snapshot->events, (struct event_summary){ .event.name = "an-event" });
	snapshot->clock_index = 0;
	for (uint32_t key = 0; key < KEY_ADDRESS; key++) {
		for (int32_t width = 79; width < 300; width++) {
			snapshot->query = (struct query){ .keys = key == KEY_SYMBOL ? KEYS_SYMBOL : BIT(key),
				                          .is_interactive = true };
			layout_init(&layout, snapshot, &glyphs_ascii, width);

			const struct column *const last = &layout.columns.items[layout.columns.count - 1];
			assert_true(last->x + last->width <= width);
			assert_true(key != KEY_SYMBOL || last->width >= 34);
			layout_deinit(&layout);
		}
	}
	snapshot_destroy(snapshot);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(a_long_name_drops_parameters_then_templates_then_scopes),
	          cmocka_unit_test(operators_lambdas_and_traits_keep_their_own_names),
	          cmocka_unit_test(rust_names_keep_their_type_and_lose_their_hashes),
	          cmocka_unit_test(inlined_code_of_a_standard_library_is_named_after_its_caller),
	          cmocka_unit_test(a_remedy_is_moved_before_its_fact),
	          cmocka_unit_test(nothing_shortened_is_wider_than_its_column),
	          cmocka_unit_test(amounts_have_three_digits), cmocka_unit_test(ratios_of_any_size_fit_their_column),
	          cmocka_unit_test(metric_columns_outlast_the_trend_and_each_can_be_sorted_by),
	          cmocka_unit_test(every_view_fits_80_columns_and_more_with_many_events));
}
