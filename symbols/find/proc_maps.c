#include "symbols/find/proc_maps.h"

#include <sys/sysmacros.h>

#include "src/base/text.h"

/* "7f12a000-7f12c000 r-xp 00026000 fe:00 1234    /usr/lib/libc.so.6" */
bool proc_maps_parse_line(char *text, struct proc_maps_line *line)
{
	const char *const permissions = strchr(text, ' ');
	struct mapped_range *const range = &line->range;
	char *rest;

	if (!permissions || strnlen(permissions, 6) < 6)
		return false;
	*line = (struct proc_maps_line){ .range.start = strtoull(text, &rest, 16),
		                         .is_executable = permissions[3] == 'x' };
	range->end = strtoull(rest + 1, &rest, 16);
	range->offset = strtoull(permissions + 5, &rest, 16);

	const uint32_t major = (uint32_t)strtoul(rest, &rest, 16);
	if (*rest != ':')
		return false;
	range->file.device = makedev(major, (uint32_t)strtoul(rest + 1, &rest, 16));
	range->file.inode = strtoull(rest, &rest, 10);
	rest += strspn(rest, " ");
	line->path = strsep(&rest, "\n");
	return true;
}

bool proc_maps_is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon",         "[anon",     "[heap]", "[stack",
		                                "/anon_hugepage", "/dev/zero", "/SYSV" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(path, prefixes[i]))
			return true;
	return !*path;
}

char *proc_maps_bare_path(const char *path)
{
	static const char deleted[] = " (deleted)";
	const size_t length = strlen(path);
	const bool is_marked = length >= sizeof(deleted) && strcmp(path + length - strlen(deleted), deleted) == 0;

	return estrndup(path, length - (is_marked ? strlen(deleted) : 0));
}
