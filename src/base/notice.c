#include "src/base/notice.h"

#include <stdarg.h>
#include <string.h>

const char *notice_code(enum notice_kind kind)
{
	static const char *const codes[] = {
#define X(constant, code) [constant] = (code),
		NOTICE_KINDS(X)
#undef X
	};

	return codes[kind];
}

void notices_add(notice_vector *notices, enum notice_kind kind, const char *format, ...)
{
	va_list arguments;
	char text[1024];
	size_t index = notices->count;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	const struct notice notice = { .kind = kind, .text = estrdup(text) };
	while (index && notices->items[index - 1].kind > kind)
		index--;
	vector_splice(notices, index, 0, &notice, 1);
}

void notices_add_remedy_first(notice_vector *notices, enum notice_kind kind, const char *format, ...)
{
	va_list arguments;
	char text[1024], *rest = text;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	const char *const fact = strsep(&rest, "\n"), *const stop = strstr(fact, ". ");
	const char *const remedy = stop ? stop + 2 : "", *const space = rest ? " " : "";

	if (!*remedy)
		notices_add(notices, kind, "%s%s%s", fact, space, rest ? rest : "");
	else /* a remedy that ends in a command has no full stop, which would be copied with it */
		notices_add(notices, kind, remedy[strlen(remedy) - 1] == '.' ? "%s %.*s.%s%s" : "%s (%.*s)%s%s", remedy,
		            (int)(stop - fact), fact, space, rest ? rest : "");
}

void notices_add_all(notice_vector *notices, const notice_vector *more)
{
	vector_for_each(notice, more)
		notices_add(notices, notice->kind, "%s", notice->text);
}

bool notices_have(const notice_vector *notices, enum notice_kind kind)
{
	vector_for_each(notice, notices)
		if (notice->kind == kind)
			return true;
	return false;
}

void notices_deinit(notice_vector *notices)
{
	vector_for_each(notice, notices)
		free(notice->text);
	vector_deinit(notices);
}
