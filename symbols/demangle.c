#include "symbols/demangle.h"

#include "config.h"
#include "symbols/symtab.h"

#ifdef HAVE_LIBIBERTY

#include <ctype.h>
#include <libiberty/demangle.h>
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

/* Where a suffix like ".cold" or ".isra.0" starts. Rust's older scheme has dots within its names too. */
static size_t suffix_start(const char *name)
{
	for (const char *hash = name; (hash = strstr(hash, "17h")); hash++)
		if (strspn(hash + 3, "0123456789abcdef") == 16 && hash[19] == 'E')
			return (size_t)(hash + 20 - name) + strcspn(hash + 20, ".@");
	return strcspn(name, ".@");
}

char *demangle(const char *name)
{
	if (!may_be_mangled(name))
		return NULL;

	const size_t length = suffix_start(name);
	AUTO_FREE char *bare = estrndup(name, length);
	struct output output;

	return expand(bare, &output) ? easprintf("%s%s", output.text, name + length) : NULL;
}

#else

char *demangle(const char *name)
{
	(void)name;
	return NULL;
}

#endif
