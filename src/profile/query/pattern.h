/* Matching names against what the user asked for. */
#pragma once

#include <locale.h>
#include <regex.h>

#include "src/base/error.h"
#include "src/base/vector.h"

/* An extended regular expression, blind to letter case unless it has a capital. */
struct pattern {
	const char *text;
	bool case_blind;
	bool compiled; /* if not, it matches as plain text: the user may still be typing */
	bool is_plain; /* it has no character with a meaning, so the regular expression adds nothing */
	regex_t regex;

	/* Several times as fast, for names that are ASCII as the text is. The locale is 0 if the text is not. */
	locale_t bytes;
	regex_t bytes_regex;
	char needle[32]; /* that every match of it has */
};

/* False, with the reason, if it matches as plain text. It needs pattern_deinit either way, and `text` until then. */
bool pattern_init(struct pattern *pattern, const char *text, struct error *error);
bool pattern_init_case_blind(struct pattern *pattern, const char *text, struct error *error);
void pattern_deinit(struct pattern *pattern);

bool pattern_matches(const struct pattern *pattern, const char *name);

/* Whether the list is empty or has the name. A C++ function may be given without its parameters. */
bool names_allow(const string_vector *names, const char *name);
