#include "src/report/layout/ellipsize.h"

#include <ctype.h>

#include "src/base/text.h"
#include "src/report/layout/rust_names.h"

char *ellipsize_end(const char *text, int32_t width, const char *ellipsis)
{
	if (text_width(text) <= width)
		return estrdup(text);
	if (width <= text_width(ellipsis))
		ellipsis = "";
	return easprintf("%.*s%s", (int)text_fit(text, width - text_width(ellipsis)), text, ellipsis);
}

char *ellipsize_start(const char *text, int32_t width, const char *ellipsis)
{
	const int32_t excess = text_width(text) - width;

	if (excess <= 0 || width <= text_width(ellipsis) + 1)
		return ellipsize_end(text, width, ellipsis);

	const char *rest = text + text_fit(text, excess + text_width(ellipsis));
	if (text_width(rest) + text_width(ellipsis) > width) /* a wide character straddled the cut */
		rest += text_fit(rest, 2);
	return easprintf("%s%s", ellipsis, rest);
}

char *ellipsize_resource(const char *text, int32_t width, const char *ellipsis)
{
	const char *const file = strrchr(text, '/');
	const char *const first = file && text_width(text) > width ? strstr(file, "000000") : NULL, *last = first;

	if (!first)
		return ellipsize_start(text, width, ellipsis);
	for (const char *next; (next = strstr(last + 1, "000000"));)
		last = next;

	AUTO_FREE char *shorter =
		easprintf("%.*s%s%s", (int)(first - text) + 1, text, ellipsis, last + strlen("00000"));
	return ellipsize_start(shorter, width, ellipsis);
}

/*
 * Returns the length of the token at `at` if it only looks like a bracket, as operator<<, operator() and Rust's -> do;
 * else 0.
 */
static size_t literal_length(const char *name, const char *at)
{
	static const char *const operators[] = { "<=>", "<<=", ">>=", "->*", "<<", ">>",
		                                 "<=",  ">=",  "->",  "()",  "<",  ">" };
	static const char keyword[] = "operator";

	if (text_starts_with(at, "->"))
		return 2;
	if (text_starts_with(at, "(anonymous namespace)"))
		return strlen("(anonymous namespace)");
	if (!text_starts_with(at, keyword) || (at > name && (isalnum((unsigned char)at[-1]) || at[-1] == '_')))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++)
		if (text_starts_with(at + strlen(keyword), operators[i]))
			return strlen(keyword) + strlen(operators[i]);
	return 0;
}

/* Returns a copy in which the ellipsis replaces whatever is nested `depth` deep in this kind of brackets. */
static char *collapse(const char *name, const char brackets[2], int32_t depth, const char *ellipsis)
{
	char_vector out = { 0 };
	int32_t level = 0;

	for (const char *at = name; *at;) {
		const size_t literal = literal_length(name, at), length = MAX(literal, 1);

		if (!literal && *at == brackets[1] && level > 0)
			level--;
		if (level < depth)
			vector_append(&out, at, length);
		if (!literal && *at == brackets[0] && ++level == depth && at[1] != brackets[1])
			vector_append(&out, ellipsis, strlen(ellipsis));
		at += length;
	}
	vector_push(&out, '\0');
	return out.items;
}

/* Whether a scope is a lambda or a closure, whose name says nothing without the enclosing function. */
static bool is_anonymous(const char *scope)
{
	return *scope == '{' || *scope == '<' || text_starts_with(scope, "$_");
}

/* Returns the name after its outermost scope, or NULL if only the function's own name is left. */
static const char *without_outer_scope(const char *name)
{
	const char *const colons = strstr(name, "::");

	return colons && !is_anonymous(colons + 2) ? colons + 2 : NULL;
}

/* Returns a copy without the pairs of brackets that `collapse` has emptied. */
static char *without_collapsed_brackets(const char *name, const char *ellipsis)
{
	const size_t length = strlen(ellipsis);
	char *const bare = estrdup(name);
	char *end = bare;

	for (const char *at = name; *at;) {
		if (at > name && strchr("(<", *at) && text_starts_with(at + 1, ellipsis) && at[1 + length] &&
		    strchr(")>", at[1 + length]))
			at += length + 2;
		else if (at > name && text_starts_with(at, "::<") && text_starts_with(at + 3, ellipsis) &&
		         at[3 + length] == '>')
			at += 2; /* Rust writes :: before a function's type arguments */
		else
			*end++ = *at++;
	}
	*end = '\0';
	return bare;
}

