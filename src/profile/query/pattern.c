#include "src/profile/query/pattern.h"

#include <ctype.h>

#define SPECIALS "\\^$.|?*+([{"

/* glibc makes a copy of the expression for each repetition, so a{99}{99}{99} would take gigabytes. */
enum {
	MAX_REPETITIONS = 256
};

static bool has_capital(const char *text)
{
	for (; *text; text++) {
		if (*text == '\\' && text[1])
			text++; /* \W and \S are not capital letters */
		else if (isupper((unsigned char)*text))
			return true;
	}
	return false;
}

/* Whether the expression can be compiled and run in bounded memory and time. */
static bool is_affordable(const char *text)
{
	uint64_t copies = 1;

	for (; *text && copies <= MAX_REPETITIONS; text++) {
		if (*text == '\\' && text[1] && isdigit((unsigned char)*++text))
			return false; /* back-references can take exponential time */
		if (*text == '+')
			copies *= 2;
		if (*text == '{' || *text == ',')
			copies *= CLAMP(strtoull(text + 1, NULL, 10), 1, MAX_REPETITIONS + 1);
	}
	return copies <= MAX_REPETITIONS;
}

static bool is_ascii(const char *text)
{
	while (*text && isascii(*text))
		text++;
	return !*text;
}

/*
 * Sets the needle to the longest literal run that every match must contain. Only the text before the first bracket or
 * backslash is considered, and an expression with alternatives has no needle.
 */
static void find_needle(struct pattern *pattern)
{
	const char *const end = pattern->text + strcspn(pattern->text, "\\([{");

	for (const char *run = pattern->text; run < end && !strchr(pattern->text, '|'); run++) {
		const size_t length = strcspn(run, SPECIALS);
		const size_t required = MIN(length - (length && run[length] && strchr("*+?{", run[length])),
		                            sizeof(pattern->needle) - 1);

		if (required > strlen(pattern->needle))
			*(char *)mempcpy(pattern->needle, run, required) = '\0';
		run += length;
	}
}

static bool compile(struct pattern *pattern, const char *text, bool ignores_case, struct error *error)
{
	char reason[128];

	*pattern = (struct pattern){ .text = text, .ignores_case = ignores_case, .is_plain = !strpbrk(text, SPECIALS) };
	if (!is_affordable(text))
		return FAIL(error, ERROR_USAGE,
		            "the filter '%s' has a back-reference, or more than the limit of %d repetitions", text,
		            MAX_REPETITIONS);

	const int flags = REG_EXTENDED | REG_NOSUB | (pattern->ignores_case ? REG_ICASE : 0);
	const int code = regcomp(&pattern->regex, text, flags);
	pattern->compiled = !code;
	if (!code && !pattern->is_plain && is_ascii(text) && (pattern->c_locale = newlocale(LC_ALL_MASK, "C", 0))) {
		const locale_t previous = uselocale(pattern->c_locale);

		find_needle(pattern);

		/* A leading .* changes no answer, and makes the search quadratic. */
		if (regcomp(&pattern->c_regex, text + (strncmp(text, ".*", 2) == 0 && !strchr("*+?{", text[2]) ? 2 : 0),
		            flags)) {
			uselocale(previous);
			freelocale(pattern->c_locale);
			pattern->c_locale = 0;
		}
		uselocale(previous);
	}
	if (!code)
		return true;
	regerror(code, &pattern->regex, reason, sizeof(reason));
	return FAIL(error, ERROR_USAGE, "the filter '%s' is not a regular expression: %s", text, reason);
}

bool pattern_init(struct pattern *pattern, const char *text, struct error *error)
{
	return compile(pattern, text, !has_capital(text), error);
}

bool pattern_init_ignoring_case(struct pattern *pattern, const char *text, struct error *error)
{
	return compile(pattern, text, true, error);
}

void pattern_deinit(struct pattern *pattern)
{
	if (pattern->compiled)
		regfree(&pattern->regex);
	if (!pattern->c_locale)
		return;
	regfree(&pattern->c_regex);
	freelocale(pattern->c_locale);
}

/* Replaces strcasestr, which builds a table on every call and so is slow for short names. */
static bool has_text_in_any_case(const char *name, const char *text)
{
	const size_t length = strlen(text);

	for (; *name; name++)
		if ((*name | ' ') == (*text | ' ') && strncasecmp(name, text, length) == 0)
			return true;
	return !length;
}

static bool has_text(const struct pattern *pattern, const char *name, const char *text)
{
	return pattern->ignores_case ? has_text_in_any_case(name, text) : strstr(name, text) != NULL;
}

/* The text is tried literally too, since "operator()" and "libstdc++" should find what they spell. */
bool pattern_matches(const struct pattern *pattern, const char *name)
{
	if (has_text(pattern, name, pattern->text))
		return true;
	if (!pattern->compiled || pattern->is_plain)
		return false;
	if (!pattern->c_locale || !is_ascii(name))
		return regexec(&pattern->regex, name, 0, NULL, 0) == 0;
	return has_text(pattern, name, pattern->needle) && regexec(&pattern->c_regex, name, 0, NULL, 0) == 0;
}

bool name_list_allows(const string_vector *names, const char *name)
{
	vector_for_each(wanted, names) {
		const size_t length = strlen(*wanted);

		if (strncmp(name, *wanted, length) == 0 && (!name[length] || name[length] == '('))
			return true;
	}
	return !names->count;
}
