#include "src/base/error.h"

#include <stdarg.h>
#include <string.h>

void error_set(struct error *error, enum error_kind kind, const char *format, ...)
{
	va_list arguments;

	error->kind = kind;
	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
}

void error_append(struct error *error, const char *format, ...)
{
	const size_t length = strlen(error->message);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->message + length, sizeof(error->message) - length, format, arguments);
	va_end(arguments);
}

void error_prefix(struct error *error, const char *format, ...)
{
	AUTO_FREE char *rest = estrdup(error->message);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
	error_append(error, "%s", rest);
}
