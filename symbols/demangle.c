#include "symbols/demangle.h"

#include <ctype.h>

#include "config.h"
#include "src/base/text.h"

#ifdef HAVE_LIBIBERTY

#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#include <setjmp.h>

struct output {
	char text[MAX_SYMBOL_NAME];
	size_t length;
	jmp_buf too_long;
};

/* Back-references let a short name expand without bound, so give up at the limit. Neither demangler holds memory. */
static void append(const char *part, size_t length, void *opaque)
{
	struct output *const output = opaque;

	if (length >= sizeof(output->text) - output->length)
		longjmp(output->too_long, 1);
	memcpy(output->text + output->length, part, length);
	output->length += length;
	output->text[output->length] = '\0';
}

static bool expand(const char *name, struct output *output)
{
	if (setjmp(output->too_long))
		return false;

	/* Rust first: its older scheme is also valid C++, which would keep the hash. */
	output->length = 0;
	if (rust_demangle_callback(name, 0, append, output))
		return output->length;
	output->length = 0;
	return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP, append, output) &&
	       output->length;
}

/* Returns where a suffix like ".cold" or ".isra.0" starts. Rust's older scheme has dots within its names too. */
static size_t suffix_start(const char *name)
{
	for (const char *hash = name; (hash = strstr(hash, "17h")); hash++)
		if (strspn(hash + 3, "0123456789abcdef") == 16 && hash[19] == 'E')
			return (size_t)(hash + 20 - name) + strcspn(hash + 20, ".@");
	return strcspn(name, ".@");
}

static void append_utf8(char_vector *text, uint32_t code)
{
	const uint32_t following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;

	vector_push(text, (char)(0xff80U >> following | code >> 6 * following));
	for (uint32_t i = following; i--;)
		vector_push(text, (char)(0x80 | (code >> 6 * i & 0x3f)));
}

/* In Rust's older scheme, libiberty gives up on a part of a name at its first letter outside ASCII, as in $u4e2d$. */
static char *unescape_rust(const char *name)
{
	static const char *const escapes[][2] = { { "$LT$", "<" }, { "$GT$", ">" }, { "$LP$", "(" },
		                                  { "$RP$", ")" }, { "$RF$", "&" }, { "$BP$", "*" },
		                                  { "$SP$", "@" }, { "$C$", "," },  { "..", "::" } };
	char_vector text = { 0 };

	while (*name) {
		char *end = NULL;
		const uint64_t code = text_starts_with(name, "$u") && isxdigit((unsigned char)name[2])
		                              ? strtoull(name + 2, &end, 16)
		                              : 0;
		size_t i = 0;

		while (i < ARRAY_SIZE(escapes) && !text_starts_with(name, escapes[i][0]))
			i++;
		if (code >= ' ' && code <= 0x10ffff && *end == '$') {
			if (code < 0x80)
				vector_push(&text, (char)code);
			else
				append_utf8(&text, (uint32_t)code);
			name = end + 1;
		} else if (i < ARRAY_SIZE(escapes)) {
			vector_append(&text, escapes[i][1], strlen(escapes[i][1]));
			name += strlen(escapes[i][0]);
		} else {
			vector_push(&text, *name++);
		}
	}
	vector_push(&text, '\0');
	return text.items;
}

static char *demangle_cxx_or_rust(const char *name)
{
	const size_t length = suffix_start(name);
	AUTO_FREE char *bare = estrndup(name, length);
	struct output output;

	if (!expand(bare, &output))
		return NULL;

	AUTO_FREE char *unescaped =
		strstr(output.text, "$u") && strstr(bare, "17h") ? unescape_rust(output.text) : NULL;
	return easprintf("%s%s", unescaped ? unescaped : output.text, name + length);
}

/* libiberty's D demangler has no limit of its own, and each back-reference can double the name. */
static char *demangle_d(const char *name)
{
	enum {
		MAX_BACK_REFERENCES = 24,
		MAX_LENGTH = 1024
	};
	const size_t length = strcspn(name, ".@");
	AUTO_FREE char *bare = estrndup(name, length);
	size_t references = 0;

	for (const char *at = bare; *at; at++)
		references += *at == 'Q';

	AUTO_FREE char *text =
		length <= MAX_LENGTH && references <= MAX_BACK_REFERENCES ? dlang_demangle(bare, DMGL_DLANG) : NULL;
	return text && strlen(text) < MAX_SYMBOL_NAME ? easprintf("%s%s", text, name + length) : NULL;
}

#else

static char *demangle_cxx_or_rust(__attribute__((unused)) const char *name)
{
	return NULL;
}

#define demangle_d demangle_cxx_or_rust

#endif

static bool is_ocaml(const char *name)
{
	return text_starts_with(name, "caml") && isupper((unsigned char)name[4]);
}

/* "camlShapes__grow_169" is Shapes.grow. Later versions separate modules with . or $, and all write $2b for a +. */
static char *demangle_ocaml(const char *name)
{
	const char *const number = strrchr(name, '_');
	const char *const end =
		number && number[1] && !number[1 + strspn(number + 1, "0123456789")] ? number : strchr(name, '\0');
	char_vector text = { 0 };

	for (name += strlen("caml"); name < end; name++) {
		const char *const digits = name + 1 + (*name == '$' && name[1] == '$');
		const bool is_escape =
			*name == '$' && *digits >= '2' && *digits <= '7' && isxdigit((unsigned char)digits[1]);

		if (is_escape) {
			vector_push(&text, (char)strtoul((const char[]){ digits[0], digits[1], 0 }, NULL, 16));
			name = digits + 1;
		} else if (*name == '$' || text_starts_with(name, "__")) {
			vector_push(&text, '.');
			name += *name == '_';
		} else {
			vector_push(&text, *name);
		}
	}
	vector_push(&text, '\0');
	return text.items;
}

/* gfortran writes "__shapes_MOD_grow". Its other names are in lower case, so none of them contains "_MOD_". */
static const char *find_fortran_separator(const char *name)
{
	return name[0] == '_' && name[1] == '_' && islower((unsigned char)name[2]) ? strstr(name, "_MOD_") : NULL;
}

bool may_be_mangled(const char *name)
{
	return (name[0] == '_' && name[1] && strchr("ZRD", name[1])) || is_ocaml(name) || find_fortran_separator(name);
}

char *demangle(const char *name)
{
	const char *const separator = find_fortran_separator(name);

	if (separator)
		return easprintf("%.*s::%s", (int)(separator - name - 2), name + 2, separator + strlen("_MOD_"));
	if (is_ocaml(name))
		return demangle_ocaml(name);
	if (!may_be_mangled(name))
		return NULL;
	return name[1] == 'D' ? demangle_d(name) : demangle_cxx_or_rust(name);
}

struct cached_name {
	uint64_t key;
	char *text; /* NULL if it is no mangled name after all */
};

const char *demangle_cache_get(struct demangle_cache *cache, uint64_t key, const char *name)
{
	bool added;

	if (!may_be_mangled(name))
		return name;
	if (!cache->names.count)
		map_init(&cache->names, sizeof(key), sizeof(struct cached_name));

	struct cached_name *const cached = map_insert(&cache->names, &key, &added);
	if (added)
		cached->text = demangle(name);
	return cached->text ? cached->text : name;
}

void demangle_cache_clear(struct demangle_cache *cache)
{
	map_for_each(struct cached_name, name, &cache->names)
		free(name->text);
	map_deinit(&cache->names);
}