static char *drop_scopes(const char *name, int32_t width, const char *ellipsis)
{
	const char *with_class = name;

	for (const char *inner; (inner = without_outer_scope(with_class)) && without_outer_scope(inner);) {
		with_class = inner;
		if (text_width(ellipsis) + 2 + text_width(inner) <= width)
			return easprintf("%s::%s", ellipsis, inner);
	}

	/* The class name is worth more room than the ellipses for parameters and template arguments. */
	AUTO_FREE char *bare = without_collapsed_brackets(with_class, ellipsis);
	const char *const own = without_outer_scope(bare);

	if (!own || text_width(bare) <= width)
		return ellipsize_end(bare, width, ellipsis);
	if (text_width(ellipsis) + 2 + text_width(own) > width || text_starts_with(bare, "(anonymous namespace)"))
		return ellipsize_end(own, width, ellipsis);
	return ellipsize_start(bare, width, ellipsis);
}

/* Returns the length of the hash at `at`, by which a compiler has made the name unique; else 0. */
static size_t hash_length(const char *at)
{
	static const char *const suffixes[] = { ".llvm.", ".__uniq." };
	static const char hex[] = "0123456789abcdef";
	const size_t rust_digits = 16;

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (text_starts_with(at, suffixes[i]))
			return strlen(suffixes[i]) + strspn(at + strlen(suffixes[i]), "0123456789ABCDEF");
	if (text_starts_with(at, "::h") && strspn(at + 3, hex) == rust_digits && strchr(".", at[3 + rust_digits]))
		return 3 + rust_digits;

	const size_t digits = *at == '[' ? strspn(at + 1, hex) : 0;
	return digits >= rust_digits - 2 && text_starts_with(at + 1 + digits, "]::") ? digits + 2 : 0;
}

static size_t abi_tag_length(const char *at)
{
	const char *const end = text_starts_with(at, "[abi:") ? strchr(at, ']') : NULL;

	return end ? (size_t)(end + 1 - at) : 0;
}

/* Returns a copy without the parts for which `length_of` is not 0. The name's start is always kept. */
static char *without(const char *name, size_t (*length_of)(const char *at))
{
	char *const bare = estrdup(name);
	char *end = bare;

	for (const char *at = name; *at;) {
		const size_t length = at > name ? length_of(at) : 0;

		if (length)
			at += length;
		else
			*end++ = *at++;
	}
	*end = '\0';
	return bare;
}

static void replace(char **text, char *next)
{
	free(*text);
	*text = next;
}

/* What drop_in_place drops says more than its scopes do, and a method's type more than its trait. */
static void shorten_rust(char **name, int32_t width, const char *ellipsis)
{
	static const char drop_scope[] = "core::ptr::";

	if (**name == '<' && !strstr(*name, " as "))
		replace(name, rust_name_without_trait(*name));
	if (text_width(*name) > width)
		replace(name, rust_name_without_modules(*name));
	if (text_width(*name) > width && text_starts_with(*name, drop_scope) &&
	    text_starts_with(*name + strlen(drop_scope), "drop_in_place"))
		replace(name, estrdup(*name + strlen(drop_scope)));
	for (int32_t depth = 3; depth >= 2 && text_width(*name) > width; depth--)
		replace(name, collapse(*name, "<>", depth, ellipsis));
	if (text_width(*name) > width)
		replace(name, rust_name_without_trait(*name));
}

char *ellipsize_symbol(const char *name, int32_t width, const char *ellipsis)
{
	static const struct {
		const char *brackets;
		int32_t depth;
	} steps[] = { { "()", 1 }, { "<>", 3 }, { "<>", 2 }, { "<>", 1 } };
	AUTO_FREE char *shorter = without(name, hash_length);

	if (text_width(shorter) > width)
		replace(&shorter, without(shorter, abi_tag_length));
	if (text_width(shorter) > width && rust_name_has_types(shorter))
		shorten_rust(&shorter, width, ellipsis);
	for (size_t i = 0; i < ARRAY_SIZE(steps) && text_width(shorter) > width; i++)
		replace(&shorter, collapse(shorter, steps[i].brackets, steps[i].depth, ellipsis));
	return text_width(shorter) > width ? drop_scopes(shorter, width, ellipsis) : estrdup(shorter);
}

/* An anonymous function's name ends with its file and line. */
char *ellipsize_dotted(const char *name, int32_t width, const char *ellipsis)
{
	const char *rest = name;

	if (text_width(name) <= width || *name == '(')
		return ellipsize_start(name, width, ellipsis);
	for (const char *dot; (dot = strchr(rest, '.')) && dot[1];) {
		rest = dot + 1;
		if (text_width(ellipsis) + text_width(rest) <= width)
			return easprintf("%s%s", ellipsis, rest);
	}
	return ellipsize_end(rest, width, ellipsis);
}

const char *source_label(const char *path)
{
	const char *const name = basename(path);
	const char *const folder =
		name > path && text_starts_with(name, "__") ? memrchr(path, '/', (size_t)(name - path - 1)) : NULL;

	return folder ? folder + 1 : name;
}
