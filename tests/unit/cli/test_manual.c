/* Checks the man page against the tables that --help, the help screen and the notices come from. */
#include "tests/unit/unit.h"

#include "src/base/file.h"
#include "src/cli/option_table.h"
#include "src/cli/options.h"
#include "ui/core/keymap.h"

/* Returns one section of the man page, without roff's escapes for hyphens and fonts. */
static char *section(const char *heading)
{
	AUTO_FREE char *page = file_read(SOURCE_DIR "/man/ptop.1");
	AUTO_FREE char *title = easprintf("\n.SH %s\n", heading);
	char_vector text = { 0 };

	assert_non_null(page);
	assert_contains(page, title);
	for (const char *at = strstr(page, title) + 1; *at && strncmp(at, "\n.SH ", 5) != 0; at++) {
		if (at[0] == '\\' && at[1] == 'f')
			at += 2;
		else if (at[0] == '\\' && at[1] == '&')
			at++;
		else if (at[0] != '\\' || at[1] != '-')
			vector_push(&text, *at);
	}
	vector_append(&text, "\n", 2);
	return text.items;
}

static size_t count_entries(const char *text)
{
	size_t count = 0;

	for (; (text = strstr(text, "\n.TP\n")); text++)
		count++;
	return count;
}

TEST(the_manual_has_every_option_and_no_other)
{
	AUTO_FREE char *text = section("OPTIONS");
	size_t count = 0;

	for (const struct option_spec *spec = option_specs; spec < option_specs + option_spec_count; spec++) {
		const struct argp_option *const option = &spec->argp;

		if (!spec->apply)
			continue;

		AUTO_FREE char *letter = option->key ? easprintf("-%c, ", option->key) : estrdup("");
		AUTO_FREE char *entry = easprintf("\n.TP\n%s--%s%s%s%s%s\n", letter, option->name,
		                                  spec->alias ? ", --" : "", spec->alias ? spec->alias : "",
		                                  option->arg ? " " : "", option->arg ? option->arg : "");
		assert_contains(text, entry);
		count++;
	}
	assert_int_equal(count_entries(text), count);
}

TEST(the_manual_has_every_key_in_the_words_of_the_help_screen)
{
	AUTO_FREE char *text = section("KEYS");
	size_t count = 0;

	for (const struct keymap_entry *line = keymap; line < keymap + keymap_count; line++) {
		if (!line->keys)
			continue;

		AUTO_FREE char *entry = easprintf("\n.TP\n%s\n%s.", line->keys, line->help);
		assert_contains(text, entry);
		count++;
	}
	assert_int_equal(count_entries(text), count);
}

TEST(the_manual_has_every_notice)
{
	AUTO_FREE char *text = section("NOTICES");

	for (enum notice_kind kind = 0; kind < NOTICE_KIND_COUNT; kind++) {
		AUTO_FREE char *entry = easprintf("\n.TP\n%s\n", notice_code(kind));

		assert_contains(text, entry);
	}
	assert_int_equal(count_entries(text), NOTICE_KIND_COUNT);
}

TEST(the_manual_has_every_built_in_metric_with_its_formula)
{
	AUTO_FREE char *text = section("METRICS");
	size_t count = 0;

	for (const struct builtin_metric *metric = builtin_metrics; metric->name; metric++, count++) {
		AUTO_FREE char *entry = easprintf("\n.TP\n%s (%s)\n%s\n", metric->name, metric->title, metric->formula);

		assert_contains(text, entry);
	}
	assert_int_equal(count_entries(text), count);
}

TEST(the_manual_has_every_setting_of_the_configuration_file)
{
	AUTO_FREE char *text = section("CONFIGURATION");

	for (const struct option_spec *spec = option_specs; spec < option_specs + option_spec_count; spec++)
		if (spec->setting)
			assert_contains(text, spec->argp.name);
}

TEST(no_key_is_bound_twice)
{
	bool bound[1024] = { false };

	for (const struct keymap_entry *line = keymap; line < keymap + keymap_count; line++) {
		for (size_t i = 0; i < MAX_BINDINGS && line->bindings[i].key; i++) {
			assert_false(bound[line->bindings[i].key]);
			bound[line->bindings[i].key] = true;
		}
	}
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(the_manual_has_every_option_and_no_other),
	          cmocka_unit_test(the_manual_has_every_key_in_the_words_of_the_help_screen),
	          cmocka_unit_test(the_manual_has_every_notice),
	          cmocka_unit_test(the_manual_has_every_built_in_metric_with_its_formula),
	          cmocka_unit_test(the_manual_has_every_setting_of_the_configuration_file),
	          cmocka_unit_test(no_key_is_bound_twice));
}
