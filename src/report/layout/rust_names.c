#include "src/report/layout/rust_names.h"

#include <ctype.h>

#include "src/base/text.h"

bool rust_name_has_types(const char *name)
{
	return *name == '<' || strstr(name, "::<") || strstr(name, "drop_in_place<");
}

static bool is_in_identifier(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_' || (unsigned char)letter >= 0x80;
}

/* Returns by how much the character changes the depth of angle brackets. That of -> is none. */
static int32_t nesting_at(const char *name, const char *at)
{
	return *at == '<' ? 1 : *at == '>' && (at == name || at[-1] != '-') ? -1 : 0;
}

char *rust_name_without_modules(const char *name)
{
	char_vector out = { 0 };
	int32_t level = 0;

	for (const char *at = name; *at; at++) {
		level += nesting_at(name, at);
		if (level > 0 && text_starts_with(at, "::") && is_in_identifier(at[-1]) && is_in_identifier(at[2])) {
			while (out.count && is_in_identifier(out.items[out.count - 1]))
				out.count--;
			at++;
		} else {
			vector_push(&out, *at);
		}
	}
	vector_push(&out, '\0');
	return out.items;
}

/* Returns the first `text` directly within the brackets that open at `open`, or NULL. */
static const char *find_within(const char *open, const char *text)
{
	int32_t level = 1;

	for (const char *at = open + 1; *at && level; at++) {
		if (level == 1 && text_starts_with(at, text) && (*at != '>' || nesting_at(open, at)))
			return at;
		level += nesting_at(open, at);
	}
	return NULL;
}

static bool is_type_parameter(const char *type, const char *end)
{
	return end > type && isupper((unsigned char)end[-1]) && (end - 1 == type || !is_in_identifier(end[-2]));
}

char *rust_name_without_trait(const char *name)
{
	const char *const open = *name == '<' ? name : strstr(name, "<impl ");
	const char *const close = open ? find_within(open, ">") : NULL;

	if (!close)
		return estrdup(name);

	const char *const inner = open + (text_starts_with(open, "<impl ") ? strlen("<impl ") : 1);
	const char *const as = find_within(open, " as "), *const after_trait = find_within(open, " for ");
	const char *from = inner, *to = close;

	if (as && is_type_parameter(inner, as))
		from = as + strlen(" as ");
	else if (as)
		to = as;
	else if (after_trait)
		from = after_trait + strlen(" for ");
	return easprintf("%.*s%.*s%s", (int)(open - name), name, (int)MAX(to - from, 0), from, close + 1);
}
