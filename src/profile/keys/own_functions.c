#include "src/profile/keys/own_functions.h"

#include <ctype.h>

#include "src/base/text.h"

static bool starts_with_library_scope(const char *path)
{
	static const char *const scopes[] = { "std::", "core::", "alloc::", "hashbrown::", "__gnu_cxx::" };

	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++)
		if (text_starts_with(path, scopes[i]))
			return true;
	return false;
}

/* <Type as Trait>::method is the library's unless the type or the trait has a path elsewhere. */
static bool is_of_library(const char *name, const char *end)
{
	const char *word = NULL;
	int32_t level = 1;

	if (*name != '<')
		return starts_with_library_scope(name);
	for (const char *at = name + 1; at < end && level; at++) {
		if (isalnum((unsigned char)*at) || *at == '_') {
			word = word ? word : at;
			continue;
		}
		if (level == 1 && word && *at == ':' && word[-1] != ':' && !starts_with_library_scope(word))
			return false;
		level += *at == '<' ? 1 : *at == '>' && at[-1] != '-' ? -1 : 0;
		word = NULL;
	}
	return true;
}

const char *innermost_own_function(const char *chain, size_t *length)
{
	const char *found = NULL;

	for (const char *name = chain, *end; name; name = *end ? end + 1 : NULL) {
		end = strchrnul(name, '\n');
		if (is_of_library(name, end))
			continue;
		found = name;
		*length = (size_t)(end - name);
	}
	return found;
}
