#include "src/cli/ids.h"

#include "src/base/text.h"

/* Spaces and newlines separate ids too, as pidof and pgrep print them. */
#define SEPARATORS ", \t\n"

bool ids_are_numbers(const char *text)
{
	return strpbrk(text, "0123456789") && !text[strspn(text, "0123456789" SEPARATORS)];
}

bool ids_refuse_missing(const char *option, struct error *error)
{
	return FAIL(error, ERROR_USAGE,
	            "%s takes ids such as 812,815%s, and has none. If $(pidof NAME) or $(pgrep NAME) follows it, that "
	            "found no process",
	            option, strcmp(option, "-p") == 0 ? " or names" : "");
}

static bool add_numbers(const char *option, const char *text, id_vector *ids, struct error *error)
{
	string_vector parts = { 0 };
	uint64_t id = 0;
	bool ok = true;

	text_split(text, SEPARATORS, &parts);
	vector_for_each(part, &parts) {
		ok = ok && ((text_to_number(*part, &id) && id && id <= INT32_MAX) ||
		            FAIL(error, ERROR_USAGE, "%s takes ids such as 812,815, not '%.200s'", option, *part));
		if (ok && !id_vector_has(ids, (int32_t)id))
			vector_push(ids, (int32_t)id);
	}
	string_vector_deinit(&parts);
	return ok;
}

bool ids_parse(const char *option, const char *value, id_vector *ids, string_vector *names, struct error *error)
{
	string_vector parts = { 0 };

	text_split(value, ",\n", &parts);

	/* Without a value of its own, the option has taken the next option. */
	bool ok = (parts.count && (*value != '-' || ids_are_numbers(value + 1))) || ids_refuse_missing(option, error);
	vector_for_each(part, &parts) {
		if (!names || ids_are_numbers(*part + (**part == '-')))
			ok = ok && add_numbers(option, *part, ids, error);
		else if (!text_find(names, *part) || strcmp(text_find(names, *part), *part) != 0)
			vector_push(names, estrdup(*part));
	}
	string_vector_deinit(&parts);
	return ok;
}
