/* Matches names against the user's filter, and against lists such as that of --symbols. */
#pragma once

#include <locale.h>
#include <regex.h>

#include "src/base/error.h"
#include "src/base/vector.h"

/* An extended regular expression, which ignores letter case unless it has a capital. */
struct pattern {
	const char *text;
	bool ignores_case;
	bool compiled; /* if false, `text` matches literally, as the user may still be typing it */
	bool is_plain; /* `text` has no special character, so the regular expression is not run */
	regex_t regex;

	/*
	 * The same expression in the C locale, where it is several times as fast. It is used for ASCII names. The
	 * locale is 0 unless `text` is ASCII too.
	 */
	locale_t c_locale;
	regex_t c_regex;
	char needle[32]; /* literal text that every match contains, for rejecting names quickly */
};

/*
 * Both return false, with the reason, if `text` is not a usable regular expression; the pattern then matches literally.
 * Call pattern_deinit either way. `text` is borrowed until then.
 */
bool pattern_init(struct pattern *pattern, const char *text, struct error *error);
bool pattern_init_ignoring_case(struct pattern *pattern, const char *text, struct error *error);
void pattern_deinit(struct pattern *pattern);

bool pattern_matches(const struct pattern *pattern, const char *name);

/* Whether the list is empty or contains the name. A C++ function may be listed without its parameters. */
bool name_list_allows(const string_vector *names, const char *name);
