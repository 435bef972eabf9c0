#include "src/config_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "src/base/text.h"

#define MAX_BYTES (64 * KIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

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

/* It may be written as on the command line: --metric 'a=[b]'. */
static struct config_line split_line(char *line, uint32_t number)
{
	char *const key = line + (text_starts_with(line, "--") ? 2 : 0), *const end = key + strcspn(key, " \t=");
	char *value = end + strspn(end, " \t");

	value = text_trim(value + (*value == '='));
	*end = '\0';
	if (*value && strchr("'\"", *value) && strchr(value + 1, *value) == value + strlen(value) - 1) {
		value[strlen(value) - 1] = '\0';
		value = text_trim(value + 1);
	}
	return (struct config_line){ number, key, value };
}

static void split_text(struct config_file *file)
{
	char *rest = file->text + (text_starts_with(file->text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);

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

	/* A home that is out of reach is another user's, as after su: whether it has such a file cannot be known. */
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

		for (const char *at = file->text; (at = strchr(at, '\n')); at++)
			number++;
		error_set(error, ERROR_USAGE, "this is not plain text. Save the file as UTF-8");
		config_file_blame(file, number, error);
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

void config_file_blame(const struct config_file *file, uint32_t number, struct error *error)
{
	error_prefix(error, "%s:%u: ", file->path, number);
	error_append(error, "\nCorrect line %u, or leave the file out with --no-config", number);
}
