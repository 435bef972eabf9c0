#include "src/cli/config_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "src/base/text.h"

#define MAX_BYTES (64 * KIB)
#define ZERO_WIDTH_SPACE "\xe2\x80\x8b"
#define NO_BREAK_SPACE "\xc2\xa0"

static char *find_path(void)
{
	const char *const folder = secure_getenv("XDG_CONFIG_HOME"), *const home = secure_getenv("HOME");

	if (folder && *folder)
		return easprintf("%s/ptop/config", folder);
	return home && *home ? easprintf("%s/.config/ptop/config", home) : NULL;
}

/* A comment starts with a # that begins the line or follows a space, outside quotes. */
static char *without_comment(char *line)
{
	char quote = '\0';

	for (char *at = line; *at; at++) {
		if (quote ? *at == quote : *at == '"' || *at == '\'') {
			quote = (char)(quote ? '\0' : *at);
		} else if (!quote && *at == '#' && (at == line || at[-1] == ' ' || at[-1] == '\t')) {
			*at = '\0';
			break;
		}
	}
	return text_trim(line);
}

char *config_file_unquote(char *value)
{
	value = text_trim(value);
	if (!*value || !strchr("'\"", *value) || strchr(value + 1, *value) != value + strlen(value) - 1)
		return value;
	value[strlen(value) - 1] = '\0';
	return text_trim(value + 1);
}

/* Splits a line into key and value. The line may be written as on the command line: --metric 'a=[b]'. */
static struct config_line split_line(char *line, uint32_t number)
{
	char *const key = line + (text_starts_with(line, "--") ? 2 : 0), *const end = key + strcspn(key, " \t=");
	char *value = end + strspn(end, " \t");

	value = config_file_unquote(value + (*value == '='));
	*end = '\0';
	return (struct config_line){ number, config_file_unquote(key), value };
}

/*
 * Removes byte order marks and zero-width spaces, and makes no-break spaces plain. These come with text that is pasted
 * from a web page or joined from two files, and an error message could not show them.
 */
static void remove_invisible(char *text)
{
	char *to = text;

	while (*text) {
		if (text_starts_with(text, BYTE_ORDER_MARK) || text_starts_with(text, ZERO_WIDTH_SPACE)) {
			text += strlen(BYTE_ORDER_MARK);
		} else if (text_starts_with(text, NO_BREAK_SPACE)) {
			text += strlen(NO_BREAK_SPACE);
			*to++ = ' ';
		} else {
			*to++ = *text++;
		}
	}
	*to = '\0';
}

static void split_text(struct config_file *file)
{
	char *rest = file->text;

	remove_invisible(rest);
	for (uint32_t number = 1; *rest; number++) {
		char *const start = rest, *const end = rest + strcspn(rest, "\r\n");

		rest = end + (text_starts_with(end, "\r\n") ? 2 : *end != '\0');
		*end = '\0';

		char *const line = without_comment(start);
		if (*line)
			vector_push(&file->lines, split_line(line, number));
	}
}

bool config_file_read(struct config_file *file, struct error *error)
{
	struct stat status;

	*file = (struct config_file){ .path = find_path() };

	AUTO_CLOSE int fd = file->path ? open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;

	/* A path that stat cannot reach counts as missing. That is usually another user's home, as after su. */
	if (fd < 0 && (!file->path || stat(file->path, &status)))
		return true;
	file->text = ecalloc(MAX_BYTES + 2, 1);

	const ssize_t length = fd < 0 ? -1 : read(fd, file->text, MAX_BYTES + 1);
	if (length < 0)
		return FAIL(error, ERROR_SYSTEM, "cannot read %s: %m. Mend that, or leave it out with --no-config",
		            file->path);
	if ((size_t)length > MAX_BYTES)
		return FAIL(error, ERROR_USAGE, "%s is larger than the limit of %zu KiB", file->path, MAX_BYTES / KIB);
	if (strlen(file->text) < (size_t)length) {
		uint32_t number = 1;

		for (const char *at = file->text; *at; at++)
			number += *at == '\n' || (*at == '\r' && at[1] != '\n');
		error_set(error, ERROR_USAGE, "this is not plain text. Save the file as UTF-8");
		config_file_locate_error(file, number, error);
		return false;
	}
	split_text(file);
	return true;
}

void config_file_deinit(struct config_file *file)
{
	free(file->path);
	free(file->text);
	vector_deinit(&file->lines);
}

void config_file_locate_error(const struct config_file *file, uint32_t number, struct error *error)
{
	error_prefix(error, "%s:%u: ", file->path, number);
	error_append(error, "\nCorrect line %u, or leave the file out with --no-config", number);
}
