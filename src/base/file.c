#include "src/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>

#include "src/base/text.h"

#define FORMAT_PATH(path, format)                                                                                      \
	do {                                                                                                           \
		va_list arguments;                                                                                     \
		va_start(arguments, format);                                                                           \
		vsnprintf(path, sizeof(path), format, arguments);                                                      \
		va_end(arguments);                                                                                     \
	} while (0)

char *file_read_fd(int fd)
{
	char_vector text = { 0 };

	while (fd >= 0) {
		vector_reserve(&text, 4 * KIB);

		const ssize_t length = read(fd, text.items + text.count, text.capacity - text.count);
		if (length < 0)
			break;
		if (length == 0) {
			text.items[text.count] = '\0';
			return text.items;
		}
		text.count += (size_t)length;
	}
	vector_deinit(&text);
	return NULL;
}

char *file_read(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	return file_read_fd(fd);
}

int64_t file_read_number(int64_t otherwise, const char *format, ...)
{
	char path[PATH_MAX];
	char *end;

	FORMAT_PATH(path, format);
	AUTO_FREE char *text = file_read("%s", path);
	if (!text)
		return otherwise;

	const int64_t number = strtoll(text, &end, 10);
	return end == text ? otherwise : number;
}

FILE *file_open(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return fopen(path, "re");
}

bool file_list_ids(id_vector *ids, const char *format, ...)
{
	char path[PATH_MAX];
	uint64_t id;

	FORMAT_PATH(path, format);
	AUTO_CLOSEDIR DIR *dir = opendir(path);
	if (!dir)
		return false;
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (text_to_number(entry->d_name, &id))
			vector_push(ids, (int32_t)id);
	return true;
}

void file_list_names(string_vector *names, const char *format, ...)
{
	char path[PATH_MAX];
	struct dirent **entries = NULL;

	FORMAT_PATH(path, format);

	const int count = scandir(path, &entries, NULL, versionsort);
	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.')
			vector_push(names, estrdup(entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
}

const char *status_field(const char *status, const char *name)
{
	const size_t length = strlen(name);

	for (const char *line = status; line && *line; line += *line == '\n') {
		if (strncmp(line, name, length) == 0 && line[length] == ':')
			return line + length + 1 + strspn(line + length + 1, " \t");
		line = strchrnul(line, '\n');
	}
	return "";
}

const char *file_temporary_folder(void)
{
	const char *const chosen = secure_getenv("TMPDIR");

	return chosen && *chosen ? chosen : "/var/tmp";
}
